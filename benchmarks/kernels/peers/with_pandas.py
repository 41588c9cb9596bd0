"""Unique by pandas' hash tables."""

from __future__ import annotations

from typing import Any

import numpy as np
import opgauge
import pandas as pd

engine = opgauge.Engine("pandas", version=pd.__version__, framework=True)

# pandas works column by column, and beyond this takes far longer than the other peers.
MOST_COLUMNS = 256


def factorize_rows(rows: Any, in_order: bool) -> tuple[Any, Any]:
    frame = pd.DataFrame(rows, copy=False)
    groups = frame.groupby(list(frame.columns), sort=in_order)
    inverse = groups.ngroup().to_numpy()
    member = np.empty(groups.ngroups, np.int64)
    member[inverse] = np.arange(len(rows))
    return rows.take(member, axis=0), inverse


@engine.kernel("ai.onnx.Unique")
def unique(
    x: Any, *, outputs: tuple[bool, ...], axis: int | None = None, sorted: int = 1
) -> tuple[Any, ...]:
    _, wants_index, wants_inverse, wants_counts = (*outputs, False, False, False)[:4]
    transposed = axis in (1, -1)
    rows = x.T if transposed else x
    if wants_index or (axis is not None and (x.ndim != 2 or rows.shape[1] > MOST_COLUMNS)):
        raise opgauge.Decline(f"no first index, and only tables of up to {MOST_COLUMNS} columns")
    inverse = None
    if axis is not None and rows.shape[1] > 1:
        values, inverse = factorize_rows(rows, bool(sorted))
    elif wants_inverse or wants_counts:
        inverse, values = pd.factorize(x.ravel(), sort=bool(sorted))
    else:
        values = pd.unique(x.ravel())
        if sorted:
            values.sort()
    if axis is not None:
        values = values.reshape(len(values), -1)
        values = np.ascontiguousarray(values.T) if transposed else values
    counts = np.bincount(inverse) if inverse is not None and wants_counts else None
    return values, None, inverse if wants_inverse else None, counts
