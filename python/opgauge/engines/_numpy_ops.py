"""Each op as a NumPy user would write it.

NumPy has no float16 arithmetic of its own, so sums of float16 go through float32.
"""

from __future__ import annotations

import dataclasses
import functools
import itertools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

import opgauge
from opgauge.engines import _geometry as geometry
from opgauge.engines._nodes import Kernel, Step

Array = Any


def _working_dtype(step: Step) -> str:
    return "float32" if step[0].dtype == "float16" else step[0].dtype


def _ahead(step: Step, slots: range, work: Callable[..., Array]) -> Callable[..., Array]:
    """`work`, which takes those operands; or what it gives, if they are constant."""
    weights = [step.weights(slot) for slot in slots]
    if any(value is None for value in weights):
        return work
    done = work(*weights)
    return lambda *_: done


def _deliver(values: Array, dtype: str, out: Array) -> Array:
    if out is None:
        return values.astype(dtype, order="C", copy=False)
    if values is not out:
        np.copyto(out, values, casting="same_kind")
    return out


def _scratch(out: Array, dtype: str) -> Array:
    """The output buffer, if intermediate values can go there."""
    return out if out is not None and out.dtype == dtype else None


def unique(step: Step) -> Kernel:
    axis = step.get("axis")
    in_order_seen = not step.get("sorted", 1)
    flags = (step.wants(1) or in_order_seen, step.wants(2), step.wants(3))
    options = {} if step.get("equal_nan", 1) else {"equal_nan": False}
    call = functools.partial(np.unique, axis=axis, **options)
    if not any(flags):
        return lambda x: (call(x), None, None, None)

    def kernel(x: Array) -> tuple[Array, ...]:
        results: Any = call(x, *flags)
        values = results[0]
        index: Array = results[1] if flags[0] else None
        inverse = results[1 + flags[0]].reshape(-1) if flags[1] else None
        counts = results[-1] if flags[2] else None
        if in_order_seen:
            order = np.argsort(index)
            values = np.take(values, order, axis=axis)
            index = np.take(index, order) if step.wants(1) else None
            if inverse is not None:
                places = np.empty_like(order)
                places[order] = np.arange(order.size)
                inverse = places[inverse]
            if counts is not None:
                counts = counts[order]
        return values, index, inverse, counts

    return kernel


def _copy_of(step: Step, view: Callable[[Array], Array]) -> Kernel:
    if not step.is_final:
        return lambda x, *_: view(x)

    def kernel(x: Array, *_: Array, out: Array = None) -> Array:
        if out is None:
            return np.array(view(x), order="C")
        np.copyto(out, view(x))
        return out

    return kernel


def transpose(step: Step) -> Kernel:
    order = geometry.permutation(step)
    return _copy_of(step, lambda x: x.transpose(order))


def expand(step: Step) -> Kernel:
    return _copy_of(step, functools.partial(np.broadcast_to, shape=geometry.expanded_shape(step)))


def slice_(step: Step) -> Kernel:
    index = (*map(geometry.as_slice, geometry.sliced_ranges(step)), ...)
    return _copy_of(step, lambda x: x[index])


def _binary(function: Kernel) -> Kernel:
    return lambda a, b, *, out=None: np.asarray(function(a, b, out))


def relu(step: Step) -> Kernel:
    zero = np.zeros((), step[0].dtype)
    return lambda x, *, out=None: np.asarray(np.maximum(x, zero, out=out))


def matmul(step: Step) -> Kernel:
    if step[0].dtype != "float16":
        return _binary(np.matmul)
    widened = _ahead(step, range(1, 2), lambda b: b.astype("float32"))
    return lambda a, b, *, out=None: _deliver(
        np.asarray(a.astype("float32") @ widened(b)), "float16", out
    )


def _softmax(x: Array, axes: tuple[int, ...], out: Array = None) -> Array:
    shifted = np.subtract(x, x.max(axes, keepdims=True, initial=-np.inf), out=out)
    np.exp(shifted, out=shifted)
    shifted /= shifted.sum(axes, keepdims=True)
    return shifted


def softmax(step: Step) -> Kernel:
    axes = geometry.trailing_axes(step, 1) if step.opset < 13 else (step.get("axis", -1),)
    dtype, working = step[0].dtype, _working_dtype(step)
    return lambda x, *, out=None: _deliver(
        _softmax(x.astype(working, copy=False), axes, _scratch(out, working)), dtype, out
    )


def batch_normalization(step: Step) -> Kernel:
    geometry.inference_only(step)
    epsilon = step.get("epsilon", 1e-5)
    column = (-1,) + (1,) * (len(step[0].shape) - 2)
    dtype, working = step[0].dtype, _working_dtype(step)

    def factor_and_shift(*parameters: Array) -> tuple[Array, Array]:
        scale, bias, mean, variance = (p.astype(working).reshape(column) for p in parameters)
        factor = scale / np.sqrt(variance + epsilon)
        return factor, bias - mean * factor

    folded = _ahead(step, range(1, 5), factor_and_shift)

    def kernel(x: Array, *parameters: Array, out: Array = None) -> Array:
        factor, shift = folded(*parameters)
        y = np.multiply(x, factor, out=_scratch(out, working))
        y += shift
        return _deliver(y, dtype, out)

    return kernel


def _normalize(step: Step) -> Callable[[Array, Array, Array], tuple[Array, Array]]:
    """Divides by the root mean square and scales; also gives the inverse of that root."""
    axes = geometry.trailing_axes(step)
    epsilon = step.get("epsilon", 1e-5)

    def normalize(x: Array, scale: Array, out: Array) -> tuple[Array, Array]:
        inverse = 1 / np.sqrt(np.square(x).mean(axes, keepdims=True) + epsilon)
        y = np.multiply(x, inverse, out=out)
        y *= scale
        return y, inverse

    return normalize


def layer_normalization(step: Step) -> Kernel:
    axes, normalize = geometry.trailing_axes(step), _normalize(step)
    dtype, working = step[0].dtype, _working_dtype(step)
    stash = "float64" if step.get("stash_type") == 11 else "float32"

    def kernel(x: Array, scale: Array, bias: Array = None, *, out: Any = None) -> tuple[Array, ...]:
        buffer = out and out[0]
        mean = x.mean(axes, dtype=working, keepdims=True)
        centred = np.subtract(x, mean, out=_scratch(buffer, working))
        y, inverse = normalize(centred, scale, centred)
        if bias is not None:
            y += bias
        return (
            _deliver(y, dtype, buffer),
            mean.astype(stash) if step.wants(1) else None,
            inverse.astype(stash) if step.wants(2) else None,
        )

    return kernel


def rms_normalization(step: Step) -> Kernel:
    normalize, dtype, working = _normalize(step), step[1].dtype, _working_dtype(step)
    return lambda x, scale, *, out=None: _deliver(
        normalize(x.astype(working, copy=False), scale, _scratch(out, working))[0], dtype, out
    )


def _taps(window: geometry.Window) -> Callable[[Array, Any], list[Array]]:
    """Pads with a value, and gives for each tap the view that it reads."""
    after = [pad + extra for pad, extra in zip(window.after, window.overhang)]
    pads = [(0, 0), (0, 0), *zip(window.before, after)]
    starts = [range(0, size * gap, gap) for size, gap in zip(window.kernel, window.dilations)]
    indices: list[Any] = [
        (..., *(slice(a, a + n * s, s) for a, n, s in zip(tap, window.output, window.strides)))
        for tap in itertools.product(*starts)
    ]

    def taps(x: Array, padding: Any) -> list[Array]:
        padded = np.pad(x, pads, constant_values=padding) if any(map(any, pads)) else x
        return [padded[index] for index in indices]

    return taps


def conv(step: Step) -> Kernel:
    filters, channels, *kernel_shape = step[1].shape
    window = geometry.window_of(step, kernel_shape)
    taps, dtype, working = _taps(window), step[0].dtype, _working_dtype(step)
    batch, groups = step[0].shape[0], step.get("group", 1)
    terms, positions = channels * math.prod(kernel_shape), math.prod(window.output)
    grouped = (groups, filters // groups, terms)
    by_groups = _ahead(step, range(1, 2), lambda w: w.astype(working, copy=False).reshape(grouped))

    def kernel(x: Array, w: Array, bias: Array = None) -> Array:
        views = taps(x.astype(working, copy=False), 0)
        patches = np.stack(views, axis=2) if len(views) > 1 else views[0]
        y = by_groups(w) @ patches.reshape(batch, groups, terms, positions)
        if bias is not None:
            y += bias.reshape(groups, -1, 1)
        return y.reshape(batch, filters, *window.output).astype(dtype, copy=False)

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
    lowest = -np.inf if dtype.startswith("float") else np.iinfo(dtype).min
    return lambda x: (_fold(np.maximum, taps(x, lowest), dtype), None)


def average_pool(step: Step) -> Kernel:
    window = geometry.window_of(step, step.get("kernel_shape"))
    taps, dtype, working = _taps(window), step[0].dtype, _working_dtype(step)
    counted = np.ones((1, 1, *step[0].shape[2:]))
    counting = window
    if step.get("count_include_pad", 0):
        pads = [(0, 0), (0, 0), *zip(window.before, window.after)]
        counted = np.pad(counted, pads, constant_values=1)
        none = [0] * len(window.kernel)
        counting = dataclasses.replace(window, before=none, after=none)
    counts = np.maximum(_fold(np.add, _taps(counting)(counted, 0), working), 1)
    return lambda x, *, out=None: _deliver(
        np.divide(_fold(np.add, taps(x, 0), working), counts, out=out), dtype, out
    )


def attention(step: Step) -> Kernel:
    if step.wants(3) or step.has(6):
        raise opgauge.Decline("qk_matmul_output and nonpad_kv_seqlen are not mapped to NumPy")
    sizes, dtype, working = geometry.attention_sizes(step), step[0].dtype, _working_dtype(step)
    softcap = step.get("softcap", 0)
    future = None
    if step.get("is_causal", 0):
        future = ~np.tri(sizes.queries, sizes.keys, sizes.past, dtype=bool)

    def by_heads(x: Array, heads: int) -> Array:
        if not sizes.packed:
            return x
        return x.reshape(*x.shape[:2], heads, x.shape[2] // heads).swapaxes(1, 2)

    def grouped_product(a: Array, b: Array) -> Array:
        groups = a.reshape(len(a), sizes.key_heads, a.shape[1] // sizes.key_heads, *a.shape[2:])
        product = groups @ b.astype(working, copy=False)[:, :, None]
        return product.reshape(*a.shape[:3], b.shape[3])

    def kernel(q: Array, k: Array, v: Array, mask: Array = None, *past: Array) -> tuple[Array, ...]:
        k, v = by_heads(k, sizes.key_heads), by_heads(v, sizes.key_heads)
        if step.has(4):
            k, v = np.concatenate((past[0], k), 2), np.concatenate((past[1], v), 2)
        q = np.multiply(by_heads(q, sizes.query_heads), sizes.scale, dtype=working)
        scores = grouped_product(q, k.swapaxes(2, 3))
        if softcap:
            scores = softcap * np.tanh(scores / softcap)
        if mask is not None:
            reached = sizes.keys - sizes.missing_mask_keys
            scores[..., :reached] += np.where(mask, 0, -np.inf) if mask.dtype == bool else mask
            scores[..., reached:] = -np.inf
        if future is not None:
            np.copyto(scores, -np.inf, where=future)
        blind = np.isneginf(scores.max(-1, initial=-np.inf)) if mask is not None else False
        y = grouped_product(_softmax(scores, (-1,), scores), v)
        y[blind] = 0
        if sizes.packed:
            y = y.swapaxes(1, 2).reshape(len(y), sizes.queries, y.shape[1] * y.shape[3])
        present = (x if step.has(4) else x.copy() for x in (k, v))
        return (
            y.astype(dtype, copy=False),
            *(present if step.wants(1) or step.wants(2) else (None, None)),
            None,
        )

    return kernel


BUILDERS: dict[str, Callable[[Step], Kernel]] = {
    "Abs": lambda _: lambda x, *, out=None: np.asarray(np.absolute(x, out)),
    "Add": lambda _: _binary(np.add),
    "Attention": attention,
    "AveragePool": average_pool,
    "BatchNormalization": batch_normalization,
    "Conv": conv,
    "Expand": expand,
    "LayerNormalization": layer_normalization,
    "MatMul": matmul,
    "MaxPool": max_pool,
    "Mul": lambda _: _binary(np.multiply),
    "RMSNormalization": rms_normalization,
    "Relu": relu,
    "Slice": slice_,
    "Softmax": softmax,
    "Transpose": transpose,
    "Unique": unique,
}
