"""The native table of dtypes, and NumPy's and PyTorch's names for its rows."""

from __future__ import annotations

import functools
import importlib
import sys
from typing import Any, NamedTuple

import numpy as np

from opgauge.engine import Decline


class DType(NamedTuple):
    name: str
    kind: str  # NumPy's letter: b, i, u, f or c
    bits: int
    dlpack_code: int
    onnx_number: int
    is_in_numpy: bool


@functools.cache
def table() -> dict[str, DType]:
    # Only now, so that an environment with a C++ runtime of its own has loaded that one.
    host = importlib.import_module("opgauge._host")
    return {row[0]: DType(*row) for row in host.dtypes()}


def is_sub_byte(name: str) -> bool:
    return table()[name].bits < 8


def size_of(name: str) -> int:
    """The bytes of an element that stands alone."""
    return max(table()[name].bits // 8, 1)


def dtype_name(dtype: Any) -> str:
    name = str(dtype)
    return name.removeprefix("torch.") if name.startswith("torch.") else np.dtype(dtype).name


def numpy_dtype(name: str) -> np.dtype[Any]:
    if table()[name].is_in_numpy:
        return np.dtype(name)
    try:
        dtype: np.dtype[Any] = np.dtype(getattr(importlib.import_module("ml_dtypes"), name))
    except (ImportError, AttributeError):
        command = f"{sys.executable} -m pip install --upgrade ml_dtypes"
        raise Decline(f"NumPy has no {name} of its own; add it with: {command}") from None
    return dtype


def carrier_of(name: str) -> str:
    """The dtype in which NumPy and PyTorch can hand each other such elements."""
    row = table()[name]
    return name if row.is_in_numpy else "int16" if row.bits == 16 else "uint8"
