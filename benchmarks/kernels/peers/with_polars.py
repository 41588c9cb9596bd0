"""Unique by Polars."""

from __future__ import annotations

import os
from importlib import metadata
from typing import Any, Callable

import numpy as np
import opgauge

engine = opgauge.Engine("polars", version=metadata.version("polars"), framework=True)

# Polars works column by column, and beyond this takes far longer than the other peers.
MOST_COLUMNS = 256


@engine.prepare("ai.onnx.Unique")
def prepare(
    x: Any, *, outputs: tuple[bool, ...], threads: int, axis: int | None = None, sorted: int = 1
) -> Callable[[Any], tuple[Any, ...]]:
    # Polars reads its thread limit once, when it is first imported.
    os.environ["POLARS_MAX_THREADS"] = str(threads)
    import polars as pl

    _, wants_index, wants_inverse, wants_counts = (*outputs, False, False, False)[:4]
    transposed = axis in (1, -1)
    if axis is not None and (len(x.shape) != 2 or x.shape[not transposed] > MOST_COLUMNS):
        raise opgauge.Decline(f"only tables of up to {MOST_COLUMNS} columns")
    ranked = wants_inverse or wants_counts
    if wants_index or (ranked and not sorted):
        raise opgauge.Decline("no first index, and no inverse or counts unless sorted")
    flat = axis is None or x.shape[not transposed] == 1

    def kernel(array: Any) -> tuple[Any, ...]:
        items = array.ravel() if flat else array.T if transposed else array
        table: Any = pl.Series(items) if flat else pl.from_numpy(items, orient="row")
        inverse = counts = None
        if ranked:
            ranks = (table if flat else table.to_struct()).rank("dense").to_numpy()
            inverse = np.subtract(ranks, 1, dtype=np.int64)
            counts = np.bincount(inverse) if wants_counts else None
            member = np.empty(ranks.max(), np.int64)
            member[inverse] = np.arange(len(items))
            values = items.take(member, axis=0)
        else:
            table = table.unique(maintain_order=not sorted)
            if sorted:
                table = table.sort() if flat else table.sort(table.columns)
            values = table.to_numpy()
        if axis is not None:
            values = values.reshape(len(values), -1)
            values = np.ascontiguousarray(values.T if transposed else values)
        return values, None, inverse if wants_inverse else None, counts

    return kernel
