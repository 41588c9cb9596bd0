"""Ops that move, pad or make elements, with no arithmetic on them."""

from __future__ import annotations

import itertools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from opgauge.engines import _placement as placement
from opgauge.engines import _settings as settings
from opgauge.engines._nodes import Builder, Kernel, Step, as_tuple
from opgauge.engines._torch_ops.common import (
    Tensor,
    copy_of,
    current_device,
    dtype_of,
    pad_list,
    tensor_of,
)


def transpose(step: Step) -> Kernel:
    order = placement.permutation(step)
    return copy_of(step, lambda x: x.permute(order))


def expand(step: Step) -> Kernel:
    shape = placement.expanded_shape(step)
    return copy_of(step, lambda x: x.expand(shape))


def slice_(step: Step) -> Kernel:
    ranges = placement.sliced_ranges(step)
    # PyTorch has no negative steps: take the elements forward, then flip them.
    backward = [axis for axis, kept in enumerate(ranges) if kept.step < 0]
    index = tuple(placement.as_slice(kept[::-1] if kept.step < 0 else kept) for kept in ranges)
    if backward:
        return lambda x, *_: x[index].flip(backward)
    return copy_of(step, lambda x: x[index])


def _reshaping(shape_of: Callable[[Step], placement.Shape]) -> Builder:
    def build(step: Step) -> Kernel:
        shape = shape_of(step)
        return copy_of(step, lambda x: x.reshape(shape))

    return build


def move_blocks(step: Step) -> Kernel:
    if step.get("mode") == "CRD":  # the only order that PyTorch has a function for
        side = step.get("blocksize")
        return lambda x: torch.pixel_shuffle(x, side)
    parts, order, shape = placement.block_moves(step)
    return lambda x: (
        x.reshape(parts).permute(order).clone(memory_format=torch.contiguous_format).view(shape)
    )


def tile(step: Step) -> Kernel:
    repeats = placement.repeats(step)
    return lambda x, _: x.repeat(repeats)


def dropout(step: Step) -> Kernel:
    settings.require_inference(step)
    copy = copy_of(step, lambda x: x)
    if len(step.requested) == 1:
        return copy
    dtype = dtype_of(step[0].dtype if step.opset < 10 else "bool")
    return lambda x, *_: (copy(x), x.new_ones(x.shape, dtype=dtype))


def concat(step: Step) -> Kernel:
    axis = placement.joined_axis(step)
    return lambda *parts, out=None: torch.cat(parts, axis, out=out)


def split(step: Step) -> Kernel:
    copies = [copy_of(step, operator.itemgetter(part)) for part in placement.split_parts(step)]
    if not step.is_final:
        return lambda x, *_: tuple(copy(x) for copy in copies)
    return lambda x, *_, out=None: tuple(
        copy(x, out=buffer) for copy, buffer in itertools.zip_longest(copies, as_tuple(out))
    )


def _repeating_pad(step: Step, padding: placement.Padding) -> Kernel:
    crop, amounts = padding.crop, padding.amounts
    extents = [len(range(extent)[part]) for extent, part in zip(step[0].shape, crop)]
    padded = [axis for axis, pair in enumerate(amounts) if any(pair)]
    first = padded[0]
    # functional.pad takes three axes at most, behind two others, and repeats an element once.
    fits = padding.mode == "edge" or all(max(amounts[axis]) < extents[axis] for axis in padded)
    if fits and len(extents) - first <= 3 and all(extents) and step[0].dtype != "bool":
        mode = {"edge": "replicate", "reflect": "reflect", "wrap": "circular"}[padding.mode]
        pads = pad_list(*zip(*amounts[first:]))
        planes = (1, -1, *extents[first:])
        shape = [extent + sum(pair) for extent, pair in zip(extents, amounts)]
        return lambda x, *_: functional.pad(x[crop].reshape(planes), pads, mode).reshape(shape)
    how: Any = padding.mode
    sources = {
        axis: torch.tensor(np.pad(np.arange(extents[axis]), amounts[axis], how)) for axis in padded
    }

    def kernel(x: Tensor, *_: Tensor) -> Tensor:
        y = x[crop]
        for axis, places in sources.items():
            y = y.index_select(axis, places)
        return y

    return kernel


def pad(step: Step) -> Kernel:
    padding = placement.padding_of(step)
    if not any(map(any, padding.amounts)):
        return copy_of(step, lambda x: x[padding.crop])
    if padding.mode != "constant":
        return _repeating_pad(step, padding)
    crop, pads, fixed = padding.crop, pad_list(*zip(*padding.amounts)), step.real("value", 0)
    filler = step.ahead([2], lambda value: fixed if value is None else value.item())
    # functional.pad would take a large integer through a double.
    return lambda x, _=None, given=None, *unused: torch.constant_pad_nd(
        x[crop], pads, filler(given)
    )


def triangle(step: Step) -> Kernel:
    function, diagonal = (
        torch.triu if step.get("upper", 1) else torch.tril,
        placement.diagonal(step),
    )
    return lambda x, *_, out=None: function(x, diagonal, out=out)


def fixed(step: Step) -> Kernel:
    value = tensor_of(placement.fixed_value(step))
    return lambda *_: value.clone()


def constant_of_shape(step: Step) -> Kernel:
    shape, like = step.integers(0), tensor_of(placement.filling(step))
    value = like.item()
    return lambda *_, out=None: like.new_full(shape, value) if out is None else out.fill_(value)


def eye(step: Step) -> Kernel:
    dtype, diagonal = dtype_of(settings.named_dtype(step, "dtype", step[0].dtype)), step.get("k", 0)

    def kernel(x: Tensor) -> Tensor:
        y = x.new_zeros(x.shape, dtype=dtype)
        y.diagonal(diagonal).fill_(1)
        return y

    return kernel


def range_(step: Step) -> Kernel:
    arguments, dtype, device = (
        placement.range_arguments(step),
        dtype_of(step[0].dtype),
        current_device(),
    )
    return lambda *_: torch.arange(*arguments, dtype=dtype, device=device)


def one_hot(step: Step) -> Kernel:
    # functional.one_hot refuses the indices that ONNX wraps round or ignores.
    places = placement.hot_places(step, torch.arange)
    return lambda indices, _, values: torch.where(places(indices.long()), values[1], values[0])


BUILDERS: dict[str, Builder] = {
    **{op: _reshaping(shape_of) for op, shape_of in placement.RESHAPING.items()},
    "CenterCropPad": pad,
    "Concat": concat,
    "Constant": fixed,
    "ConstantOfShape": constant_of_shape,
    "DepthToSpace": move_blocks,
    "Dropout": dropout,
    "Expand": expand,
    "EyeLike": eye,
    "OneHot": one_hot,
    "Pad": pad,
    "Range": range_,
    "Shape": fixed,
    "Size": fixed,
    "Slice": slice_,
    "SpaceToDepth": move_blocks,
    "Split": split,
    "Tile": tile,
    "Transpose": transpose,
    "Trilu": triangle,
}
