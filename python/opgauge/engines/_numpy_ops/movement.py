"""Ops that move, pad or make elements, with no arithmetic on them."""

from __future__ import annotations

import functools
import itertools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from opgauge.engines import _placement as placement
from opgauge.engines import _settings as settings
from opgauge.engines._nodes import Builder, Kernel, Step, as_tuple
from opgauge.engines._numpy_ops.common import copy_of, deliver, native_dtype


def transpose(step: Step) -> Kernel:
    order = placement.permutation(step)
    return copy_of(step, lambda x: x.transpose(order))


def expand(step: Step) -> Kernel:
    return copy_of(step, functools.partial(np.broadcast_to, shape=placement.expanded_shape(step)))


def slice_(step: Step) -> Kernel:
    index = (*map(placement.as_slice, placement.sliced_ranges(step)), ...)
    return copy_of(step, lambda x: x[index])


def _reshaping(shape_of: Callable[[Step], placement.Shape]) -> Builder:
    def build(step: Step) -> Kernel:
        shape = shape_of(step)
        return copy_of(step, lambda x: x.reshape(shape))

    return build


def move_blocks(step: Step) -> Kernel:
    parts, order, shape = placement.block_moves(step)
    return lambda x: x.reshape(parts).transpose(order).copy().reshape(shape)


def tile(step: Step) -> Kernel:
    repeats = placement.repeats(step)
    return lambda x, _: np.tile(x, repeats)


def dropout(step: Step) -> Kernel:
    settings.require_inference(step)
    copy = copy_of(step, lambda x: x)
    if len(step.requested) == 1:
        return copy
    dtype = step[0].dtype if step.opset < 10 else "bool"
    return lambda x, *_: (copy(x), np.ones(x.shape, dtype))


def concat(step: Step) -> Kernel:
    axis = placement.joined_axis(step)
    return lambda *parts, out=None: np.concatenate(parts, axis, out)


def split(step: Step) -> Kernel:
    copies = [copy_of(step, operator.itemgetter(part)) for part in placement.split_parts(step)]
    if not step.is_final:
        return lambda x, *_: tuple(copy(x) for copy in copies)
    return lambda x, *_, out=None: tuple(
        copy(x, out=buffer) for copy, buffer in itertools.zip_longest(copies, as_tuple(out))
    )


def pad(step: Step) -> Kernel:
    padding = placement.padding_of(step)
    crop, amounts = padding.crop, padding.amounts
    if not any(map(any, amounts)):
        return copy_of(step, lambda x: x[crop])
    if padding.mode != "constant":
        mode: Any = padding.mode
        return lambda x, *_: np.pad(x[crop], amounts, mode)
    fixed = step.real("value", 0)
    return lambda x, _=None, filler=None, *unused: np.pad(
        x[crop], amounts, constant_values=fixed if filler is None else filler.reshape(())
    )


def triangle(step: Step) -> Kernel:
    (rows, columns), diagonal = step[0].shape[-2:], placement.diagonal(step)
    if step.get("upper", 1):
        kept = ~np.tri(rows, columns, diagonal - 1, dtype=bool)
    else:
        kept = np.tri(rows, columns, diagonal, dtype=bool)
    zero = np.zeros((), step[0].dtype)
    return lambda x, *_: np.where(kept, x, zero)


def fixed(step: Step) -> Kernel:
    value = placement.fixed_value(step)
    return lambda *_: value.copy()


def constant_of_shape(step: Step) -> Kernel:
    shape, value = step.integers(0), placement.filling(step)
    return lambda *_, out=None: (
        np.full(shape, value) if out is None else deliver(value, value.dtype, out)
    )


def eye(step: Step) -> Kernel:
    rows, columns = step[0].shape
    dtype, diagonal = (
        native_dtype(settings.named_dtype(step, "dtype", step[0].dtype)),
        step.get("k", 0),
    )
    return lambda _: np.eye(rows, columns, diagonal, dtype)


def range_(step: Step) -> Kernel:
    arguments, dtype = placement.range_arguments(step), step[0].dtype
    # In a narrower type, np.arange's step would be the rounded difference of its first values.
    working = "float64" if settings.is_floating(dtype) else "int64"
    return lambda *_: np.arange(*arguments, dtype=working).astype(dtype, copy=False)


def one_hot(step: Step) -> Kernel:
    places = placement.hot_places(step, np.arange)
    return lambda indices, _, values: np.where(
        places(indices.astype("int64", copy=False)), values[1], values[0]
    )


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
