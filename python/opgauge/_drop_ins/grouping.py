"""Unique for any array. A dtype that the kernel lacks is grouped by keys that sort as it does."""

from __future__ import annotations

import math
import operator
import re
from typing import Any, NamedTuple

import numpy as np

from opgauge import _cuda, _kernels
from opgauge._drop_ins.sort_keys import holds_nan, sort_keys


class Options(NamedTuple):
    return_index: bool = False
    return_inverse: bool = False
    return_counts: bool = False
    axis: int | None = None
    equal_nan: bool = True
    sorted: bool = True
    threads: int | None = None
    consecutive: bool = False


def listed(result: Any) -> list[Any]:
    return list(result) if isinstance(result, tuple) else [result]


def by_kernel(x: Any, options: Options, *, holds_bfloat16: bool = False) -> list[Any]:
    return listed(_kernels.unique(x, holds_bfloat16, *options))


def unique(x: Any, options: Options) -> list[Any]:
    """The values, and then the outputs that were asked for."""
    if isinstance(x, np.ma.MaskedArray):
        raise TypeError("unique: x is a masked array; pass x.compressed() or x.filled()")
    if type(x).__module__.partition(".")[0] in ("pandas", "polars", "pyarrow"):
        return _of_array(_array_of_column(x), options)
    if _cuda.holds(x):
        if options.consecutive:
            raise ValueError("unique_consecutive: x is on a CUDA device, not in the CPU's memory")
        return listed(_cuda.unique(x, options[:-1]))
    if not isinstance(x, np.ndarray) and hasattr(x, "__dlpack__"):
        return by_kernel(x, options)
    return _of_array(np.asarray(x), options)


def _array_of_column(column: Any) -> Any:
    """NumPy gets integers with nulls as floats with NaN, which may merge distinct values."""
    array = np.asarray(column)
    declared = column.type if hasattr(column, "null_count") and hasattr(column, "type") else None
    declared = getattr(column, "dtype", None) if declared is None else declared
    declared = getattr(getattr(declared, "categories", None), "dtype", declared)
    declared = getattr(declared, "value_type", declared)
    if array.dtype.kind == "f" and re.match(r"u?int\d", str(declared), re.IGNORECASE):
        exact_bits = np.finfo(array.dtype).nmant + 1
        if (np.abs(array) >= 2.0**exact_bits).any():
            raise ValueError(
                f"unique: x is a column of {declared} with nulls, which NumPy holds as "
                f"{array.dtype}, and its values from 2^{exact_bits} up would be rounded; "
                "drop or fill the nulls first"
            )
    return array


def _of_array(array: Any, options: Options) -> list[Any]:
    dtype = array.dtype
    if not dtype.isnative or any(stride % max(dtype.itemsize, 1) for stride in array.strides):
        array = array.astype(dtype.newbyteorder("="))
    if dtype.name == "bfloat16":
        values, *rest = by_kernel(array.view(np.uint16), options, holds_bfloat16=True)
        return [values.view(dtype), *rest]
    if dtype.kind in "biuf" and dtype.isbuiltin != 2:  # 2 marks the dtypes of other packages
        values, *rest = by_kernel(array, options)
    elif dtype.kind in "mM" and options.equal_nan:
        keys, *rest = by_kernel(sort_keys(array, options.threads)[..., 0], options)
        keys += 1
        values = keys.view(array.dtype)
    else:
        values, *rest = _by_keys(array, options)
    return [values.astype(dtype, copy=False), *rest]


def _axis_of(array: Any, axis: Any) -> int:
    try:
        number = operator.index(axis)
    except TypeError:
        raise TypeError(f"unique: axis {axis!r} is not an integer") from None
    if not -array.ndim <= number < array.ndim:
        raise ValueError(f"unique: axis {number} is out of range for a tensor of rank {array.ndim}")
    return int(number % array.ndim)


def _rows_of(array: Any) -> Any:
    return array.reshape(len(array), math.prod(array.shape[1:]))


def _by_keys(array: Any, options: Options) -> list[Any]:
    is_flat = options.axis is None
    axis = 0 if is_flat else _axis_of(array, options.axis)
    whole = array.reshape(-1) if is_flat else array
    slices = np.moveaxis(whole, axis, 0)
    rows = _rows_of(sort_keys(slices, options.threads))
    merges_complex = is_flat and array.dtype.kind == "c" and options.equal_nan
    nans = np.zeros(0, np.int64)
    if merges_complex or not options.equal_nan:
        nans = np.flatnonzero(_rows_of(holds_nan(slices)).any(axis=1))
    if nans.size > 0:
        ranks = by_kernel(rows, Options(return_inverse=True, axis=0, threads=options.threads))[1]
        rows = np.stack([ranks, np.zeros_like(ranks)], axis=1)
        rows[nans, 0 if merges_complex else 1] = len(rows) if merges_complex else nans
    _, index, *rest = by_kernel(rows, options._replace(return_index=True, axis=0, equal_nan=True))
    if nans.size > 0 and merges_complex and options.sorted and not options.consecutive:
        index[-1] = nans[ranks[nans].argmin()]  # NumPy lets the least of them stand for all
    if is_flat and options.return_inverse:
        rest[0] = rest[0].reshape(array.shape)
    values = whole.take(index, axis)
    return [values, index, *rest] if options.return_index else [values, *rest]
