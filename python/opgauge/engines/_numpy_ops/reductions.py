"""Reductions, running sums, selections and the losses."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from opgauge.engines import _placement as placement
from opgauge.engines import _settings as settings
from opgauge.engines._nodes import Builder, Kernel, Step
from opgauge.engines._numpy_ops.common import (
    Array,
    buffer_for,
    deliver,
    lowest_of,
    scratch,
    working_dtype,
)


def _reduction(function: Kernel, *, is_real: bool = False) -> Builder:
    """`function` takes x and the options of `np.sum`. If `is_real`, it needs floating point."""

    def build(step: Step) -> Kernel:
        dtype = step[0].dtype
        working = "float64" if is_real and not settings.is_floating(dtype) else working_dtype(step)
        options = {
            "axis": settings.reduced_axes(step),
            "keepdims": bool(step.get("keepdims", 1)),
            "dtype": working,
        }
        return lambda x, *_, out=None: deliver(
            function(x, out=scratch(out, working), **options), dtype, out
        )

    return build


def _extreme(function: np.ufunc) -> Builder:
    def build(step: Step) -> Kernel:
        axes, keeps = settings.reduced_axes(step), bool(step.get("keepdims", 1))
        start = np.array(lowest_of(step[0].dtype), step[0].dtype)
        if function is np.minimum:
            start = -start if settings.is_floating(step[0].dtype) else ~start
        return lambda x, *_, out=None: np.asarray(
            function.reduce(x, axes, out=out, keepdims=keeps, initial=start)
        )

    return build


def _sum_of_squares(x: Array, **options: Any) -> Array:
    return np.sum(np.square(x, dtype=options["dtype"]), **options)


def _log_sum_exp(x: Array, **options: Any) -> Array:
    x = x.astype(options["dtype"], copy=False)
    highest = np.max(x, options["axis"], keepdims=True, initial=-np.inf)
    shift = np.where(np.isfinite(highest), highest, 0)
    total = np.sum(np.exp(x - shift), **options)
    return np.log(total) + shift.reshape(total.shape)


def global_lp_pool(step: Step) -> Kernel:
    power = step.real("p", 2)

    def norm(x: Array, **options: Any) -> Array:
        if power == 2:
            return np.sqrt(_sum_of_squares(x, **options))
        return np.sum(np.absolute(x, dtype=options["dtype"]) ** power, **options) ** (1 / power)

    return _reduction(norm, is_real=True)(step)


def _running(function: np.ufunc) -> Builder:
    def build(step: Step) -> Kernel:
        axis, dtype, working = settings.running_axis(step), step[0].dtype, working_dtype(step)
        order = placement.along(axis, slice(None, None, -1 if step.get("reverse", 0) else 1))
        lag = int(step.get("exclusive", 0))
        skipped, written, read = (
            placement.along(axis, part)
            for part in (slice(lag), slice(lag, None), slice(-lag or None))
        )

        def kernel(x: Array, _: Array, *, out: Array = None) -> Array:
            y = buffer_for(out, x.shape, working)
            y[order][skipped] = function.identity
            function.accumulate(x[order][read], axis, working, y[order][written])
            return deliver(y, dtype, out)

        return kernel

    return build


def _arg_extreme(function: Kernel) -> Builder:
    def build(step: Step) -> Kernel:
        axis, keeps = step.axis(0), bool(step.get("keepdims", 1))
        if not step.get("select_last_index", 0):
            return lambda x: np.asarray(function(x, axis, keepdims=keeps))
        last = step[0].shape[axis] - 1
        return lambda x: np.asarray(last - function(np.flip(x, axis), axis, keepdims=keeps))

    return build


def hardmax(step: Step) -> Kernel:
    axes, shape = settings.softmax_axes(step), step[0].shape
    lanes = (*shape[: axes[0]], math.prod(shape[axis] for axis in axes), *shape[axes[-1] + 1 :])

    def kernel(x: Array) -> Array:
        y = np.zeros(lanes, x.dtype)
        if y.size:
            np.put_along_axis(y, x.reshape(lanes).argmax(axes[0], keepdims=True), 1, axes[0])
        return y.reshape(shape)

    return kernel


def top_k(step: Step) -> Kernel:
    """ONNX gives ties to the lower index, so one value more is taken, to see if any cross k."""
    axis, count = step.axis(-1), step.listed("k", 1)[0]
    extent, wants_largest = step[0].shape[axis], step.get("largest", 1)
    kept, last, spare = (
        placement.along(axis, part)
        for part in (slice(count), slice(count - 1, count), slice(count, count + 1))
    )
    # NaN sorts last, so the largest are taken from the end, and not found by negating.
    best_first = placement.along(axis, slice(None, None, -1 if wants_largest else 1))

    def best(x: Array, width: int) -> tuple[Array, Array]:
        places = np.argpartition(x, extent - width if wants_largest else width - 1, axis)
        places = np.sort(places[best_first][placement.along(axis, slice(width))], axis)[best_first]
        values = np.take_along_axis(x, places, axis)
        order = np.argsort(values, axis, kind="stable")[best_first]
        return np.take_along_axis(values, order, axis), np.take_along_axis(places, order, axis)

    def kernel(x: Array, *_: Array) -> tuple[Array, Array]:
        if count == 0:
            return x[kept].copy(), np.empty(x[kept].shape, "int64")
        values, places = best(x, min(count + 1, extent))
        if (values[last] == values[spare]).any():
            beaten = x < values[last] if wants_largest else x > values[last]
            values, places = best(x, extent - beaten.sum(axis).min())
        return values[kept].copy(), places[kept].copy()

    return kernel


BUILDERS: dict[str, Builder] = {
    "ArgMax": _arg_extreme(np.argmax),
    "ArgMin": _arg_extreme(np.argmin),
    "CumProd": _running(np.multiply),
    "CumSum": _running(np.add),
    "GlobalAveragePool": _reduction(np.mean, is_real=True),
    "GlobalLpPool": global_lp_pool,
    "GlobalMaxPool": _extreme(np.maximum),
    "Hardmax": hardmax,
    "ReduceL1": _reduction(lambda x, **options: np.sum(np.absolute(x), **options)),
    "ReduceL2": _reduction(
        lambda x, **options: np.sqrt(_sum_of_squares(x, **options)), is_real=True
    ),
    "ReduceLogSum": _reduction(lambda x, **options: np.log(np.sum(x, **options)), is_real=True),
    "ReduceLogSumExp": _reduction(_log_sum_exp, is_real=True),
    "ReduceMax": _extreme(np.maximum),
    "ReduceMean": _reduction(np.mean, is_real=True),
    "ReduceMin": _extreme(np.minimum),
    "ReduceProd": _reduction(np.prod),
    "ReduceSum": _reduction(np.sum),
    "ReduceSumSquare": _reduction(_sum_of_squares),
    "TopK": top_k,
}
