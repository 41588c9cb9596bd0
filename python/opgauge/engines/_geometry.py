"""ONNX's arguments in the terms that NumPy and PyTorch share."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

import opgauge
from opgauge.engines._nodes import Step


def permutation(step: Step) -> tuple[int, ...]:
    return tuple(step.get("perm", reversed(range(len(step[0].shape)))))


def expanded_shape(step: Step) -> tuple[int, ...]:
    return tuple(np.broadcast_shapes(step[0].shape, tuple(step.integers(1))))


def sliced_ranges(step: Step) -> list[range]:
    """The indices that Slice keeps along each axis."""
    kept = [range(extent) for extent in step[0].shape]
    starts = step.integers(1)
    axes = step.integers(3, range(len(starts)))
    for axis, start, end, stride in zip(
        axes, starts, step.integers(2), step.integers(4, [1] * len(starts))
    ):
        # Going backward, ONNX clamps a start before the first element to it; Python does not.
        kept[axis] = kept[axis][max(start, -len(kept[axis])) : end : stride]
    return kept


def as_slice(kept: range) -> slice:
    if len(kept) <= 1:
        return slice(kept.start, kept.start + 1) if kept else slice(0, 0)
    return slice(kept.start, kept.stop if kept.stop >= 0 else None, kept.step)


def trailing_axes(step: Step, default: int = -1) -> tuple[int, ...]:
    rank = len(step[0].shape)
    return tuple(range(step.get("axis", default) % rank, rank))


def inference_only(step: Step) -> None:
    if step.get("training_mode", 0):
        raise opgauge.Decline("training mode is not mapped")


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
