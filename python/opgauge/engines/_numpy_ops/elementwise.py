"""Functions of each element, and of elements that broadcast."""

from __future__ import annotations

import functools
import math

import numpy as np

import opgauge
from opgauge.engines import _settings as settings
from opgauge.engines._nodes import Builder, Kernel, Step
from opgauge.engines._numpy_ops.common import (
    Array,
    buffer_for,
    copy_of,
    deliver,
    working_dtype,
)


def _unary(function: Kernel) -> Builder:
    return lambda _: lambda x, *, out=None: np.asarray(function(x, out))


def _binary(function: Kernel) -> Builder:
    return lambda step: settings.lined_up(
        step, lambda a, b, *, out=None: np.asarray(function(a, b, out=out))
    )


def _formula(function: Kernel) -> Builder:
    """`function` takes x, an array that it may write to, and the op's attributes."""

    def build(step: Step) -> Kernel:
        values = settings.activation_settings(step)
        dtype = step[0].dtype
        working = working_dtype(step) if settings.is_floating(dtype) else "float64"

        def kernel(x: Array, *, out: Array = None) -> Array:
            y = buffer_for(out, x.shape, working)
            return deliver(function(x.astype(working, copy=False), y, *values), dtype, out)

        return kernel

    return build


def _one_plus_exp(x: Array, y: Array, factor: float) -> Array:
    return np.add(np.exp(np.multiply(x, factor, y), y), 1, y)


def _swish(x: Array, y: Array, alpha: float) -> Array:
    return np.divide(x, _one_plus_exp(x, y, -alpha), y)


def _hard_sigmoid(x: Array, y: Array, alpha: float, beta: float) -> Array:
    return np.clip(np.add(np.multiply(x, alpha, y), beta, y), 0, 1, out=y)


def _softplus(x: Array, y: Array) -> Array:
    # np.logaddexp is not vectorised.
    np.exp(np.negative(np.absolute(x, y), y), y)
    return np.add(np.log1p(y, y), np.maximum(x, 0), y)


def _elu(x: Array, y: Array, alpha: float, width: float = 1) -> Array:
    np.minimum(x, 0, out=y)
    if width != 1:
        y /= width
    np.multiply(np.expm1(y, y), alpha, y)
    return np.add(y, np.maximum(x, 0), y)


def _leaky_relu(x: Array, y: Array, alpha: float) -> Array:
    if 0 < alpha <= 1:
        return np.maximum(x, np.multiply(x, alpha, y), out=y)
    return np.where(x < 0, np.multiply(x, alpha, y), x)


def _shrink(x: Array, _: Array, threshold: float, bias: float) -> Array:
    return np.where(x < -threshold, x + bias, np.where(x > threshold, x - bias, 0))


def _tanh_gelu(x: Array, y: Array) -> Array:
    root = math.sqrt(2 / math.pi)
    np.multiply(x, x, y)
    y *= 0.044715 * root
    y += root
    y *= x
    np.tanh(y, y)
    y += 1
    y *= 0.5
    return np.multiply(y, x, y)


def gelu(step: Step) -> Kernel:
    if step.get("approximate") != "tanh":
        raise opgauge.Decline("NumPy has no erf")
    return _formula(_tanh_gelu)(step)


def fast_gelu(step: Step) -> Kernel:
    activate, working = _formula(_tanh_gelu)(step), working_dtype(step)
    return lambda x, bias=None, *, out=None: activate(
        x if bias is None else np.add(x, bias, dtype=working), out=out
    )


def relu(step: Step) -> Kernel:
    zero = np.zeros((), step[0].dtype)
    return lambda x, *, out=None: np.asarray(np.maximum(x, zero, out=out))


def is_inf(step: Step) -> Kernel:
    negative, positive = step.get("detect_negative", 1), step.get("detect_positive", 1)
    if negative and positive:
        return _unary(np.isinf)(step)
    sought = np.inf if positive else -np.inf if negative else np.nan
    return _unary(lambda x, out: np.equal(x, sought, out))(step)


def divide(step: Step) -> Kernel:
    kind = np.dtype(step[0].dtype).kind
    if kind != "i":
        return _binary(np.floor_divide if kind == "u" else np.divide)(step)
    # NumPy rounds down, and ONNX towards zero.
    return _binary(lambda a, b, out: np.floor_divide(a - np.fmod(a, b), b, out))(step)


def _whole_power(base: Array, exponent: Array) -> Array:
    if np.result_type(base, exponent).kind == "f":  # uint64 with a signed type
        base, exponent = base.astype("int64"), exponent.astype("int64")
    try:
        return np.power(base, exponent)
    except ValueError:  # NumPy refuses negative exponents
        return np.power(base, np.abs(exponent)) * ((exponent >= 0) | (np.abs(base) == 1))


def power(step: Step) -> Kernel:
    dtype, exponent = step[0].dtype, settings.scalar_exponent(step)
    if not settings.is_floating(dtype):
        is_real = settings.is_floating(step[1].dtype)
        function: Kernel = functools.partial(np.power, dtype="float64") if is_real else _whole_power
        return _binary(lambda a, b, out: deliver(function(a, b), dtype, out))(step)
    short_cuts = {2: np.square, 0.5: np.sqrt, -1: np.reciprocal}
    if exponent in short_cuts:  # as `**` takes them
        short_cut = short_cuts[exponent]
        return lambda x, _, *, out=None: np.asarray(short_cut(x, out))
    return _binary(lambda a, b, out: deliver(np.power(a, b, out), dtype, out))(step)


def prelu(step: Step) -> Kernel:
    shape = settings.second_shape(step)
    return lambda x, slope: np.where(x < 0, x * slope.reshape(shape), x)


def _variadic(function: Kernel) -> Builder:
    def build(step: Step) -> Kernel:
        if len(step.operands) == 1:
            return copy_of(step, lambda x: x)
        shape, dtype = settings.broadcast_shape(step), step[0].dtype

        def kernel(total: Array, *others: Array, out: Array = None) -> Array:
            out = buffer_for(out, shape, dtype)
            for other in others:
                total = function(total, other, out=out)
            return out

        return kernel

    return build


def mean(step: Step) -> Kernel:
    if not settings.is_floating(step[0].dtype):
        raise opgauge.Decline("a Mean of integers is not mapped")
    shape, dtype, working = settings.broadcast_shape(step), step[0].dtype, working_dtype(step)

    def kernel(total: Array, *others: Array, out: Array = None) -> Array:
        y = buffer_for(out, shape, working)
        for other in others:
            total = np.add(total, other, y, dtype=working)
        return deliver(np.divide(total, len(step.operands), y), dtype, out)

    return kernel


def clip(step: Step) -> Kernel:
    if not any(map(step.has, (1, 2))) and not {"min", "max"} & step.attributes.keys():
        return copy_of(step, lambda x: x)
    bounds, dtype = settings.clip_bounds(step), step[0].dtype
    return lambda x, *given, out=None: deliver(np.clip(x, *bounds(*given), out=out), dtype, out)


BUILDERS: dict[str, Builder] = {
    "Abs": _unary(np.absolute),
    "Acos": _unary(np.arccos),
    "Acosh": _unary(np.arccosh),
    "Asin": _unary(np.arcsin),
    "Asinh": _unary(np.arcsinh),
    "Atan": _unary(np.arctan),
    "Atanh": _unary(np.arctanh),
    "BitwiseNot": _unary(np.invert),
    "Ceil": _unary(np.ceil),
    "Cos": _unary(np.cos),
    "Cosh": _unary(np.cosh),
    "Exp": _unary(np.exp),
    "Floor": _unary(np.floor),
    "IsInf": is_inf,
    "IsNaN": _unary(np.isnan),
    "Log": _unary(np.log),
    "Neg": _unary(np.negative),
    "Not": _unary(np.logical_not),
    "Reciprocal": _unary(np.reciprocal),
    "Round": _unary(np.rint),
    "Sign": _unary(np.sign),
    "Sin": _unary(np.sin),
    "Sinh": _unary(np.sinh),
    "Sqrt": _unary(np.sqrt),
    "Tan": _unary(np.tan),
    "Tanh": _unary(np.tanh),
    # Activations
    "Celu": _formula(lambda x, y, alpha: _elu(x, y, alpha, alpha)),
    "Elu": _formula(_elu),
    "Gelu": gelu,
    "HardSigmoid": _formula(_hard_sigmoid),
    "HardSwish": _formula(lambda x, y: np.multiply(x, _hard_sigmoid(x, y, 1 / 6, 0.5), y)),
    "LeakyRelu": _formula(_leaky_relu),
    "Mish": _formula(lambda x, y: np.multiply(x, np.tanh(_softplus(x, y), y), y)),
    "Relu": relu,
    "Selu": _formula(lambda x, y, alpha, gamma: np.multiply(_elu(x, y, alpha), gamma, y)),
    "Shrink": _formula(_shrink),
    "Sigmoid": _formula(lambda x, y: np.reciprocal(_one_plus_exp(x, y, -1), y)),
    "Softplus": _formula(_softplus),
    "Softsign": _formula(lambda x, y: np.divide(x, np.add(np.absolute(x, y), 1, y), y)),
    "Swish": _formula(_swish),
    "ThresholdedRelu": _formula(lambda x, _, alpha: np.where(x > alpha, x, 0)),
    "com.microsoft.FastGelu": fast_gelu,
    "com.microsoft.QuickGelu": _formula(_swish),
    # Two operands
    "Add": _binary(np.add),
    "And": _binary(np.logical_and),
    "BitShift": lambda step: _binary(
        np.left_shift if step.get("direction", "LEFT") == "LEFT" else np.right_shift
    )(step),
    "BitwiseAnd": _binary(np.bitwise_and),
    "BitwiseOr": _binary(np.bitwise_or),
    "BitwiseXor": _binary(np.bitwise_xor),
    "Div": divide,
    "Equal": _binary(np.equal),
    "Greater": _binary(np.greater),
    "GreaterOrEqual": _binary(np.greater_equal),
    "Less": _binary(np.less),
    "LessOrEqual": _binary(np.less_equal),
    "Mod": lambda step: _binary(np.fmod if step.get("fmod", 0) else np.remainder)(step),
    "Mul": _binary(np.multiply),
    "Or": _binary(np.logical_or),
    "PRelu": prelu,
    "Pow": power,
    "Sub": _binary(np.subtract),
    "Xor": _binary(np.logical_xor),
    # More
    "Clip": clip,
    "Max": _variadic(np.maximum),
    "Mean": mean,
    "Min": _variadic(np.minimum),
    "Sum": _variadic(np.add),
    "Where": lambda _: lambda condition, a, b: np.where(condition, a, b),
}
