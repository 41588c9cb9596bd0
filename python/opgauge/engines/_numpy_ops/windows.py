"""Convolutions and pools."""

from __future__ import annotations

import dataclasses
import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import opgauge
from opgauge.engines import _geometry as geometry
from opgauge.engines._nodes import Builder, Kernel, Step
from opgauge.engines._numpy_ops.common import Array, deliver, lowest_of, working_dtype


def _tap_indices(window: geometry.Window, positions: Sequence[int]) -> list[Any]:
    starts = [range(0, size * gap, gap) for size, gap in zip(window.kernel, window.dilations)]
    return [
        (..., *(slice(a, a + n * s, s) for a, n, s in zip(tap, positions, window.strides)))
        for tap in itertools.product(*starts)
    ]


def _taps(window: geometry.Window) -> Callable[[Array, Any], list[Array]]:
    """Pads with a value, and gives for each tap the view that it reads."""
    after = [pad + extra for pad, extra in zip(window.after, window.overhang)]
    pads = [(0, 0), (0, 0), *zip(window.before, after)]
    indices = _tap_indices(window, window.output)

    def taps(x: Array, padding: Any) -> list[Array]:
        padded = np.pad(x, pads, constant_values=padding) if any(map(any, pads)) else x
        return [padded[index] for index in indices]

    return taps


def conv(step: Step) -> Kernel:
    filters, channels, *kernel_shape = step[1].shape
    window = geometry.window_of(step, kernel_shape)
    taps, dtype, working = _taps(window), step[0].dtype, working_dtype(step)
    batch, groups = step[0].shape[0], step.get("group", 1)
    terms, positions = channels * math.prod(kernel_shape), math.prod(window.output)
    grouped = (groups, filters // groups, terms)
    by_groups = step.ahead(range(1, 2), lambda w: w.astype(working, copy=False).reshape(grouped))

    def kernel(x: Array, w: Array, bias: Array = None) -> Array:
        views = taps(x.astype(working, copy=False), 0)
        patches = np.stack(views, axis=2) if len(views) > 1 else views[0]
        y = by_groups(w) @ patches.reshape(batch, groups, terms, positions)
        if bias is not None:
            y += bias.reshape(groups, -1, 1)
        return y.reshape(batch, filters, *window.output).astype(dtype, copy=False)

    return kernel


def conv_transpose(step: Step) -> Kernel:
    window, dtype, working = geometry.transposed_window(step), step[0].dtype, working_dtype(step)
    (batch, channels, *plane), groups = step[0].shape, step.get("group", 1)
    filters, indices = step[1].shape[1] * groups, _tap_indices(window, plane)
    kept = [slice(before, before + n) for before, n in zip(window.before, window.output)]
    reach = [part.stop + max(after, 0) for part, after in zip(kept, window.after)]
    grouped = (groups, channels // groups, math.prod(step[1].shape[1:]))
    by_groups = step.ahead(
        [1], lambda w: w.astype(working, copy=False).reshape(grouped).swapaxes(1, 2)
    )

    def kernel(x: Array, w: Array, bias: Array = None, *, out: Array = None) -> Array:
        x = x.astype(working, copy=False).reshape(batch, *grouped[:2], math.prod(plane))
        products = (by_groups(w) @ x).reshape(batch, filters, len(indices), *plane)
        sums = np.zeros((batch, filters, *reach), working)
        for tap, index in enumerate(indices):
            sums[index] += products[:, :, tap]
        y = sums[(slice(None), slice(None), *kept)]
        if bias is not None:
            y = np.add(y, bias.reshape(-1, *[1] * len(plane)), out)
        return deliver(y, dtype, out)

    return kernel


def _fold(function: Kernel, views: list[Array], dtype: str) -> Array:
    total = views[0].astype(dtype, order="C")
    for view in views[1:]:
        function(total, view, out=total)
    return total


def max_pool(step: Step) -> Kernel:
    if step.wants(1):
        raise opgauge.Decline("MaxPool's indices are not mapped to NumPy")
    taps, dtype = _taps(geometry.window_of(step, step.get("kernel_shape"))), step[0].dtype
    lowest = lowest_of(dtype)
    return lambda x: (_fold(np.maximum, taps(x, lowest), dtype), None)


def average_pool(step: Step) -> Kernel:
    window = geometry.window_of(step, step.get("kernel_shape"))
    taps, dtype, working = _taps(window), step[0].dtype, working_dtype(step)
    counted = np.ones((1, 1, *step[0].shape[2:]))
    counting = window
    if step.get("count_include_pad", 0):
        pads = [(0, 0), (0, 0), *zip(window.before, window.after)]
        counted = np.pad(counted, pads, constant_values=1)
        none = [0] * len(window.kernel)
        counting = dataclasses.replace(window, before=none, after=none)
    counts = np.maximum(_fold(np.add, _taps(counting)(counted, 0), working), 1)
    return lambda x, *, out=None: deliver(
        np.divide(_fold(np.add, taps(x, 0), working), counts, out=out), dtype, out
    )


def lp_pool(step: Step) -> Kernel:
    taps = _taps(geometry.window_of(step, step.get("kernel_shape")))
    power, dtype, working = step.real("p", 2), step[0].dtype, working_dtype(step)

    def kernel(x: Array) -> Array:
        terms = np.square(x, dtype=working) if power == 2 else np.abs(x, dtype=working) ** power
        return deliver(_fold(np.add, taps(terms, 0), working) ** (1 / power), dtype, None)

    return kernel


def max_unpool(step: Step) -> Kernel:
    shape = geometry.unpooled_shape(step)

    def kernel(x: Array, indices: Array, *_: Array) -> Array:
        y = np.zeros(shape, x.dtype)
        y.reshape(-1)[indices] = x
        return y

    return kernel


BUILDERS: dict[str, Builder] = {
    "AveragePool": average_pool,
    "Conv": conv,
    "ConvTranspose": conv_transpose,
    "LpPool": lp_pool,
    "MaxPool": max_pool,
    "MaxUnpool": max_unpool,
}
