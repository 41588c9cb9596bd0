"""Softmax, the normalizations and the losses."""

from __future__ import annotations

import math
from typing import Any

import torch
from torch.nn import functional

import opgauge
from opgauge.engines import _settings as settings
from opgauge.engines._nodes import Builder, Kernel, Step
from opgauge.engines._torch_ops.common import Tensor, wide_dtype


def _over_softmax_axes(function: Kernel) -> Builder:
    def build(step: Step) -> Kernel:
        first, *others = settings.softmax_axes(step)
        if others:
            return lambda x: function(x.flatten(first), -1).view(x.shape)
        return lambda x, *, out=None: function(x, first, out=out)

    return build


def _batch_training(step: Step) -> Kernel:
    epsilon, momentum = step.get("epsilon", 1e-5), step.real("momentum", 0.9)
    count = step[0].shape[0] * math.prod(step[0].shape[2:])
    if count < 2:
        raise opgauge.Decline("PyTorch trains on two values or more for each channel")

    def kernel(x: Tensor, scale: Tensor, bias: Tensor, mean: Tensor, variance: Tensor) -> Any:
        # PyTorch's running variance is the unbiased one, so it runs scaled up to match.
        mean, variance = mean.clone(), variance * (count / (count - 1))
        y = torch.batch_norm(x, scale, bias, mean, variance, True, 1 - momentum, epsilon, False)
        return y, mean, variance.mul_((count - 1) / count)

    return kernel


def batch_normalization(step: Step) -> Kernel:
    if settings.is_training(step):
        return _batch_training(step)
    epsilon = step.get("epsilon", 1e-5)
    return lambda x, scale, bias, mean, variance: torch.batch_norm(
        x, scale, bias, mean, variance, False, 0.0, epsilon, False
    )


def layer_normalization(step: Step) -> Kernel:
    shape = step[0].shape[settings.trailing_axes(step)[0] :]
    epsilon = step.get("epsilon", 1e-5)
    stash = torch.float64 if step.get("stash_type") == 11 else torch.float32
    if (step.wants(1) or step.wants(2)) and step[0].dtype in ("float16", "bfloat16"):
        raise opgauge.Decline("PyTorch gives the statistics of a 16-bit input in 16 bits")

    def kernel(x: Tensor, scale: Tensor, bias: Tensor = None) -> tuple[Tensor, ...]:
        y, mean, inverse = torch.native_layer_norm(x, shape, scale, bias, epsilon)
        return (
            y,
            mean.to(stash) if step.wants(1) else None,
            inverse.to(stash) if step.wants(2) else None,
        )

    return kernel


def rms_normalization(step: Step) -> Kernel:
    if step[0].dtype != step[1].dtype or not hasattr(torch, "rms_norm"):
        raise opgauge.Decline("torch.rms_norm needs PyTorch 2.4, and one dtype for x and scale")
    shape = step[0].shape[settings.trailing_axes(step)[0] :]
    epsilon = step.get("epsilon", 1e-5)
    return lambda x, scale: torch.rms_norm(x, shape, scale, epsilon)


def skip_normalization(step: Step) -> Kernel:
    is_centred = step.op == "com.microsoft.SkipLayerNormalization"
    if (step.wants(1) or step.wants(2)) and not (is_centred and step[0].dtype == "float32"):
        raise opgauge.Decline("PyTorch gives these statistics only for a float32 layer norm")
    if not is_centred and not hasattr(torch, "rms_norm"):
        raise opgauge.Decline("torch.rms_norm needs PyTorch 2.4")
    shape, epsilon = step[0].shape[-1:], step.get("epsilon", 1e-12)

    def kernel(x: Tensor, skip: Tensor, scale: Tensor, *rest: Tensor) -> tuple[Tensor, ...]:
        shift, bias, *_ = (*rest, None, None) if is_centred else (None, *rest, None)
        total = x + skip
        if bias is not None:
            total += bias
        if is_centred:
            return *torch.native_layer_norm(total, shape, scale, shift, epsilon), total
        return torch.rms_norm(total, shape, scale, epsilon), None, None, total

    return kernel


def group_normalization(step: Step) -> Kernel:
    groups, epsilon = settings.group_count(step), step.get("epsilon", 1e-5)
    # Before opset 21 the parameters belong to the groups.
    members = step[0].shape[1] // max(groups, 1) if step.opset < 21 else 1
    if members == 1:
        return lambda x, scale, bias: torch.group_norm(x, groups, scale, bias, epsilon)
    by_channel = step.ahead([1, 2], lambda *both: [one.repeat_interleave(members) for one in both])
    return lambda x, *both: torch.group_norm(x, groups, *by_channel(*both), epsilon)


def mean_variance_normalization(step: Step) -> Kernel:
    axes = tuple(step.get("axes", (0, 2, 3)))

    def kernel(x: Tensor, *, out: Tensor = None) -> Tensor:
        deviation, mean = torch.std_mean(x, axes, correction=0, keepdim=True)
        return torch.sub(x, mean, out=out).div_(deviation.to(wide_dtype(x.dtype)).add_(1e-9))

    return kernel


def lp_normalization(step: Step) -> Kernel:
    axis, order = step.axis(-1), step.get("p", 2)

    # As functional.normalize, whose floor under the norm would shrink small values.
    def kernel(x: Tensor, *, out: Tensor = None) -> Tensor:
        norm = torch.linalg.vector_norm(x, order, axis, keepdim=True, dtype=wide_dtype(x.dtype))
        return torch.div(x, norm.masked_fill_(norm == 0, 1), out=out).to(x.dtype)

    return kernel


def local_response_normalization(step: Step) -> Kernel:
    size = step.get("size")
    if size % 2 == 0:
        raise opgauge.Decline("PyTorch centres a window of even size on the other side")
    factors = step.real("alpha", 1e-4), step.real("beta", 0.75), step.real("bias", 1)
    return lambda x: functional.local_response_norm(x, size, *factors)


def likelihood_loss(step: Step) -> Kernel:
    options = {
        "ignore_index": step.get("ignore_index", -100),
        "reduction": step.get("reduction", "mean"),
    }
    return lambda x, targets, class_weights=None: functional.nll_loss(
        x, targets.long(), class_weights, **options
    )


def cross_entropy_loss(step: Step) -> Kernel:
    loss = likelihood_loss(step)

    # These two calls are all that functional.cross_entropy makes.
    def kernel(x: Tensor, *rest: Tensor) -> tuple[Tensor, Tensor]:
        logs = torch.log_softmax(x, 1)
        return loss(logs, *rest), logs

    return kernel


BUILDERS: dict[str, Builder] = {
    "BatchNormalization": batch_normalization,
    "GroupNormalization": group_normalization,
    "InstanceNormalization": group_normalization,
    "LRN": local_response_normalization,
    "LayerNormalization": layer_normalization,
    "LogSoftmax": _over_softmax_axes(torch.log_softmax),
    "LpNormalization": lp_normalization,
    "MeanVarianceNormalization": mean_variance_normalization,
    "NegativeLogLikelihoodLoss": likelihood_loss,
    "RMSNormalization": rms_normalization,
    "Softmax": _over_softmax_axes(torch.softmax),
    "SoftmaxCrossEntropyLoss": cross_entropy_loss,
    "com.microsoft.SkipLayerNormalization": skip_normalization,
    "com.microsoft.SkipSimplifiedLayerNormalization": skip_normalization,
}
