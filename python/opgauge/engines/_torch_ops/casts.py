"""Casts and quantisation, the latter without PyTorch's deprecated quantised tensors."""

from __future__ import annotations

from typing import Any

import torch

import opgauge
from opgauge.engines import _settings as settings
from opgauge.engines._nodes import Builder, Kernel, Step
from opgauge.engines._torch_ops.common import Tensor, copy_of, dtype_of


def _limits(step: Step, name: str) -> tuple[float, float] | None:
    """What values are clamped to before they become 8-bit floats."""
    if name == "float8_e8m0fnu":
        raise opgauge.Decline("PyTorch does not round to float8_e8m0fnu as ONNX does")
    if not name.startswith("float8"):
        return None
    largest = torch.finfo(dtype_of(name)).max
    if step.get("saturate", 1):
        return -largest, largest
    if torch.tensor(2 * largest).to(dtype_of(name)).float().isfinite():
        raise opgauge.Decline(f"this PyTorch always saturates to {name}")
    return None


def _deliver_as(values: Tensor, dtype: Any, out: Tensor) -> Tensor:
    return values.to(dtype) if out is None else out.copy_(values)


def cast(step: Step) -> Kernel:
    name = settings.cast_target(step)
    dtype, limits = dtype_of(name), _limits(step, name)
    if limits is not None:
        return lambda x, *_, out=None: _deliver_as(x.float().clamp(*limits), dtype, out)
    if name == step[0].dtype:
        return copy_of(step, lambda x: x)
    return lambda x, *_, out=None: _deliver_as(x, dtype, out)


def bit_cast(step: Step) -> Kernel:
    dtype = dtype_of(settings.cast_target(step))
    return copy_of(step, lambda x: x.view(dtype))


def quantize(step: Step) -> Kernel:
    name = settings.quantized_dtype(step)
    dtype, (shape, spread) = dtype_of(name), settings.granularity(step)
    is_whole = not dtype.is_floating_point
    limits = (torch.iinfo(dtype).min, torch.iinfo(dtype).max) if is_whole else _limits(step, name)
    # float32 does not hold the limits of wider integers.
    working = torch.float64 if step[0].dtype == "float64" or dtype.itemsize > 2 else torch.float32

    def kernel(
        x: Tensor, scale: Tensor, zero_point: Tensor = None, *, out: Tensor = None
    ) -> Tensor:
        y = x.reshape(shape) / spread(scale.to(working))
        if is_whole:
            y.round_()
        if zero_point is not None:
            y += spread(zero_point.to(working))
        if limits is not None:
            y.clamp_(*limits)
        return _deliver_as(y.reshape(x.shape), dtype, out)

    return kernel


def dequantize(step: Step) -> Kernel:
    dtype, (shape, spread) = dtype_of(settings.dequantized_dtype(step)), settings.granularity(step)
    working = torch.promote_types(dtype, torch.float32)

    def kernel(
        x: Tensor, scale: Tensor, zero_point: Tensor = None, *, out: Tensor = None
    ) -> Tensor:
        is_direct = out is not None and dtype == working and out.is_contiguous()
        y = _deliver_as(x, working, out if is_direct else None).reshape(shape)
        if zero_point is not None:
            y -= spread(zero_point.to(working))
        y *= spread(scale.to(working))
        return out if is_direct else _deliver_as(y.reshape(x.shape), dtype, out)

    return kernel


def dynamic_quantize(x: Tensor) -> tuple[Tensor, ...]:
    low, high = torch.aminmax(x)
    low, high = low.clamp_(max=0), high.clamp_(min=0)
    scale = torch.where(high > low, (high - low) / 255, 1)
    zero_point = (-low / scale).round_().clamp_(0, 255)
    y = (x / scale).round_().add_(zero_point).clamp_(0, 255)
    return y.to(torch.uint8), scale, zero_point.to(torch.uint8)


BUILDERS: dict[str, Builder] = {
    "BitCast": bit_cast,
    "Cast": cast,
    "CastLike": cast,
    "DequantizeLinear": dequantize,
    "DynamicQuantizeLinear": lambda _: dynamic_quantize,
    "QuantizeLinear": quantize,
}
