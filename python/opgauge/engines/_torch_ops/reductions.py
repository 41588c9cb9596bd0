"""Reductions, running sums and selections."""

from __future__ import annotations

from collections.abc import Sequence

import torch

from opgauge.engines import _placement as placement
from opgauge.engines import _settings as settings
from opgauge.engines._nodes import Builder, Kernel, Step
from opgauge.engines._torch_ops.common import Tensor, dtype_of, wide_dtype


def _reduction(function: Kernel, *, is_real: bool = False) -> Builder:
    """`function` takes x, the axes, whether to keep them, and `out`. If `is_real`, it needs
    floating point."""

    def build(step: Step) -> Kernel:
        axes, keeps = settings.reduced_axes(step), bool(step.get("keepdims", 1))
        dtype = dtype_of(step[0].dtype)

        def reduce(x: Tensor, *_: Tensor, out: Tensor = None) -> Tensor:
            # To PyTorch, no axes mean all.
            return (
                function(x, axes, keeps, out=out)
                if axes
                else function(x[None], (0,), False, out=out)
            )

        if is_real and not dtype.is_floating_point:
            return lambda x, *_: reduce(x.double()).to(dtype)
        return reduce

    return build


def _sum(x: Tensor, axes: Sequence[int], keeps: bool, out: Tensor) -> Tensor:
    return torch.sum(x, axes, keeps, dtype=x.dtype, out=out)


def _log_sum(x: Tensor, axes: Sequence[int], keeps: bool, out: Tensor) -> Tensor:
    return torch.log(torch.sum(x, axes, keeps, dtype=wide_dtype(x.dtype)), out=out).to(x.dtype)


def _product(x: Tensor, axes: Sequence[int], keeps: bool, out: Tensor) -> Tensor:
    for axis in reversed(axes[1:]):  # torch.prod takes one
        x = torch.prod(x, axis, keeps, dtype=x.dtype)
    return torch.prod(x, axes[0], keeps, dtype=x.dtype, out=out)


def _norm(order: float) -> Kernel:
    return lambda x, axes, keeps, out: torch.linalg.vector_norm(x, order, axes, keeps, out=out)


def reduce_l1(step: Step) -> Kernel:
    if settings.is_floating(step[0].dtype):
        return _reduction(_norm(1))(step)
    return _reduction(lambda x, axes, keeps, out: _sum(x.abs(), axes, keeps, out))(step)


def _running(function: Kernel, identity: int) -> Builder:
    def build(step: Step) -> Kernel:
        axis, dtype = settings.running_axis(step), dtype_of(step[0].dtype)
        first, written, read = (
            placement.along(axis, part) for part in (slice(1), slice(1, None), slice(-1))
        )

        def inclusive(x: Tensor, *_: Tensor, out: Tensor = None) -> Tensor:
            return function(x, axis, dtype=dtype, out=out)

        def exclusive(x: Tensor, *_: Tensor, out: Tensor = None) -> Tensor:
            y = torch.empty_like(x) if out is None else out
            y[first] = identity
            inclusive(x[read], out=y[written])
            return y

        forward = exclusive if step.get("exclusive", 0) else inclusive
        return (
            (lambda x, _: forward(x.flip(axis)).flip(axis)) if step.get("reverse", 0) else forward
        )

    return build


def _arg_extreme(function: Kernel) -> Builder:
    def build(step: Step) -> Kernel:
        axis, keeps = step.axis(0), bool(step.get("keepdims", 1))
        if not step.get("select_last_index", 0):
            return lambda x: function(x, axis, keeps)
        last = step[0].shape[axis] - 1
        return lambda x: last - function(x.flip(axis), axis, keeps)

    return build


def hardmax(step: Step) -> Kernel:
    axes = settings.softmax_axes(step)

    def kernel(x: Tensor) -> Tensor:
        lanes = x.flatten(axes[0], axes[-1])
        places = lanes.argmax(axes[0], keepdim=True)
        return lanes.new_zeros(lanes.shape).scatter_(axes[0], places, 1).view(x.shape)

    return kernel


def top_k(step: Step) -> Kernel:
    """ONNX gives ties to the lower index and torch.topk to any, so one value more is taken, to see
    if there are some."""
    axis, count = step.axis(-1), step.listed("k", 1)[0]
    extent, wants_largest = step[0].shape[axis], bool(step.get("largest", 1))
    width = min(count + 1, extent)
    kept, last, spare, earlier, later = (
        placement.along(axis, slice(*ends))
        for ends in ((count,), (count - 1, count), (count, width), (-1,), (1, None))
    )

    def break_ties(x: Tensor, values: Tensor, places: Tensor) -> tuple[Tensor, Tensor]:
        if (values[last] == values[spare]).any():
            beaten = x < values[last] if wants_largest else x > values[last]
            contenders = extent - int(beaten.sum(axis).min())
            places = torch.topk(x, contenders, axis, wants_largest, sorted=False).indices
        places = places.sort(axis).values
        values, order = x.gather(axis, places).sort(dim=axis, descending=wants_largest, stable=True)
        return values, places.gather(axis, order)

    def kernel(x: Tensor, *_: Tensor) -> tuple[Tensor, Tensor]:
        values, places = torch.topk(x, width, axis, wants_largest)
        if (values[earlier] == values[later]).any():
            values, places = break_ties(x, values, places)
        return values[kept].contiguous(), places[kept].contiguous()

    return kernel


BUILDERS: dict[str, Builder] = {
    "ArgMax": _arg_extreme(torch.argmax),
    "ArgMin": _arg_extreme(torch.argmin),
    "CumProd": _running(torch.cumprod, 1),
    "CumSum": _running(torch.cumsum, 0),
    "GlobalAveragePool": _reduction(torch.mean, is_real=True),
    "GlobalLpPool": lambda step: _reduction(_norm(step.real("p", 2)), is_real=True)(step),
    "GlobalMaxPool": _reduction(torch.amax),
    "Hardmax": hardmax,
    "ReduceL1": reduce_l1,
    "ReduceL2": _reduction(_norm(2), is_real=True),
    "ReduceLogSum": _reduction(_log_sum, is_real=True),
    "ReduceLogSumExp": _reduction(torch.logsumexp, is_real=True),
    "ReduceMax": _reduction(torch.amax),
    "ReduceMean": _reduction(torch.mean, is_real=True),
    "ReduceMin": _reduction(torch.amin),
    "ReduceProd": _reduction(_product),
    "ReduceSum": _reduction(_sum),
    "ReduceSumSquare": _reduction(lambda x, axes, keeps, out: _sum(x.square(), axes, keeps, out)),
    "TopK": top_k,
}
