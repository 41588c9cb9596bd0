"""Writes the few fields of onnx.proto that a problem needs, so that `onnx` need not be installed.

The numbers are the field numbers of the messages named in the comments.
"""

from __future__ import annotations

import struct
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from opgauge import _dtypes

_IR_VERSION = 8

# For a Python type: AttributeProto's field and type number for one value, then for a list.
_ATTRIBUTE_FIELDS = {float: (2, 1, 7, 6), int: (3, 2, 8, 7), bool: (3, 2, 8, 7), str: (4, 3, 9, 8)}


def element_type(dtype: str) -> int:
    return _dtypes.table()[dtype].onnx_number


def _varint(number: int) -> bytes:
    number &= (1 << 64) - 1
    encoded = bytearray()
    while number > 0x7F:
        encoded.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes([*encoded, number])


def _field(number: int, value: float | str | bytes) -> bytes:
    if isinstance(value, int):
        return _varint(number << 3) + _varint(value)
    if isinstance(value, float):
        return _varint(number << 3 | 5) + struct.pack("<f", value)
    payload = value.encode() if isinstance(value, str) else value
    return _varint(number << 3 | 2) + _varint(len(payload)) + payload


def _repeated(number: int, values: Iterable[float | str | bytes]) -> bytes:
    return b"".join(_field(number, value) for value in values)


def _tensor(values: np.ndarray[Any, Any]) -> bytes:
    dtype = values.dtype.name
    if not _dtypes.is_sub_byte(dtype):
        return initializer("", dtype, values.shape, values.tobytes())
    bits = np.unpackbits(values.reshape(-1, 1).view("uint8"), axis=1, bitorder="little")
    packed = np.packbits(bits[:, : _dtypes.table()[dtype].bits], bitorder="little")
    return initializer("", dtype, values.shape, packed.tobytes())


def _attribute(name: str, value: Any) -> bytes:
    if isinstance(value, (np.ndarray, np.generic)):
        return _field(1, name) + _field(5, _tensor(np.asarray(value))) + _field(20, 4)
    if isinstance(value, (list, tuple)):
        field, kind = _ATTRIBUTE_FIELDS[type(value[0]) if value else int][2:]
        return _field(1, name) + _repeated(field, value) + _field(20, kind)
    field, kind = _ATTRIBUTE_FIELDS[type(value)][:2]
    return _field(1, name) + _field(field, value) + _field(20, kind)


def node(
    name: str,
    op: tuple[str, str],
    inputs: Sequence[str],
    outputs: Sequence[str],
    attributes: Mapping[str, Any],
) -> bytes:
    """A NodeProto. `op` is the domain and the type."""
    return (
        _repeated(1, inputs)
        + _repeated(2, outputs)
        + _field(3, name)
        + _field(4, op[1])
        + _repeated(5, (_attribute(*item) for item in attributes.items()))
        + _field(7, op[0])
    )


def graph_input(name: str, dtype: str, shape: Sequence[int]) -> bytes:
    """A ValueInfoProto."""
    dimensions = _repeated(1, (_field(1, extent) for extent in shape))
    tensor_type = _field(1, element_type(dtype)) + _field(2, dimensions)
    return _field(1, name) + _field(2, _field(1, tensor_type))


def initializer(name: str, dtype: str, shape: Sequence[int], data: bytes) -> bytes:
    """A TensorProto. Sub-byte elements come packed."""
    return _repeated(1, shape) + _field(2, element_type(dtype)) + _field(8, name) + _field(9, data)


def model(
    opsets: Mapping[str, int],
    nodes: Sequence[bytes],
    initializers: Sequence[bytes],
    inputs: Sequence[bytes],
    outputs: Sequence[str],
) -> bytes:
    """A ModelProto. The outputs' types are left to inference."""
    graph = (
        _repeated(1, nodes)
        + _field(2, "problem")
        + _repeated(5, initializers)
        + _repeated(11, inputs)
        + _repeated(12, (_field(1, name) for name in outputs))
    )
    imports = (_field(1, domain) + _field(2, version) for domain, version in opsets.items())
    return _field(1, _IR_VERSION) + _field(7, graph) + _repeated(8, imports)
