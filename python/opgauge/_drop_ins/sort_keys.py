"""For each element of any dtype, a row of plain numbers that sorts as NumPy sorts the element."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from opgauge import _kernels


def sort_keys(array: Any, threads: int | None) -> Any:
    """It has one more axis than `array`, whose byte order is the machine's. All NaNs are equal."""
    dtype = array.dtype
    if dtype.names is not None:
        return _keys_of_records(array, threads)
    if dtype.isbuiltin == 2 and dtype.itemsize <= 2:  # the small numbers of ml_dtypes
        return array.astype(np.float32)[..., None]
    if dtype.kind in "SUV" and dtype.isbuiltin != 2:
        if dtype.itemsize == 0:
            return np.zeros((*array.shape, 1), np.uint8)
        return array[..., None].view(np.uint32 if dtype.kind == "U" else np.uint8)
    if dtype.kind in "mM":
        return array[..., None].view(np.int64) - 1  # NaT, the least, wraps round to be the last
    if dtype.kind == "c" and dtype.itemsize <= 16:
        parts = array[..., None].view(array.real.dtype)
        nans = np.isnan(parts)
        if not nans.any():
            return parts
        kind = 2 * nans[..., :1] + nans[..., 1:]
        return np.concatenate([kind.astype(parts.dtype), parts], axis=-1)
    if dtype.kind in "biuf" and dtype.itemsize <= 8:
        return array[..., None]
    raise TypeError(
        f"unique: x has dtype {dtype}, not a number of up to 64 bits a part, a time, "
        "a fixed-width string or a record of them"
    )


def _keys_of_records(array: Any, threads: int | None) -> Any:
    """Fields differ in dtype, so each gives its rank among its own values."""
    ranks = np.zeros((max(len(array.dtype.names), 1), array.size), np.int64)
    for row, name in zip(ranks, array.dtype.names):
        keys = sort_keys(np.ascontiguousarray(array[name]), threads)
        width = math.prod(keys.shape[max(array.ndim, 1) :])
        rows = keys.reshape(array.size, width)
        row[:] = _kernels.unique(rows, False, False, True, False, 0, True, True, threads, False)[1]
    return ranks.T.reshape(*array.shape, len(ranks))


def holds_nan(array: Any) -> Any:
    """For each element, whether any part of it is NaN or NaT."""
    found = np.zeros(array.shape, bool)
    for name in array.dtype.names or ():
        field = holds_nan(array[name])
        found |= field.any(axis=tuple(range(array.ndim, field.ndim)))
    is_number = array.dtype.kind in "fcmM" or array.dtype.isbuiltin == 2
    return array != array if is_number else found  # np.isnan lacks some dtypes
