"""Windows, attention and rotation in the terms that NumPy and PyTorch share."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

import opgauge
from opgauge.engines._nodes import Step


@dataclass(frozen=True)
class Window:
    """One entry for each spatial axis, with auto_pad and ceil_mode resolved."""

    kernel: Sequence[int]
    strides: Sequence[int]
    dilations: Sequence[int]
    before: Sequence[int]
    after: Sequence[int]
    overhang: Sequence[int]  # how far ceil_mode's last window passes the padding
    output: Sequence[int]


def window_of(step: Step, kernel: Sequence[int]) -> Window:
    rank = len(kernel)
    strides = list(step.get("strides", [1] * rank))
    dilations = list(step.get("dilations", [1] * rank))
    pads = list(step.get("pads", [0] * 2 * rank))
    mode = step.get("auto_pad", "NOTSET")
    overhang, output = [], []
    for axis, (extent, stride) in enumerate(zip(step[0].shape[2:], strides)):
        reach = (kernel[axis] - 1) * dilations[axis] + 1
        if mode.startswith("SAME"):
            total = max(0, (extent - 1) // stride * stride + reach - extent)
            pads[axis] = total // 2 if mode == "SAME_UPPER" else total - total // 2
            pads[rank + axis] = total - pads[axis]
        slack = pads[axis] + extent + pads[rank + axis] - reach
        last = slack // stride
        if step.get("ceil_mode", 0):
            last = -(-slack // stride)
            last -= last * stride >= pads[axis] + extent
        overhang.append(max(0, last * stride - slack))
        output.append(last + 1)
    return Window(list(kernel), strides, dilations, pads[:rank], pads[rank:], overhang, output)


def transposed_window(step: Step) -> Window:
    """`before` and `after` are cut from what the taps reach; a negative `after` adds to it."""
    extents, kernel = step[0].shape[2:], step[1].shape[2:]
    rank = len(kernel)
    strides = list(step.get("strides", [1] * rank))
    dilations = list(step.get("dilations", [1] * rank))
    pads = list(step.get("pads", [0] * 2 * rank))
    mode = step.get("auto_pad", "NOTSET")
    wanted = step.get("output_shape")
    if wanted is None and mode.startswith("SAME"):
        wanted = [extent * stride for extent, stride in zip(extents, strides)]
    before, after, output = pads[:rank], [], []
    for axis, extra in enumerate(step.get("output_padding", [0] * rank)):
        reach = (extents[axis] - 1) * strides[axis] + (kernel[axis] - 1) * dilations[axis] + 1
        if wanted is None:
            output.append(reach + extra - before[axis] - pads[rank + axis])
        else:
            output.append(wanted[axis - rank])
            total = max(0, reach + extra - output[axis])
            before[axis] = total // 2 if mode == "SAME_UPPER" else total - total // 2
        after.append(reach - before[axis] - output[axis])
    return Window(kernel, strides, dilations, before, after, [0] * rank, output)


def unpooled_shape(step: Step) -> tuple[int, ...]:
    batch, channels, *extents = step[0].shape
    kernel, rank = step.get("kernel_shape"), len(extents)
    strides, pads = step.get("strides", [1] * rank), step.get("pads", [0] * 2 * rank)
    plane = [
        (extent - 1) * strides[axis] + kernel[axis] - pads[axis] - pads[rank + axis]
        for axis, extent in enumerate(extents)
    ]
    shape = [batch, channels, *plane]
    if step.integers(2, shape) != shape:
        raise opgauge.Decline("ONNX leaves open where indices point in a larger output")
    return tuple(shape)


@dataclass(frozen=True)
class AttentionSizes:
    packed: bool  # q, k, v and y are [batch, sequence, heads * size]
    query_heads: int
    key_heads: int
    queries: int
    past: int
    keys: int  # the past ones included
    scale: float
    missing_mask_keys: int  # a short mask hides the keys that it does not reach


def attention_sizes(step: Step) -> AttentionSizes:
    q, k = step[0].shape, step[1].shape
    packed = len(q) == 3
    query_heads = step.get("q_num_heads") if packed else q[1]
    past = step[4].shape[2] if step.has(4) else 0
    keys = past + k[-2]
    mask_keys = step[3].shape[-1] if step.has(3) and step[3].shape else keys
    return AttentionSizes(
        packed=packed,
        query_heads=query_heads,
        key_heads=step.get("kv_num_heads") if packed else k[1],
        queries=q[-2],
        past=past,
        keys=keys,
        scale=step.get("scale", 1 / math.sqrt(max(1, q[-1] // query_heads if packed else q[-1]))),
        missing_mask_keys=0 if mask_keys == 1 and step.opset < 24 else keys - mask_keys,
    )


def visible_keys(step: Step, sizes: AttentionSizes) -> Any:
    """[queries, keys]: what the causal mask and the window leave. None if that is all."""
    left = step.get("left_window_size", -1)
    right = 0 if step.get("is_causal", 0) else step.get("right_window_size", -1)
    if left < 0 and right < 0:
        return None
    reach = sizes.queries + sizes.keys  # no window hides anything beyond this
    left, right = (reach if size < 0 else min(size, reach) for size in (left, right))
    visible = np.tri(sizes.queries, sizes.keys, sizes.past + right, dtype=bool)
    visible &= ~np.tri(sizes.queries, sizes.keys, sizes.past - left - 1, dtype=bool)
    return None if visible.all() else visible


@dataclass(frozen=True)
class Rotation:
    """Indices into `shape`, which is RotaryEmbedding's input with the heads apart."""

    shape: tuple[int, ...]
    first: Any  # of each pair
    second: Any
    unturned: Any
    angles: Any  # lines up [batch, sequence, angle] with the pairs


def rotation_of(step: Step) -> Rotation:
    shape = step[0].shape
    is_packed = len(shape) == 3
    if is_packed:
        shape = (*shape[:2], step.get("num_heads"), shape[2] // step.get("num_heads"))
    turned = step.get("rotary_embedding_dim", 0) or shape[3]
    pairs, whole = slice(turned // 2), slice(None)
    first, second = pairs, slice(turned // 2, turned)
    if step.get("interleaved", 0):
        first, second = slice(0, turned, 2), slice(1, turned, 2)
    angles = (whole, whole, None, pairs) if is_packed else (whole, None, whole, pairs)
    return Rotation(shape, (..., first), (..., second), (..., slice(turned, None)), angles)
