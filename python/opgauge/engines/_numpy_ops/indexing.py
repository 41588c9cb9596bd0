"""Gathers, scatters, and the ops whose sizes the data decide."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from opgauge.engines import _placement as placement
from opgauge.engines._nodes import Builder, Kernel, Step
from opgauge.engines._numpy_ops.common import Array, deliver

_MERGES = {"add": np.add, "mul": np.multiply, "max": np.maximum, "min": np.minimum}


def _signed(indices: Array) -> Array:
    return indices.astype("int64", copy=False)


def _to_update(data: Array, out: Array) -> Array:
    return data.copy() if out is None else deliver(data, data.dtype, out)


def gather(step: Step) -> Kernel:
    axis = step.axis(0)
    # The default mode would fill a buffer first, and then `out`.
    return lambda x, indices, *, out=None: np.asarray(x.take(_signed(indices), axis, out, "wrap"))


def _element_index(step: Step) -> Callable[[Array], tuple[Array, ...]]:
    """As np.take_along_axis makes it, but the indices may be shorter than the data on any axis."""
    axis, grids = step.axis(0), placement.grids(step[1].shape, np.arange)
    return lambda indices: (*grids[:axis], indices, *grids[axis + 1 :])


def _tuple_index(step: Step) -> Callable[[Array], tuple[Array, ...]]:
    return placement.tuple_index(step, np.arange)


def _gathering(index_for: Builder) -> Builder:
    def build(step: Step) -> Kernel:
        index = index_for(step)
        return lambda x, indices: np.asarray(x[index(indices)])

    return build


def _scattering(index_for: Builder) -> Builder:
    def build(step: Step) -> Kernel:
        index, merge = index_for(step), _MERGES.get(step.get("reduction"))

        def kernel(data: Array, indices: Array, updates: Array, *, out: Array = None) -> Array:
            y = _to_update(data, out)
            if merge is None:
                y[index(indices)] = updates
            else:
                merge.at(y, index(indices), updates)
            return y

        return kernel

    return build


def tensor_scatter(step: Step) -> Kernel:
    write = placement.cache_writer(step, np.arange)

    def kernel(cache: Array, update: Array, starts: Array = None, *, out: Array = None) -> Array:
        y = _to_update(cache, out)
        write(y, update, None if starts is None else _signed(starts))
        return y

    return kernel


def reverse_sequence(step: Step) -> Kernel:
    index = placement.reversed_index(step, np.arange)
    return lambda x, lengths: x[index(_signed(lengths))]


def compress(step: Step) -> Kernel:
    axis = step.get("axis")
    extent = math.prod(step[0].shape) if axis is None else step[0].shape[axis]
    return lambda x, condition: np.compress(condition[:extent], x, axis)


def non_zero(step: Step) -> Kernel:
    return (lambda x: np.stack(np.nonzero(x))) if step[0].shape else lambda x: np.argwhere(x).T


def unique(step: Step) -> Kernel:
    axis = step.get("axis")
    in_order_seen = not step.get("sorted", 1)
    flags = (step.wants(1) or in_order_seen, step.wants(2), step.wants(3))
    options = {} if step.get("equal_nan", 1) else {"equal_nan": False}
    call = functools.partial(np.unique, axis=axis, **options)
    if not any(flags):
        return lambda x: (call(x), None, None, None)

    def kernel(x: Array) -> tuple[Array, ...]:
        results: Any = call(x, *flags)
        values = results[0]
        index: Array = results[1] if flags[0] else None
        inverse = results[1 + flags[0]].reshape(-1) if flags[1] else None
        counts = results[-1] if flags[2] else None
        if in_order_seen:
            order = np.argsort(index)
            values = np.take(values, order, axis=axis)
            index = np.take(index, order) if step.wants(1) else None
            if inverse is not None:
                places = np.empty_like(order)
                places[order] = np.arange(order.size)
                inverse = places[inverse]
            if counts is not None:
                counts = counts[order]
        return values, index, inverse, counts

    return kernel


BUILDERS: dict[str, Builder] = {
    "Compress": compress,
    "Gather": gather,
    "GatherElements": _gathering(_element_index),
    "GatherND": _gathering(_tuple_index),
    "NonZero": non_zero,
    "ReverseSequence": reverse_sequence,
    "Scatter": _scattering(_element_index),
    "ScatterElements": _scattering(_element_index),
    "ScatterND": _scattering(_tuple_index),
    "TensorScatter": tensor_scatter,
    "Unique": unique,
}
