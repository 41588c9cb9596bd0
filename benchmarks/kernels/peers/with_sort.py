"""Unique by NumPy's sort and a mask of the neighbours that differ. It keeps NaNs apart."""

from __future__ import annotations

from typing import Any

import numpy as np
import opgauge

engine = opgauge.Engine("np.sort", version=np.__version__, framework=True)


def starts_of(ordered: Any) -> Any:
    starts = np.empty(len(ordered), bool)
    starts[:1] = True
    if ordered.ndim == 1:
        np.not_equal(ordered[1:], ordered[:-1], out=starts[1:])
    elif ordered.shape[1] <= 8:
        starts[1:] = False
        for column in ordered.T:
            starts[1:] |= column[1:] != column[:-1]
    else:
        (ordered[1:] != ordered[:-1]).any(axis=1, out=starts[1:])
    return starts


def order_of_rows(rows: Any) -> Any:
    if rows.shape[1] <= 3:
        return np.lexsort(rows.T[::-1])
    # As big-endian unsigned words, longer rows compare as byte strings do.
    signed = np.dtype(f"i{rows.itemsize}")
    top = np.iinfo(signed).min
    if rows.dtype.kind == "f":
        words = (rows + 0).view(signed)
        words ^= words >> (8 * rows.itemsize - 1) | top
    else:
        words = rows ^ top if rows.dtype.kind == "i" else rows
    strings = words.astype(words.dtype.newbyteorder(">"), order="C")
    return strings.view(f"S{rows.shape[1] * rows.itemsize}").ravel().argsort(kind="stable")


@engine.kernel("ai.onnx.Unique")
def unique(
    x: Any, *, outputs: tuple[bool, ...], axis: int | None = None, sorted: int = 1
) -> tuple[Any, ...]:
    _, wants_index, wants_inverse, wants_counts = (*outputs, False, False, False)[:4]
    if not sorted or (axis is not None and (x.ndim != 2 or x.size == 0)):
        raise opgauge.Decline("only sorted elements, or rows or columns of a matrix")
    transposed = axis in (1, -1)
    rows = x.T if transposed else x
    items = x.ravel() if axis is None or rows.shape[1] == 1 else np.ascontiguousarray(rows)
    if items.ndim == 1 and not wants_index and not wants_inverse:
        ordered = np.sort(items)
    else:
        kind: Any = "stable" if wants_index else None
        order = items.argsort(kind=kind) if items.ndim == 1 else order_of_rows(items)
        ordered = items.take(order, axis=0)
    starts = starts_of(ordered)
    values, index, inverse, counts = ordered[starts], None, None, None
    if axis is not None:
        values = values.reshape(len(values), -1)
        values = np.ascontiguousarray(values.T) if transposed else values
    if wants_index:
        index = order[starts]
    if wants_inverse:
        inverse = np.empty(len(order), np.int64)
        inverse[order] = starts.cumsum() - 1
    if wants_counts:
        counts = np.diff(starts.nonzero()[0], append=len(starts))
    return values, index, inverse, counts
