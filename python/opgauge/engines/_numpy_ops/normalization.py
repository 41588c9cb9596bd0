"""Softmax, the normalizations and the losses."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

import opgauge
from opgauge.engines import _settings as settings
from opgauge.engines._nodes import Builder, Kernel, Step
from opgauge.engines._numpy_ops.common import Array, deliver, scratch, working_dtype


def softmax(x: Array, axes: tuple[int, ...], out: Array = None) -> Array:
    shifted = np.subtract(x, x.max(axes, keepdims=True, initial=-np.inf), out=out)
    np.exp(shifted, out=shifted)
    shifted /= shifted.sum(axes, keepdims=True)
    return shifted


def _log_softmax(x: Array, axes: tuple[int, ...], out: Array = None) -> Array:
    shifted = np.subtract(x, x.max(axes, keepdims=True, initial=-np.inf), out=out)
    shifted -= np.log(np.exp(shifted).sum(axes, keepdims=True))
    return shifted


def _over_softmax_axes(function: Kernel) -> Builder:
    def build(step: Step) -> Kernel:
        axes, dtype, working = settings.softmax_axes(step), step[0].dtype, working_dtype(step)
        return lambda x, *, out=None: deliver(
            function(x.astype(working, copy=False), axes, scratch(out, working)), dtype, out
        )

    return build


def _centred(x: Array, axes: tuple[int, ...], working: str) -> tuple[Array, Array, Array]:
    """x less its mean, that mean, and the variance."""
    mean = x.mean(axes, dtype=working, keepdims=True)
    centred = x - mean
    return centred, mean, np.square(centred).mean(axes, keepdims=True)


def _batch_training(step: Step) -> Kernel:
    rank, dtype, working = len(step[0].shape), step[0].dtype, working_dtype(step)
    axes, column = (0, *range(2, rank)), (-1,) + (1,) * (rank - 2)
    epsilon, momentum = step.get("epsilon", 1e-5), step.real("momentum", 0.9)

    def kernel(x: Array, scale: Array, bias: Array, *running: Array) -> tuple[Array, ...]:
        y, mean, variance = _centred(x, axes, working)
        y *= scale.reshape(column) / np.sqrt(variance + epsilon)
        y += bias.reshape(column)
        updated = (
            (old.astype(np.result_type(old, new)) * momentum + new.ravel() * (1 - momentum)).astype(
                old.dtype
            )
            for old, new in zip(running, (mean, variance))
        )
        return deliver(y, dtype, None), *updated

    return kernel


def batch_normalization(step: Step) -> Kernel:
    if settings.is_training(step):
        return _batch_training(step)
    epsilon = step.get("epsilon", 1e-5)
    column = (-1,) + (1,) * (len(step[0].shape) - 2)
    dtype, working = step[0].dtype, working_dtype(step)

    def factor_and_shift(*parameters: Array) -> tuple[Array, Array]:
        scale, bias, mean, variance = (p.astype(working).reshape(column) for p in parameters)
        factor = scale / np.sqrt(variance + epsilon)
        return factor, bias - mean * factor

    folded = step.ahead(range(1, 5), factor_and_shift)

    def kernel(x: Array, *parameters: Array, out: Array = None) -> Array:
        factor, shift = folded(*parameters)
        y = np.multiply(x, factor, out=scratch(out, working))
        y += shift
        return deliver(y, dtype, out)

    return kernel


def _normalize(
    step: Step, default_epsilon: float = 1e-5
) -> Callable[[Array, Array, Array], tuple[Array, Array]]:
    """Divides by the root mean square and scales; also gives the inverse of that root."""
    axes = settings.trailing_axes(step)
    epsilon = step.get("epsilon", default_epsilon)

    def normalize(x: Array, scale: Array, out: Array) -> tuple[Array, Array]:
        inverse = 1 / np.sqrt(np.square(x).mean(axes, keepdims=True) + epsilon)
        y = np.multiply(x, inverse, out=out)
        y *= scale
        return y, inverse

    return normalize


def layer_normalization(step: Step) -> Kernel:
    axes, normalize = settings.trailing_axes(step), _normalize(step)
    dtype, working = step[0].dtype, working_dtype(step)
    stash = "float64" if step.get("stash_type") == 11 else "float32"

    def kernel(x: Array, scale: Array, bias: Array = None, *, out: Any = None) -> tuple[Array, ...]:
        buffer = out and out[0]
        mean = x.mean(axes, dtype=working, keepdims=True)
        centred = np.subtract(x, mean, out=scratch(buffer, working))
        y, inverse = normalize(centred, scale, centred)
        if bias is not None:
            y += bias
        return (
            deliver(y, dtype, buffer),
            mean.astype(stash) if step.wants(1) else None,
            inverse.astype(stash) if step.wants(2) else None,
        )

    return kernel


def rms_normalization(step: Step) -> Kernel:
    normalize, dtype, working = _normalize(step), step[1].dtype, working_dtype(step)
    return lambda x, scale, *, out=None: deliver(
        normalize(x.astype(working, copy=False), scale, scratch(out, working))[0], dtype, out
    )


def skip_normalization(step: Step) -> Kernel:
    is_centred = step.op == "com.microsoft.SkipLayerNormalization"
    if not is_centred and (step.wants(1) or step.wants(2)):
        raise opgauge.Decline("the statistics of the simplified form are not mapped")
    normalize, dtype, working = _normalize(step, 1e-12), step[0].dtype, working_dtype(step)

    def kernel(x: Array, skip: Array, scale: Array, *rest: Array) -> tuple[Array, ...]:
        shift, bias, *_ = (*rest, None, None) if is_centred else (None, *rest, None)
        total = np.add(x, skip, dtype=working)
        if bias is not None:
            total += bias
        mean: Array = total.mean(-1, keepdims=True) if is_centred else None
        centred = total - mean if is_centred else total
        y, inverse = normalize(centred, scale, centred if is_centred else None)
        if shift is not None:
            y += shift
        return (
            deliver(y, dtype, None),
            deliver(mean, "float32", None) if step.wants(1) else None,
            deliver(inverse, "float32", None) if step.wants(2) else None,
            deliver(total, dtype, None) if step.wants(3) else None,
        )

    return kernel


def group_normalization(step: Step) -> Kernel:
    batch, channels, *plane = step[0].shape
    groups, epsilon = settings.group_count(step), step.get("epsilon", 1e-5)
    dtype, working = step[0].dtype, working_dtype(step)
    members = channels // max(groups, 1)
    grouped = (batch, groups, members, math.prod(plane))
    # Before opset 21 the parameters belong to the groups.
    column = (groups, 1 if step.opset < 21 else members, 1)

    def kernel(x: Array, scale: Array, bias: Array) -> Array:
        y, _, variance = _centred(x.reshape(grouped), (2, 3), working)
        y *= scale.reshape(column) / np.sqrt(variance + epsilon)
        y += bias.reshape(column)
        return deliver(y.reshape(x.shape), dtype, None)

    return kernel


def mean_variance_normalization(step: Step) -> Kernel:
    axes = tuple(step.get("axes", (0, 2, 3)) or range(len(step[0].shape)))
    dtype, working = step[0].dtype, working_dtype(step)

    def kernel(x: Array, *, out: Array = None) -> Array:
        centred, _, variance = _centred(x, axes, working)
        return deliver(np.divide(centred, np.sqrt(variance) + 1e-9, out), dtype, out)

    return kernel


def lp_normalization(step: Step) -> Kernel:
    axis, order, dtype, working = (
        step.axis(-1),
        step.get("p", 2),
        step[0].dtype,
        working_dtype(step),
    )

    def kernel(x: Array, *, out: Array = None) -> Array:
        x = x.astype(working, copy=False)
        norm = np.linalg.norm(x, order, axis, keepdims=True)
        norm[norm == 0] = 1
        return deliver(np.divide(x, norm, out), dtype, out)

    return kernel


def local_response_normalization(step: Step) -> Kernel:
    size, dtype, working = step.get("size"), step[0].dtype, working_dtype(step)
    alpha, beta, bias = step.real("alpha", 1e-4), step.real("beta", 0.75), step.real("bias", 1)

    def kernel(x: Array, *, out: Array = None) -> Array:
        squares = np.square(x, dtype=working)
        total = squares.copy()
        for distance in range(1, size // 2 + 1):
            total[:, :-distance] += squares[:, distance:]
            if distance <= (size - 1) // 2:
                total[:, distance:] += squares[:, :-distance]
        total *= alpha / size
        total += bias
        total **= beta
        return deliver(np.divide(x, total, out), dtype, out)

    return kernel


def likelihood_loss(step: Step) -> Kernel:
    ignored, reduction = step.get("ignore_index"), step.get("reduction", "mean")
    dtype, working = step[0].dtype, working_dtype(step)

    def kernel(x: Array, targets: Array, class_weights: Array = None) -> Array:
        counts = np.ones(targets.shape, bool) if ignored is None else targets != ignored
        targets = targets * counts
        losses = -np.take_along_axis(x, targets[:, None], 1)[:, 0].astype(working)
        weights = counts if class_weights is None else class_weights[targets] * counts
        losses = np.where(counts, losses * weights, 0)
        if reduction != "none":
            losses = losses.sum() / (weights.sum(dtype=working) if reduction == "mean" else 1)
        return deliver(losses, dtype, None)

    return kernel


def cross_entropy_loss(step: Step) -> Kernel:
    loss, dtype, working = likelihood_loss(step), step[0].dtype, working_dtype(step)

    def kernel(x: Array, *rest: Array) -> tuple[Array, Array]:
        logs = _log_softmax(x.astype(working, copy=False), (1,))
        return loss(logs, *rest), deliver(logs, dtype, None) if step.wants(1) else None

    return kernel


BUILDERS: dict[str, Builder] = {
    "BatchNormalization": batch_normalization,
    "GroupNormalization": group_normalization,
    "InstanceNormalization": group_normalization,
    "LRN": local_response_normalization,
    "LayerNormalization": layer_normalization,
    "LogSoftmax": _over_softmax_axes(_log_softmax),
    "LpNormalization": lp_normalization,
    "MeanVarianceNormalization": mean_variance_normalization,
    "NegativeLogLikelihoodLoss": likelihood_loss,
    "RMSNormalization": rms_normalization,
    "Softmax": _over_softmax_axes(softmax),
    "SoftmaxCrossEntropyLoss": cross_entropy_loss,
    "com.microsoft.SkipLayerNormalization": skip_normalization,
    "com.microsoft.SkipSimplifiedLayerNormalization": skip_normalization,
}
