"""Each op as a PyTorch user would write it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.nn import functional

import opgauge
from opgauge.engines import _geometry as geometry
from opgauge.engines import _torch_weights
from opgauge.engines._nodes import Kernel, Step

Tensor = Any


def _numbers_for(items: Tensor) -> Tensor:
    return torch.arange(len(items), device=items.device)


def unique(step: Step) -> Kernel:
    axis = step.get("axis")
    in_order_seen = not step.get("sorted", 1)
    needs_index = step.wants(1) or in_order_seen
    needs_inverse, needs_counts = step.wants(2) or needs_index, step.wants(3)
    if not needs_inverse and not needs_counts:
        return lambda x: (torch.unique(x, dim=axis), None, None, None)

    def kernel(x: Tensor) -> tuple[Tensor, ...]:
        results = torch.unique(x, True, needs_inverse, needs_counts, axis)
        values, index = results[0], None
        inverse: Tensor = results[1].reshape(-1) if needs_inverse else None
        counts = results[-1] if needs_counts else None
        if needs_index:
            # torch.unique gives no first index.
            index = inverse.new_empty(values.shape[axis or 0]).scatter_reduce_(
                0, inverse, _numbers_for(inverse), "amin", include_self=False
            )
            if in_order_seen:
                index, order = index.sort()
                values = values.index_select(axis or 0, order)
                if step.wants(2):
                    places = torch.empty_like(order).scatter_(0, order, _numbers_for(order))
                    inverse = places[inverse]
                if counts is not None:
                    counts = counts[order]
        return values, index if step.wants(1) else None, inverse if step.wants(2) else None, counts

    return kernel


def _copy_of(step: Step, view: Callable[[Tensor], Tensor]) -> Kernel:
    if not step.is_final:
        return lambda x, *_: view(x)
    return lambda x, *_, out=None: (
        view(x).clone(memory_format=torch.contiguous_format) if out is None else out.copy_(view(x))
    )


def transpose(step: Step) -> Kernel:
    order = geometry.permutation(step)
    return _copy_of(step, lambda x: x.permute(order))


def expand(step: Step) -> Kernel:
    shape = geometry.expanded_shape(step)
    return _copy_of(step, lambda x: x.expand(shape))


def slice_(step: Step) -> Kernel:
    ranges = geometry.sliced_ranges(step)
    # PyTorch has no negative steps: take the elements forward, then flip them.
    backward = [axis for axis, kept in enumerate(ranges) if kept.step < 0]
    index = tuple(geometry.as_slice(kept[::-1] if kept.step < 0 else kept) for kept in ranges)
    if backward:
        return lambda x, *_: x[index].flip(backward)
    return _copy_of(step, lambda x: x[index])


def _binary(function: Kernel) -> Kernel:
    return lambda a, b, *, out=None: function(a, b, out=out)


def matmul(step: Step) -> Kernel:
    b = step.weights(1)
    if b is None or b.ndim != 2 or b.element_size() == 1:
        return _binary(torch.matmul)
    return _torch_weights.product_with(b, step)


def softmax(step: Step) -> Kernel:
    if step.opset < 13:
        first = geometry.trailing_axes(step, 1)[0]
        return lambda x: torch.softmax(x.flatten(first), -1).view(x.shape)
    axis = step.get("axis", -1)
    return lambda x, *, out=None: torch.softmax(x, axis, out=out)


def batch_normalization(step: Step) -> Kernel:
    geometry.inference_only(step)
    epsilon = step.get("epsilon", 1e-5)
    return lambda x, scale, bias, mean, variance: torch.batch_norm(
        x, scale, bias, mean, variance, False, 0.0, epsilon, False
    )


def layer_normalization(step: Step) -> Kernel:
    shape = step[0].shape[geometry.trailing_axes(step)[0] :]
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
    shape = step[0].shape[geometry.trailing_axes(step)[0] :]
    epsilon = step.get("epsilon", 1e-5)
    return lambda x, scale: torch.rms_norm(x, shape, scale, epsilon)


def _spatial_function(pattern: str, window: geometry.Window) -> Any:
    if len(window.kernel) > 3:
        raise opgauge.Decline("PyTorch has at most three spatial axes")
    return getattr(functional, pattern.format(len(window.kernel)))


def _pad_list(before: Sequence[int], after: Sequence[int]) -> list[int]:
    return [pad for pair in reversed(list(zip(before, after))) for pad in pair]


def conv(step: Step) -> Kernel:
    kernel = _convolution(step)
    if step.weights(1) is None:
        return kernel
    w = _torch_weights.laid_out_like_input(step.weights(1), step)
    return lambda x, _, bias=None: kernel(x, w, bias)


def _convolution(step: Step) -> Kernel:
    window = geometry.window_of(step, step[1].shape[2:])
    function, groups = _spatial_function("conv{}d", window), step.get("group", 1)
    strides, before, dilations = window.strides, window.before, window.dilations
    if before == window.after:
        return lambda x, w, bias=None: function(x, w, bias, strides, before, dilations, groups)
    pads = _pad_list(before, window.after)
    return lambda x, w, bias=None: function(
        functional.pad(x, pads), w, bias, strides, 0, dilations, groups
    )


def _pads_natively(window: geometry.Window) -> bool:
    return window.before == window.after and all(
        pad <= size // 2 for pad, size in zip(window.before, window.kernel)
    )


def max_pool(step: Step) -> Kernel:
    window = geometry.window_of(step, step.get("kernel_shape"))
    function = _spatial_function("max_pool{}d", window)
    kernel_shape, strides, dilations = window.kernel, window.strides, window.dilations
    if step.wants(1) and (step.get("storage_order", 0) or not _pads_natively(window)):
        raise opgauge.Decline("PyTorch has no column-major indices, and none with such padding")
    if not _pads_natively(window):
        pads = _pad_list(window.before, [a + b for a, b in zip(window.after, window.overhang)])
        dtype = getattr(torch, step[0].dtype)
        lowest = -torch.inf if dtype.is_floating_point else torch.iinfo(dtype).min
        return lambda x: (
            function(functional.pad(x, pads, value=lowest), kernel_shape, strides, 0, dilations),
            None,
        )
    settings = (kernel_shape, strides, window.before, dilations, any(window.overhang))
    if not step.wants(1):
        return lambda x: (function(x, *settings), None)
    # PyTorch counts within each plane, ONNX through the whole input.
    batch, channels, *plane = step[0].shape
    starts = torch.arange(batch * channels) * torch.Size(plane).numel()
    starts = starts.view(batch, channels, *[1] * len(plane))

    def kernel(x: Tensor) -> tuple[Tensor, Tensor]:
        y, indices = function(x, *settings, return_indices=True)
        return y, indices.add_(starts)

    return kernel


def average_pool(step: Step) -> Kernel:
    window = geometry.window_of(step, step.get("kernel_shape"))
    function = _spatial_function("avg_pool{}d", window)
    if max(window.dilations) > 1 or not _pads_natively(window):
        raise opgauge.Decline("PyTorch's average pool has no dilation, and no such padding")
    counts_padding = bool(step.get("count_include_pad", 0))
    settings = (window.kernel, window.strides, window.before, any(window.overhang), counts_padding)
    return lambda x: function(x, *settings)


def attention(step: Step) -> Kernel:
    if step.wants(3) or step.has(6) or step.get("softcap", 0):
        raise opgauge.Decline(
            "scaled_dot_product_attention has no softcap, qk_matmul_output or nonpad_kv_seqlen"
        )
    sizes = geometry.attention_sizes(step)
    options: dict[str, Any] = {"scale": sizes.scale}
    if sizes.query_heads != sizes.key_heads:
        options["enable_gqa"] = True
    visible = None
    if step.get("is_causal", 0) and not sizes.past and not step.has(3):
        options["is_causal"] = True
    elif step.get("is_causal", 0) and sizes.keys > sizes.past + 1:
        visible = torch.ones(sizes.queries, sizes.keys, dtype=torch.bool).tril(sizes.past)
    hidden = False if step.has(3) and step[3].dtype == "bool" else -torch.inf

    def by_heads(x: Tensor, heads: int) -> Tensor:
        return x.unflatten(2, (heads, -1)).transpose(1, 2) if sizes.packed else x

    def kernel(q: Tensor, k: Tensor, v: Tensor, mask: Tensor = None, *past: Tensor) -> Any:
        k, v = by_heads(k, sizes.key_heads), by_heads(v, sizes.key_heads)
        if step.has(4):
            k, v = torch.cat((past[0], k), 2), torch.cat((past[1], v), 2)
        if sizes.missing_mask_keys:
            mask = functional.pad(mask, (0, sizes.missing_mask_keys), value=hidden)
        if visible is not None:
            mask = visible if mask is None else torch.where(visible, mask, hidden)
        y = functional.scaled_dot_product_attention(
            by_heads(q, sizes.query_heads), k, v, mask, **options
        )
        present = (x if step.has(4) else x.clone() for x in (k, v))
        return (
            y.transpose(1, 2).flatten(2) if sizes.packed else y,
            *(present if step.wants(1) or step.wants(2) else (None, None)),
            None,
        )

    return kernel


BUILDERS: dict[str, Callable[[Step], Kernel]] = {
    "Abs": lambda _: lambda x, *, out=None: torch.abs(x, out=out),
    "Add": lambda _: _binary(torch.add),
    "Attention": attention,
    "AveragePool": average_pool,
    "BatchNormalization": batch_normalization,
    "Conv": conv,
    "Expand": expand,
    "LayerNormalization": layer_normalization,
    "MatMul": matmul,
    "MaxPool": max_pool,
    "Mul": lambda _: _binary(torch.mul),
    "RMSNormalization": rms_normalization,
    # The kernel behind torch.relu, which itself takes no `out`.
    "Relu": lambda _: lambda x, *, out=None: torch.clamp_min(x, 0, out=out),
    "Slice": slice_,
    "Softmax": softmax,
    "Transpose": transpose,
    "Unique": unique,
}
