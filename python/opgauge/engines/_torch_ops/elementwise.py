"""Functions of each element, and of elements that broadcast."""

from __future__ import annotations

import functools

import numpy as np
import torch
from torch.nn import functional

import opgauge
from opgauge.engines import _settings as settings
from opgauge.engines._nodes import Builder, Kernel, Step
from opgauge.engines._torch_ops.common import Tensor, copy_of, dtype_of

# The functions behind torch.nn.functional, which unlike those take `out`.
_native = torch._C._nn


def _unary(function: Kernel) -> Builder:
    """`function` takes x, the op's attributes and `out`."""

    def build(step: Step) -> Kernel:
        values = settings.activation_settings(step)
        if not values:
            return lambda x, *, out=None: function(x, out=out)
        return lambda x, *, out=None: function(x, *values, out=out)

    return build


def _allocating(function: Kernel) -> Builder:
    """The same for one that has no `out`."""

    def build(step: Step) -> Kernel:
        values = settings.activation_settings(step)
        return lambda x: function(x, *values)

    return build


def _binary(function: Kernel) -> Builder:
    return lambda step: settings.lined_up(step, lambda a, b, *, out=None: function(a, b, out=out))


def _swish(x: Tensor, alpha: float, out: Tensor) -> Tensor:
    if alpha == 1:
        return _native.silu(x, out=out)
    return torch.mul(x, alpha, out=out).sigmoid_().mul_(x)


def hard_sigmoid(step: Step) -> Kernel:
    if settings.activation_settings(step) == [float(np.float32(1 / 6)), 0.5]:
        return lambda x, *, out=None: _native.hardsigmoid(x, out=out)
    return _unary(lambda x, alpha, beta, out: torch.mul(x, alpha, out=out).add_(beta).clamp_(0, 1))(
        step
    )


def shrink(step: Step) -> Kernel:
    if not settings.is_floating(step[0].dtype):
        raise opgauge.Decline("PyTorch shrinks no integers")
    threshold, bias = settings.activation_settings(step)
    if 0 < threshold == bias:
        return lambda x, *, out=None: _native.softshrink(x, threshold, out=out)
    # PyTorch would round the threshold to the dtype, and perhaps up to a value that passes it.
    nearest = torch.tensor(threshold, dtype=dtype_of(step[0].dtype))
    if nearest.item() > threshold:
        threshold = nearest.nextafter(nearest.new_tensor(-torch.inf)).item()
    if threshold >= 0 and bias == 0:
        return lambda x, *, out=None: torch.hardshrink(x, threshold, out=out)
    return lambda x: torch.where(x < -threshold, x + bias, torch.where(x > threshold, x - bias, 0))


def _gelu(approximate: str = "none") -> Builder:
    def build(step: Step) -> Kernel:
        form = step.get("approximate", approximate)
        return lambda x, bias=None, *, out=None: _native.gelu(
            x if bias is None else torch.add(x, bias, out=out), approximate=form, out=out
        )

    return build


def _bias_split_gelu(x: Tensor, bias: Tensor, *, out: Tensor = None) -> Tensor:
    values, gates = (x + bias).tensor_split(2, -1)
    return torch.mul(values, functional.gelu(gates), out=out)


def is_inf(step: Step) -> Kernel:
    negative, positive = step.get("detect_negative", 1), step.get("detect_positive", 1)
    if bool(negative) != bool(positive):
        return _unary(torch.isposinf if positive else torch.isneginf)(step)
    return (
        (lambda x: torch.isinf(x)) if positive else lambda x: torch.zeros_like(x, dtype=torch.bool)
    )


def divide(step: Step) -> Kernel:
    mode = None if settings.is_floating(step[0].dtype) else "trunc"
    return _binary(functools.partial(torch.div, rounding_mode=mode))(step)


def power(step: Step) -> Kernel:
    dtype, exponent = dtype_of(step[0].dtype), settings.scalar_exponent(step)
    is_whole = isinstance(exponent, int) and exponent >= 0
    if exponent is not None and (dtype.is_floating_point or is_whole):
        return lambda x, _, *, out=None: torch.pow(x, exponent, out=out)
    if step[0].dtype == step[1].dtype:
        return _binary(torch.pow)(step)
    # PyTorch's own promotion would round an integer, or an exponent with no axes.
    dtypes = (dtype, dtype_of(step[1].dtype))
    common = torch.promote_types(*dtypes)
    if common.is_floating_point:
        common = torch.promote_types(
            common, torch.float32 if dtype.is_floating_point else torch.float64
        )
    shape = settings.second_shape(step)
    return lambda x, y: torch.pow(x.to(common), y.reshape(shape).to(common)).to(dtype)


def prelu(step: Step) -> Kernel:
    shape, rank = settings.second_shape(step), len(step[0].shape)
    varies_along = {rank - len(shape) + axis for axis, extent in enumerate(shape) if extent != 1}
    if varies_along <= {1} and settings.is_floating(step[0].dtype):
        return lambda x, slope: torch.prelu(x, slope.reshape(-1))
    return lambda x, slope: torch.where(x < 0, x * slope.reshape(shape), x)


def _variadic(function: Kernel) -> Builder:
    def build(step: Step) -> Kernel:
        if len(step.operands) == 1:
            return copy_of(step, lambda x: x)
        shape = settings.broadcast_shape(step)

        def kernel(first: Tensor, *others: Tensor, out: Tensor = None) -> Tensor:
            total = first if first.shape == shape else first.expand(shape)
            for other in others:
                total = out = function(total, other, out=out)
            return total

        return kernel

    return build


def mean(step: Step) -> Kernel:
    if step[0].dtype == "float16":  # whose sum may overflow
        return lambda *terms, out=None: torch.mean(
            torch.stack(torch.broadcast_tensors(*terms)), 0, out=out
        )
    add, count = _variadic(torch.add)(step), len(step.operands)
    return add if count == 1 else lambda *terms, out=None: add(*terms, out=out).div_(count)


def clip(step: Step) -> Kernel:
    if not any(map(step.has, (1, 2))) and not {"min", "max"} & step.attributes.keys():
        return copy_of(step, lambda x: x)
    bounds = settings.clip_bounds(step)
    return lambda x, *given, out=None: torch.clamp(x, *bounds(*given), out=out)


def _where(condition: Tensor, a: Tensor, b: Tensor, *, out: Tensor = None) -> Tensor:
    return torch.where(condition.bool(), a, b, out=out)


BUILDERS: dict[str, Builder] = {
    "Abs": _unary(torch.abs),
    "Acos": _unary(torch.acos),
    "Acosh": _unary(torch.acosh),
    "Asin": _unary(torch.asin),
    "Asinh": _unary(torch.asinh),
    "Atan": _unary(torch.atan),
    "Atanh": _unary(torch.atanh),
    "BitwiseNot": _unary(torch.bitwise_not),
    "Ceil": _unary(torch.ceil),
    "Cos": _unary(torch.cos),
    "Cosh": _unary(torch.cosh),
    "Erf": _unary(torch.erf),
    "Exp": _unary(torch.exp),
    "Floor": _unary(torch.floor),
    "IsInf": is_inf,
    "IsNaN": _allocating(torch.isnan),
    "Log": _unary(torch.log),
    "Neg": _unary(torch.neg),
    "Not": _unary(torch.logical_not),
    "Reciprocal": _unary(torch.reciprocal),
    "Round": _unary(torch.round),
    "Sign": _unary(torch.sign),
    "Sin": _unary(torch.sin),
    "Sinh": _unary(torch.sinh),
    "Sqrt": _unary(torch.sqrt),
    "Tan": _unary(torch.tan),
    "Tanh": _unary(torch.tanh),
    # Activations
    "Celu": _unary(lambda x, alpha, out: _native.elu(x, alpha, 1, 1 / alpha, out=out)),
    "Elu": _unary(_native.elu),
    "Gelu": _gelu(),
    "HardSigmoid": hard_sigmoid,
    "HardSwish": _unary(_native.hardswish),
    "LeakyRelu": _unary(_native.leaky_relu),
    "Mish": _unary(_native.mish),
    # The kernel behind torch.relu, which itself takes no `out`.
    "Relu": lambda _: lambda x, *, out=None: torch.clamp_min(x, 0, out=out),
    "Selu": _unary(_native.elu),
    "Shrink": shrink,
    "Sigmoid": _unary(torch.sigmoid),
    # The default threshold, past which it gives x, is too low for float64.
    "Softplus": _unary(functools.partial(_native.softplus, threshold=40)),
    "Softsign": _unary(lambda x, out: torch.div(x, x.abs().add_(1), out=out)),
    "Swish": _unary(_swish),
    "ThresholdedRelu": _unary(lambda x, alpha, out: torch.threshold(x, alpha, 0, out=out)),
    "com.microsoft.BiasGelu": _gelu(),
    "com.microsoft.BiasSplitGelu": lambda _: _bias_split_gelu,
    "com.microsoft.FastGelu": _gelu("tanh"),
    "com.microsoft.Gelu": _gelu(),
    "com.microsoft.QuickGelu": _unary(_swish),
    # Two operands
    "Add": _binary(torch.add),
    "And": _binary(torch.logical_and),
    "BitShift": lambda step: _binary(
        torch.bitwise_right_shift if step.get("direction") == "RIGHT" else torch.bitwise_left_shift
    )(step),
    "BitwiseAnd": _binary(torch.bitwise_and),
    "BitwiseOr": _binary(torch.bitwise_or),
    "BitwiseXor": _binary(torch.bitwise_xor),
    "Div": divide,
    "Equal": _binary(torch.eq),
    "Greater": _binary(torch.gt),
    "GreaterOrEqual": _binary(torch.ge),
    "Less": _binary(torch.lt),
    "LessOrEqual": _binary(torch.le),
    "Mod": lambda step: _binary(torch.fmod if step.get("fmod", 0) else torch.remainder)(step),
    "Mul": _binary(torch.mul),
    "Or": _binary(torch.logical_or),
    "PRelu": prelu,
    "Pow": power,
    "Sub": _binary(torch.sub),
    "Xor": _binary(torch.logical_xor),
    # More
    "Clip": clip,
    "Max": _variadic(torch.maximum),
    "Mean": mean,
    "Min": _variadic(torch.minimum),
    "Sum": _variadic(torch.add),
    "Where": lambda _: _where,
}
