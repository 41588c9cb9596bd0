"""Short ways to write a case."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

Json = dict[str, Any]
Cases = Iterator[tuple[str, Json]]

FLOATS = ["float32", "float16", "bfloat16", "float64"]
INTEGERS = ["int8", "uint8", "int32", "int64"]
NUMBERS = FLOATS + INTEGERS
LONG = 65539  # past a 16-bit index, and a CUDA grid's y and z


def of(*shape: int, **keys: Any) -> Json:
    """A tensor of the case's dtype, unless it names its own."""
    return {"shape": list(shape), **keys}


def stored(values: Any, dtype: str | None = None, shape: Sequence[int] | None = None) -> Json:
    listed = values if isinstance(values, list) else [values]
    if shape is None:
        shape = [len(values)] if isinstance(values, list) else []
    data = {"kind": "values", "values": listed}
    return of(*shape, data=data) | ({"dtype": dtype} if dtype else {})


def weights(*shape: int, **keys: Any) -> Json:
    return of(*shape, dist="normal", scale=0.03, constant=True, **keys)


def case(
    name: str,
    inputs: Json,
    dtype: str | list[str] = "float32",
    *,
    sweep: Json | None = None,
    outputs: Sequence[str] = (),
    opset: int | None = None,
    **attributes: Any,
) -> Json:
    """A list of dtypes is swept, and so is each attribute in `sweep`."""
    swept: Json = {f"attrs.{key}": values for key, values in (sweep or {}).items()}
    if isinstance(dtype, list):
        swept = {"dtype": dtype} | swept
    else:
        inputs = {key: {"dtype": dtype} | tensor for key, tensor in inputs.items()}
    optional: Json = {
        "opset": opset,
        "attrs": attributes,
        "outputs": {output: {} for output in outputs},
        "sweep": swept,
    }
    return {"name": name, "inputs": inputs} | {k: value for k, value in optional.items() if value}
