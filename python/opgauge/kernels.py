"""The tuned kernels, for NumPy arrays and DLPack tensors in the CPU's memory or a CUDA device's."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np

from opgauge import _cuda, _kernels

__all__ = ["copy", "unique"]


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
    A torch tensor gives torch tensors; anything else gives NumPy arrays. A CUDA tensor gives CUDA
    tensors of its own library, by work on that library's current stream.

    `sorted=False` keeps the order of first appearance. `equal_nan=False` makes each element or
    slice that holds a NaN distinct. `threads` limits the threads; the default is every usable CPU.
    """
    options = (return_index, return_inverse, return_counts, axis, equal_nan, sorted, threads)
    if type(x) is np.ndarray:
        try:
            return _kernels.unique(x, False, *options)
        except TypeError:
            pass  # the general path below takes more arrays, and explains the rest
    if _cuda.holds(x):
        return _cuda.unique(x, options)
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(x, torch.Tensor):
        return _unique_of_torch(torch, x, options)
    if not isinstance(x, np.ndarray) and hasattr(x, "__dlpack__"):
        return _kernels.unique(x, False, *options)
    return _unique_of_unusual_array(x, options)


def _unique_of_torch(torch: Any, x: Any, options: tuple[Any, ...]) -> Any:
    if not x.is_cpu:
        raise ValueError(f"unique: x is on {x.device}, not in the CPU's memory")
    bfloat16 = x.dtype == torch.bfloat16
    x = x.detach().resolve_neg()
    result = _kernels.unique((x.view(torch.int16) if bfloat16 else x).numpy(), bfloat16, *options)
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
    result = _kernels.unique(array.view(np.uint16) if bfloat16 else array, bfloat16, *options)
    values, *rest = result if isinstance(result, tuple) else (result,)
    values = values.view(dtype) if bfloat16 else values.astype(dtype, copy=False)
    return (values, *rest) if rest else values


def copy(src: Any, out: Any = None, *, threads: int | None = None) -> Any:
    """Copies `src` bit for bit into `out`, whatever the strides of either, and returns `out`.

    `out` must have the same shape and dtype. Without it the result is new and row-major: a torch
    tensor for a torch tensor, else a NumPy array. The two may overlap, as in `numpy.copyto`.
    CUDA tensors are copied on their library's current stream, and a new one is of that library.
    `threads` limits the threads; the default is every usable CPU.
    """
    result = _kernels.copy_numpy(src, out, threads)
    if result is not None:
        return result
    if _cuda.holds(src) or _cuda.holds(out):
        return _cuda.copy(src, out)
    if out is None:
        torch = sys.modules.get("torch")
        if torch is not None and isinstance(src, torch.Tensor):
            out = torch.empty(src.shape, dtype=src.dtype, device="cpu")
        elif isinstance(src, np.ndarray) or not hasattr(src, "__dlpack__"):
            src = np.asanyarray(src)
            out = np.empty(src.shape, src.dtype)
        else:
            return _kernels.copy_to_new(src, threads)
    _copy_unusual(_copy_operand(src, "src"), _copy_operand(out, "out"), threads)
    return out


def _copy_operand(x: Any, name: str) -> Any:
    if isinstance(x, np.ma.MaskedArray):
        raise TypeError(f"copy: {name} is a masked array; pass its .data or .filled()")
    torch = sys.modules.get("torch")
    if torch is None or not isinstance(x, torch.Tensor):
        return x if name == "out" or hasattr(x, "__dlpack__") else np.asarray(x)
    if not x.is_cpu:
        raise ValueError(f"copy: {name} is on {x.device}, not in the CPU's memory")
    if name == "out" and (x.requires_grad or x.is_neg() or x.is_conj()):
        raise ValueError("copy: out requires a gradient, or is a negated or conjugated view")
    x = x.detach().resolve_neg().resolve_conj()
    try:
        return x.numpy()
    except TypeError:  # NumPy lacks its dtype
        return x


def _copy_unusual(src: Any, out: Any, threads: int | None) -> None:
    """Between NumPy arrays any dtype goes; this explains why two do not go together."""
    if isinstance(src, np.ndarray) and isinstance(out, np.ndarray):
        if src.dtype != out.dtype:
            raise ValueError(f"copy: the source is {src.dtype}, but the destination is {out.dtype}")
        if src.shape != out.shape:
            raise ValueError(
                f"copy: the source has shape {list(src.shape)}, "
                f"but the destination {list(out.shape)}"
            )
        if src.dtype.hasobject:
            raise TypeError(f"copy: src has dtype {src.dtype}, which cannot be copied as bytes")
        _kernels.copy_numpy(np.asarray(src), np.asarray(out), threads)
    else:
        _kernels.copy_into(src, out, threads)
