"""Casts and quantisation."""

from __future__ import annotations

import numpy as np

from opgauge.engines import _settings as settings
from opgauge.engines._nodes import Builder, Kernel, Step
from opgauge.engines._numpy_ops.common import Array, copy_of, deliver, native_dtype, scratch


def cast(step: Step) -> Kernel:
    dtype = native_dtype(settings.cast_target(step))
    if dtype == step[0].dtype:
        return copy_of(step, lambda x: x)
    return lambda x, *_, out=None: deliver(x, dtype, out)


def bit_cast(step: Step) -> Kernel:
    dtype = native_dtype(settings.cast_target(step))
    return copy_of(step, lambda x: x.view(dtype))


def _quantized(x: Array, scale: Array, zero_point: Array, dtype: str, working: str) -> Array:
    y = np.asarray(np.divide(x, scale, dtype=working))
    np.rint(y, y)
    if zero_point is not None:
        y += zero_point
    return np.clip(y, np.iinfo(dtype).min, np.iinfo(dtype).max, out=y)


def quantize(step: Step) -> Kernel:
    dtype = native_dtype(settings.quantized_dtype(step))
    shape, spread = settings.granularity(step)
    # float32 does not hold the limits of wider integers.
    is_wide = step[0].dtype == "float64" or np.dtype(dtype).itemsize > 2
    working = "float64" if is_wide else "float32"

    def kernel(x: Array, scale: Array, zero_point: Array = None, *, out: Array = None) -> Array:
        zero_point = None if zero_point is None else spread(zero_point)
        y = _quantized(x.reshape(shape), spread(scale), zero_point, dtype, working)
        return deliver(y.reshape(x.shape), dtype, out)

    return kernel


def dequantize(step: Step) -> Kernel:
    dtype = native_dtype(settings.dequantized_dtype(step))
    shape, spread = settings.granularity(step)
    working = "float64" if dtype == "float64" else "float32"

    def kernel(x: Array, scale: Array, zero_point: Array = None, *, out: Array = None) -> Array:
        buffer = scratch(out, working) if shape == x.shape else None
        y = x.reshape(shape)
        if zero_point is not None:
            y = buffer = np.asarray(np.subtract(y, spread(zero_point), buffer, dtype=working))
        y = np.multiply(y, spread(scale), buffer, dtype=working)
        return deliver(y if shape == x.shape else y.reshape(x.shape), dtype, out)

    return kernel


def dynamic_quantize(x: Array) -> tuple[Array, ...]:
    low, high = x.min(initial=0), x.max(initial=0)
    scale = np.array((high - low) / 255 if high > low else 1, "float32")
    zero_point = _quantized(-low, scale, None, "uint8", "float32")
    y = _quantized(x, scale, zero_point, "uint8", "float32")
    return y.astype("uint8"), scale, zero_point.astype("uint8")


BUILDERS: dict[str, Builder] = {
    "BitCast": bit_cast,
    "Cast": cast,
    "CastLike": cast,
    "DequantizeLinear": dequantize,
    "DynamicQuantizeLinear": lambda _: dynamic_quantize,
    "QuantizeLinear": quantize,
}
