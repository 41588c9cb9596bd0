"""The copy for any two arrays that the quickest path did not take."""

from __future__ import annotations

from typing import Any

import numpy as np

from opgauge import _cuda, _dtypes, _kernels


def copy(src: Any, out: Any, dtype: Any, threads: int | None) -> Any:
    if _cuda.holds(src) or _cuda.holds(out):
        return copy_on_cuda(src, out, dtype)
    if out is None:
        if not isinstance(src, np.ndarray) and hasattr(src, "__dlpack__"):
            if dtype is None:
                return _kernels.copy_to_new(src, threads)
            src = np.from_dlpack(src)
        src = np.asanyarray(src)
        out = np.empty(src.shape, src.dtype if dtype is None else dtype)
    else:
        check_dtype(out, dtype)
    copy_between(src, out, threads)
    return out


def check_dtype(out: Any, dtype: Any) -> None:
    if dtype is not None and _dtypes.dtype_name(dtype) != _dtypes.dtype_name(out.dtype):
        raise ValueError(f"copy: dtype is {dtype}, but out is {out.dtype}")


def check_shapes(src: Any, out: Any) -> None:
    if src.shape != out.shape:
        raise ValueError(
            f"copy: the source has shape {list(src.shape)}, but the destination {list(out.shape)}"
        )


def copy_on_cuda(src: Any, out: Any, dtype: Any) -> Any:
    for side in (src, out):
        if dtype is not None and side is not None and str(side.dtype) != str(dtype):
            raise ValueError(f"copy: only the CPU's copy converts, here {side.dtype} to {dtype}")
    return _cuda.copy(src, out)


def _operand(x: Any, name: str) -> Any:
    if isinstance(x, np.ma.MaskedArray):
        raise TypeError(f"copy: {name} is a masked array; pass its .data or .filled()")
    takes_as_it_is = name == "out" or hasattr(x, "__dlpack__")
    return x if takes_as_it_is and not isinstance(x, np.ndarray) else np.asarray(x)


def copy_between(src: Any, out: Any, threads: int | None) -> None:
    src, out = _operand(src, "src"), _operand(out, "out")
    if not (isinstance(src, np.ndarray) and isinstance(out, np.ndarray)):
        _kernels.copy_into(src, out, threads)
        return
    names = src.dtype.name, out.dtype.name
    if src.dtype != out.dtype and (names[0] == names[1] or not all(map(_is_float, names))):
        raise ValueError(f"copy: the source is {src.dtype}, but the destination is {out.dtype}")
    check_shapes(src, out)
    if src.dtype.hasobject:
        raise TypeError(f"copy: src has dtype {src.dtype}, which cannot be copied as bytes")
    if src.dtype == out.dtype:
        _kernels.copy_numpy(src, out, threads)
        return
    source = src if _is_plain(src) else src.astype(src.dtype.newbyteorder("="))
    converted = out if _is_plain(out) else np.empty(out.shape, out.dtype.newbyteorder("="))
    _kernels.convert_numpy(source, names[0], converted, names[1], threads)
    if converted is not out:
        np.copyto(out, converted)


def _is_float(name: str) -> bool:
    row = _dtypes.table().get(name)
    return row is not None and row.kind == "f" and row.bits >= 8


def _is_plain(array: Any) -> bool:
    return bool(array.dtype.isnative) and not any(step % array.itemsize for step in array.strides)
