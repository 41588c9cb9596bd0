"""The tuned kernels, for NumPy arrays and DLPack tensors in the CPU's memory."""

from __future__ import annotations

import operator
import sys
from typing import Any

import numpy as np

from opgauge import _kernels

__all__ = ["unique"]


def unique(
    x: Any,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    *,
    equal_nan: bool = True,
    sorted: bool = True,
    threads: int | None = None,
) -> Any:
    """The distinct elements of `x`, or its distinct slices along `axis`, as `numpy.unique`.

    Returns the values, or a tuple of them and the requested first indices, inverse and counts.
    A torch tensor gives torch tensors; anything else gives NumPy arrays.

    `sorted=False` keeps the order of first appearance. `equal_nan=False` makes each element or
    slice that holds a NaN distinct. `threads` limits the threads; the default is every usable CPU.
    """
    options = (
        bool(return_index),
        bool(return_inverse),
        bool(return_counts),
        None if axis is None else _bounded(axis, "unique: axis"),
        bool(equal_nan),
        bool(sorted),
        0 if threads is None else _bounded(threads, "unique: threads"),
    )
    if type(x) is np.ndarray and x.dtype.isbuiltin == 1 and x.flags.aligned:
        return _kernels.unique(x, *options, False)
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(x, torch.Tensor):
        return _unique_of_torch(torch, x, options)
    if not isinstance(x, np.ndarray) and hasattr(x, "__dlpack__"):
        return _kernels.unique(x, *options, False)
    return _unique_of_unusual_array(x, options)


def _bounded(value: int, name: str) -> int:
    number = operator.index(value)
    if abs(number) >= 2**31:
        raise ValueError(f"{name} {number} is out of range")
    return number


def _unique_of_torch(torch: Any, x: Any, options: tuple[Any, ...]) -> Any:
    if not x.is_cpu:
        raise ValueError(f"unique: x is on {x.device}, not in the CPU's memory")
    bfloat16 = x.dtype == torch.bfloat16
    x = x.detach().resolve_neg()
    result = _kernels.unique((x.view(torch.int16) if bfloat16 else x).numpy(), *options, bfloat16)
    values, *rest = result if isinstance(result, tuple) else (result,)
    values = torch.from_numpy(values.view(np.int16) if bfloat16 else values)
    values = values.view(torch.bfloat16) if bfloat16 else values
    return (values, *map(torch.from_numpy, rest)) if rest else values


def _unique_of_unusual_array(x: Any, options: tuple[Any, ...]) -> Any:
    """Sequences, subclasses, bfloat16, the other byte order, and fields of packed records."""
    if isinstance(x, np.ma.MaskedArray):
        raise TypeError("unique: x is a masked array; pass x.compressed() or x.filled()")
    array = np.asarray(x)
    dtype = array.dtype
    bfloat16 = dtype.name == "bfloat16"
    if not bfloat16 and dtype.kind not in "biuf":
        raise TypeError(f"unique: x has dtype {dtype}, not bool, an integer or a float")
    if not dtype.isnative or any(stride % dtype.itemsize for stride in array.strides):
        array = array.astype(dtype.newbyteorder("="))
    result = _kernels.unique(array.view(np.uint16) if bfloat16 else array, *options, bfloat16)
    values, *rest = result if isinstance(result, tuple) else (result,)
    values = values.view(dtype) if bfloat16 else values.astype(dtype, copy=False)
    return (values, *rest) if rest else values
