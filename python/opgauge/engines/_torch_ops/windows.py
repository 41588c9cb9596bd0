"""Convolutions and pools."""

from __future__ import annotations

from typing import Any

import torch
from torch.nn import functional

import opgauge
from opgauge.engines import _geometry as geometry
from opgauge.engines._nodes import Builder, Kernel, Step
from opgauge.engines._torch_ops import weights
from opgauge.engines._torch_ops.common import Tensor, pad_list


def _spatial_function(pattern: str, window: geometry.Window) -> Any:
    if len(window.kernel) > 3:
        raise opgauge.Decline("PyTorch has at most three spatial axes")
    return getattr(functional, pattern.format(len(window.kernel)))


def conv(step: Step) -> Kernel:
    kernel = _convolution(step)
    if step.weights(1) is None:
        return kernel
    w = weights.laid_out_like_input(step.weights(1), step)
    return lambda x, _, bias=None: kernel(x, w, bias)


def _convolution(step: Step) -> Kernel:
    window = geometry.window_of(step, step[1].shape[2:])
    function, groups = _spatial_function("conv{}d", window), step.get("group", 1)
    strides, before, dilations = window.strides, window.before, window.dilations
    if before == window.after:
        return lambda x, w, bias=None: function(x, w, bias, strides, before, dilations, groups)
    pads = pad_list(before, window.after)
    return lambda x, w, bias=None: function(
        functional.pad(x, pads), w, bias, strides, 0, dilations, groups
    )


def conv_transpose(step: Step) -> Kernel:
    window = geometry.transposed_window(step)
    function, groups = _spatial_function("conv_transpose{}d", window), step.get("group", 1)
    strides, before, dilations = window.strides, window.before, window.dilations
    extra = [first - last for first, last in zip(before, window.after)]
    if all(0 <= amount < stride for amount, stride in zip(extra, strides)):
        return lambda x, w, bias=None: function(
            x, w, bias, strides, before, extra, groups, dilations
        )
    crops = [-amount for amount in pad_list(before, window.after)]
    column = (-1,) + (1,) * len(strides)

    def kernel(x: Tensor, w: Tensor, bias: Tensor = None) -> Tensor:
        if max(crops) <= 0 or bias is None:
            return functional.pad(function(x, w, bias, strides, 0, 0, groups, dilations), crops)
        # Places that no tap reaches get the bias too.
        return kernel(x, w).add_(bias.reshape(column))

    return kernel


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
        pads = pad_list(window.before, [a + b for a, b in zip(window.after, window.overhang)])
        dtype = getattr(torch, step[0].dtype)
        lowest = -torch.inf if dtype.is_floating_point else torch.iinfo(dtype).min
        return lambda x: (
            function(functional.pad(x, pads, value=lowest), kernel_shape, strides, 0, dilations),
            None,
        )
    options = (kernel_shape, strides, window.before, dilations, any(window.overhang))
    if not step.wants(1):
        return lambda x: (function(x, *options), None)
    # PyTorch counts within each plane, ONNX through the whole input.
    batch, channels, *plane = step[0].shape
    starts = torch.arange(batch * channels) * torch.Size(plane).numel()
    starts = starts.view(batch, channels, *[1] * len(plane))

    def kernel(x: Tensor) -> tuple[Tensor, Tensor]:
        y, indices = function(x, *options, return_indices=True)
        return y, indices.add_(starts)

    return kernel


def average_pool(step: Step) -> Kernel:
    window = geometry.window_of(step, step.get("kernel_shape"))
    function = _spatial_function("avg_pool{}d", window)
    if max(window.dilations) > 1 or not _pads_natively(window):
        raise opgauge.Decline("PyTorch's average pool has no dilation, and no such padding")
    counts_padding = bool(step.get("count_include_pad", 0))
    options = (window.kernel, window.strides, window.before, any(window.overhang), counts_padding)
    return lambda x: function(x, *options)


def lp_pool(step: Step) -> Kernel:
    window, power = geometry.window_of(step, step.get("kernel_shape")), step.real("p", 2)
    if max(window.dilations) > 1:
        raise opgauge.Decline("PyTorch's Lp pool has no dilation")
    function = _spatial_function("lp_pool{}d", window)
    pads = pad_list(window.before, [a + b for a, b in zip(window.after, window.overhang)])
    size = window.kernel if len(window.kernel) > 1 else window.kernel[0]

    def kernel(x: Tensor) -> Tensor:
        x = x.abs() if power % 2 else x  # it raises x itself to the power
        return function(functional.pad(x, pads) if any(pads) else x, power, size, window.strides)

    return kernel


def max_unpool(step: Step) -> Kernel:
    shape = geometry.unpooled_shape(step)
    # max_unpool2d counts within each plane, ONNX through the whole output.
    return lambda x, indices, *_: x.new_zeros(shape).put_(indices.long(), x)


BUILDERS: dict[str, Builder] = {
    "AveragePool": average_pool,
    "Conv": conv,
    "ConvTranspose": conv_transpose,
    "LpPool": lp_pool,
    "MaxPool": max_pool,
    "MaxUnpool": max_unpool,
}
