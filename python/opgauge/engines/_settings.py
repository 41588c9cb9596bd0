"""The attributes of ONNX's arithmetic ops, in terms that NumPy and PyTorch share."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

import opgauge
from opgauge import _dtypes
from opgauge.engines._nodes import Kernel, Step

# The attributes of the activations, in the order in which their formulas take them.
_ACTIVATION_DEFAULTS = {
    "Celu": {"alpha": 1.0},
    "Elu": {"alpha": 1.0},
    "HardSigmoid": {"alpha": 0.2, "beta": 0.5},
    "LeakyRelu": {"alpha": 0.01},
    "QuickGelu": {"alpha": 1.702},
    "Selu": {"alpha": 1.6732632, "gamma": 1.050701},
    "Shrink": {"lambd": 0.5, "bias": 0.0},
    "Swish": {"alpha": 1.0},
    "ThresholdedRelu": {"alpha": 1.0},
}


def activation_settings(step: Step) -> list[float]:
    defaults = _ACTIVATION_DEFAULTS.get(step.op.rpartition(".")[2], {})
    if step.op == "ai.onnx.Selu" and step.opset < 6:
        defaults = {"alpha": 1.6732, "gamma": 1.0507}
    return [step.real(name, default) for name, default in defaults.items()]


def is_floating(dtype: str) -> bool:
    return _dtypes.table()[dtype].kind == "f"


def named_dtype(step: Step, name: str, default: str = "") -> str:
    """An attribute that holds ONNX's number for a dtype, or its name."""
    given = step.get(name)
    if not given:
        return default
    if isinstance(given, str):
        given = given.lower().replace("_", "")
        given = {"float": "float32", "double": "float64"}.get(given, given)
    for row in _dtypes.table().values():
        if given in (row.onnx_number, row.name.replace("_", "")):
            return row.name
    raise opgauge.Decline(f"the dtype {step.get(name)} is not mapped")


def cast_target(step: Step) -> str:
    return step[1].dtype if step.has(1) else named_dtype(step, "to")


def broadcast_shape(step: Step) -> tuple[int, ...]:
    return tuple(np.broadcast_shapes(*(operand.shape for operand in filter(None, step.operands))))


def second_shape(step: Step) -> tuple[int, ...]:
    """Before opset 7, the second operand lines up with the axis that an attribute names."""
    first, second = step[0].shape, step[1].shape
    is_by_channel = step.op == "ai.onnx.PRelu" and len(second) == 1 < len(first)
    if (
        step.opset >= 7
        or math.prod(second) == 1
        or not (is_by_channel or "axis" in step.attributes)
    ):
        return second
    return second + (1,) * (len(first) - step.axis(1) - len(second))


def lined_up(step: Step, kernel: Kernel) -> Kernel:
    """A binary kernel that takes `out`, with its second operand in that shape."""
    shape = second_shape(step)
    if shape == step[1].shape:
        return kernel
    return lambda a, b, *, out=None: kernel(a, b.reshape(shape), out=out)


def scalar_exponent(step: Step) -> Any:
    """Pow's, if a plain number can stand for it: the frameworks have short cuts for those."""
    return step.scalar(1) if len(step[1].shape) <= len(step[0].shape) else None


def clip_bounds(step: Step) -> Kernel:
    """From Clip's optional inputs to both bounds: numbers where all are known, None if absent."""
    if step.opset < 11:
        fixed = [step.real(name, 0) if name in step.attributes else None for name in ("min", "max")]
    elif all(step.scalar(slot) is not None for slot in (1, 2) if step.has(slot)):
        fixed = [step.scalar(1), step.scalar(2)]
    else:
        return lambda low=None, high=None: [
            None if bound is None else bound.reshape(()) for bound in (low, high)
        ]
    return lambda *_: fixed


def require_inference(step: Step) -> None:
    """Of a Dropout."""
    if step.has(2) and step.numbers(2)[0] and (not step.has(1) or step.numbers(1)[0]):
        raise opgauge.Decline("in training, Dropout is random")


def is_training(step: Step) -> bool:
    """Of a BatchNormalization."""
    trains = bool(step.get("training_mode", 0))
    if not step.get("spatial", 1) or (any(step.requested[1:]) and not trains):
        raise opgauge.Decline("spatial=0, and training before opset 14, are not mapped")
    return trains


def trailing_axes(step: Step, default: int = -1) -> tuple[int, ...]:
    return tuple(range(step.axis(default), len(step[0].shape)))


def softmax_axes(step: Step) -> tuple[int, ...]:
    return trailing_axes(step, 1) if step.opset < 13 else (step.axis(-1),)


def reduced_axes(step: Step) -> tuple[int, ...]:
    rank = len(step[0].shape)
    if step.op.startswith("ai.onnx.Global"):
        return tuple(range(2, rank))
    given = step.listed("axes", 1)
    if given or step.get("noop_with_empty_axes", 0):
        return tuple(sorted(axis % rank for axis in given))
    return tuple(range(rank))


def running_axis(step: Step) -> int:
    return step.integers(1)[0] % len(step[0].shape)


def group_count(step: Step) -> int:
    """InstanceNormalization has a group for each channel."""
    return int(step.get("num_groups", step[0].shape[1]))


def gemm_factors(step: Step) -> tuple[Any, Any]:
    alpha, beta = step.real("alpha", 1), step.real("beta", 1) if step.has(2) else 0.0
    if is_floating(step[0].dtype):
        return alpha, beta
    if not alpha.is_integer() or not beta.is_integer():
        raise opgauge.Decline("integers with a fractional alpha or beta are not mapped")
    return int(alpha), int(beta)


def quantized_dtype(step: Step) -> str:
    return step[2].dtype if step.has(2) else named_dtype(step, "output_dtype", "uint8")


def dequantized_dtype(step: Step) -> str:
    is_narrow = _dtypes.table()[step[1].dtype].bits <= 8
    return named_dtype(step, "output_dtype", "float32" if is_narrow else step[1].dtype)


def granularity(step: Step) -> tuple[tuple[int, ...], Callable[[Any], Any]]:
    """A shape for what is quantised, and what makes a scale or zero point broadcast to that."""
    x, block = step[0].shape, step.get("block_size", 0)
    if math.prod(step[1].shape) == 1:
        return x, lambda parameter: parameter.reshape([1] * len(x))
    axis = step.axis(1)
    outer, extent, inner = math.prod(x[:axis]), x[axis], math.prod(x[axis + 1 :])
    if not block:
        return x, lambda parameter: parameter.reshape(extent, *[1] * (len(x) - axis - 1))
    blocks = -(-extent // block)
    if extent % block == 0:
        spread = (outer, blocks, 1, inner)
        return (outer, blocks, block, inner), lambda parameter: parameter.reshape(spread)
    owners = np.arange(extent) // block
    return (outer, extent, inner), lambda parameter: parameter.reshape(outer, blocks, inner)[
        :, owners
    ]


def zero_point_shape(step: Step, slot: int) -> tuple[int, ...]:
    """MatMulInteger's: a vector has one value for each row of A, or each column of B."""
    shape = step[slot].shape
    if math.prod(shape) == 1:
        return ()
    return (*shape, 1) if slot == 2 and len(shape) == 1 else shape
