"""Where ONNX's shape and indexing ops put elements, in terms that NumPy and PyTorch share."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

import opgauge
from opgauge.engines._nodes import Step

Shape = tuple[int, ...]
Arange = Callable[[int], Any]  # the framework's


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


def along(axis: int, part: slice) -> tuple[slice, ...]:
    return (*[slice(None)] * axis, part)


def _reshaped(step: Step) -> Shape:
    x, shape = step[0].shape, step.listed("shape", 1)
    if not step.get("allowzero", 0):
        shape[: len(x)] = [new or old for new, old in zip(shape, x)]
    if -1 in shape:
        shape[shape.index(-1)] = math.prod(x) // max(-math.prod(shape), 1)
    return tuple(shape)


def _flattened(step: Step) -> Shape:
    x, axis = step[0].shape, step.get("axis", 1)
    return math.prod(x[:axis]), math.prod(x[axis:])


def _squeezed(step: Step) -> Shape:
    x = step[0].shape
    axes = {axis % len(x) for axis in step.listed("axes", 1)}
    return tuple(n for axis, n in enumerate(x) if (axis not in axes if axes else n != 1))


def _unsqueezed(step: Step) -> Shape:
    shape, axes = list(step[0].shape), step.listed("axes", 1)
    for axis in sorted(axis % (len(shape) + len(axes)) for axis in axes):
        shape.insert(axis, 1)
    return tuple(shape)


# The ops that keep the order of the elements, and the shape that each gives them.
RESHAPING: dict[str, Callable[[Step], Shape]] = {
    "Flatten": _flattened,
    "Identity": lambda step: step[0].shape,
    "Reshape": _reshaped,
    "Squeeze": _squeezed,
    "Unsqueeze": _unsqueezed,
}


def block_moves(step: Step) -> tuple[Shape, Shape, Shape]:
    """DepthToSpace or SpaceToDepth as a shape, a permutation of it and the shape after that."""
    batch, channels, height, width = step[0].shape
    side = step.get("blocksize")
    if step.op == "ai.onnx.SpaceToDepth":
        height, width = height // side, width // side
        parts = (batch, channels, height, side, width, side)
        return parts, (0, 3, 5, 1, 2, 4), (batch, channels * side**2, height, width)
    channels //= side**2
    shape = (batch, channels, height * side, width * side)
    if step.get("mode") == "CRD":
        return (batch, channels, side, side, height, width), (0, 1, 4, 2, 5, 3), shape
    return (batch, side, side, channels, height, width), (0, 3, 4, 1, 5, 2), shape


def repeats(step: Step) -> list[int]:
    if step.opset < 6:
        raise opgauge.Decline("Tile is not mapped before opset 6")
    return step.integers(1)


def joined_axis(step: Step) -> int:
    return step.axis(1)  # only the first opsets have a default


def split_parts(step: Step) -> list[tuple[slice, ...]]:
    axis = step.axis(0)
    extent, count = step[0].shape[axis], len(step.requested)
    lengths = step.listed("split", 1) or [-(-extent // count)] * count
    ends = itertools.accumulate(lengths)
    return [along(axis, slice(end - length, end)) for end, length in zip(ends, lengths)]


@dataclass(frozen=True)
class Padding:
    """Negative pads as a crop, which comes first, and the others for each axis."""

    crop: Any
    amounts: Sequence[tuple[int, int]]
    mode: str


def padding_of(step: Step) -> Padding:
    x = step[0].shape
    if step.op == "ai.onnx.CenterCropPad":
        axes = step.get("axes", range(len(x)))
        growths = [wanted - x[axis] for axis, wanted in zip(axes, step.integers(1))]
        pads = [int(growth / 2) for growth in growths]
        pads += [growth - before for growth, before in zip(growths, pads)]
    else:
        axes = step.integers(3, range(len(x)))
        pads = step.listed("paddings" if step.opset < 2 else "pads", 1)
    crop, amounts = [slice(None)] * len(x), [(0, 0)] * len(x)
    for axis, before, after in zip(axes, pads, pads[len(axes) :]):
        kept = range(max(-before, 0), x[axis] + min(after, 0))
        added = x[axis] + before + after - len(kept)
        leading = min(max(before, 0), added)
        crop[axis], amounts[axis] = as_slice(kept), (leading, added - leading)
    return Padding((*crop, ...), amounts, step.get("mode", "constant"))


def diagonal(step: Step) -> int:
    """Trilu's, kept so near the matrix that no framework's arithmetic on it overflows."""
    rows, columns = step[0].shape[-2:]
    return max(-rows, min(step.integers(1, [0])[0], columns))


def fixed_value(step: Step) -> Any:
    """What Constant, Shape or Size gives, as a NumPy array."""
    if step.op == "ai.onnx.Shape":
        return np.array(step[0].shape[step.get("start", 0) : step.get("end")], "int64")
    if step.op == "ai.onnx.Size":
        return np.array(math.prod(step[0].shape), "int64")
    ((name, value),) = step.attributes.items()
    if "string" in name:
        raise opgauge.Decline("strings are not mapped")
    if isinstance(value, (np.ndarray, np.generic)):
        return np.asarray(value)
    is_real = "float" in name or np.asarray(value).dtype.kind == "f"
    return np.array(value, "float32" if is_real and "int" not in name else "int64")


def filling(step: Step) -> Any:
    return np.reshape(step.get("value", np.float32(0)), ())


def range_arguments(step: Step) -> tuple[Any, Any, Any]:
    """With a limit from which `arange` gets ONNX's count, however it rounds."""
    start, limit, delta = (step.numbers(slot)[0] for slot in range(3))
    if isinstance(delta, int):
        return start, limit if range(start, limit, delta) else start, delta
    steps = (limit - start) / delta
    count = math.ceil(steps if step[0].dtype == "float64" else np.float32(steps))
    return start, start + max(count - 0.5, 0) * delta, delta


def hot_places(step: Step, arange: Arange) -> Callable[[Any], Any]:
    """From OneHot's indices, as int64, to where its output is on."""
    depth, shape = step.integers(1)[0], list(step[0].shape)
    axis = step.get("axis", -1) % (len(shape) + 1)
    classes = arange(depth).reshape(depth, *[1] * (len(shape) - axis))
    shape.insert(axis, 1)

    def places(indices: Any) -> Any:
        if step.opset >= 11:
            indices = indices + depth * (indices < 0)
        return indices.reshape(shape) == classes

    return places


def grids(shape: Sequence[int], arange: Arange) -> list[Any]:
    """For each axis its indices, which broadcast to the shape."""
    return [arange(n).reshape(n, *[1] * (len(shape) - 1 - axis)) for axis, n in enumerate(shape)]


def tuple_index(step: Step, arange: Arange) -> Callable[[Any], tuple[Any, ...]]:
    """From GatherND's or ScatterND's indices to an index of the data."""
    *outer, width = step[1].shape
    if width == 0:
        raise opgauge.Decline("indices with no coordinates are not mapped")
    batch = grids(outer, arange)[: step.get("batch_dims", 0)]
    return lambda indices: (*batch, *(indices[..., column] for column in range(width)))


def reversed_index(step: Step, arange: Arange) -> Callable[[Any], tuple[Any, ...]]:
    """From ReverseSequence's lengths to an index of its input."""
    time_axis = step.get("time_axis", 0)
    both = grids(step[0].shape[:2], arange)
    times, batch = both[time_axis], both[1 - time_axis]

    def index(lengths: Any) -> tuple[Any, ...]:
        lengths = lengths.reshape(batch.shape)
        sources = times + (times < lengths) * (lengths - 1 - 2 * times)
        return (batch, sources) if time_axis else (sources, batch)

    return index


def cache_writer(step: Step, arange: Arange) -> Callable[[Any, Any, Any], None]:
    """TensorScatter, in place: it takes the cache, the update and the first places or None."""
    axis = step.axis(-2)
    room, steps = step[0].shape[axis], step[1].shape[axis]
    batch, offsets = grids((step[0].shape[0], steps), arange)
    leading, wraps = along(axis, slice(steps)), step.get("mode") == "circular"

    def write(cache: Any, update: Any, starts: Any) -> None:
        if starts is None:
            cache[leading] = update
            return
        places = starts[:, None] + offsets
        cache.swapaxes(1, axis)[batch, places % room if wraps else places] = update.swapaxes(
            1, axis
        )

    return write
