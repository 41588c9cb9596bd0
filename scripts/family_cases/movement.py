"""Edge cases of the ops that make, reshape, join, pad, gather and scatter."""

from __future__ import annotations

from family_cases.notation import LONG, Cases, Json, case, of, stored

WIDTHS = ["float32", "float16", "int64", "uint8"]
INDICES = {"dtype": "int64"}
# The input's shape, and a set of attributes for each case.
REARRANGING: dict[str, tuple[list[int], list[Json]]] = {
    "Identity": ([3, 5, 7], [{}]),
    "Reshape": ([3, 4, 10], [{"shape": [12, 10]}, {"shape": [0, -1, 5]}]),
    "Flatten": ([3, 5, 7], [{}, {"axis": 0}, {"axis": -1}, {"axis": 3}]),
    "Squeeze": ([1, 5, 1, 7], [{}, {"axes": [-2]}]),
    "Unsqueeze": ([5, 7], [{"axes": [1]}, {"axes": [-1, 0]}]),
    "Tile": ([3, 5], [{"repeats": [2, 3]}, {"repeats": [1, 1]}, {"repeats": [0, 2]}]),
    "DepthToSpace": ([2, 12, 3, 5], [{"blocksize": 2}, {"blocksize": 2, "mode": "CRD"}]),
    "SpaceToDepth": ([2, 3, 6, 12], [{"blocksize": 2}, {"blocksize": 3}]),
    "Split": ([6, 11], [{"split": [1, 3, 2]}, {"axis": -1, "num_outputs": 3}]),
    "Trilu": ([2, 5, 7], [{}, {"k": 2}, {"upper": 0, "k": -1}, {"upper": 0, "k": 9}]),
    "CenterCropPad": ([6, 5], [{"shape": [3, 8]}, {"shape": [4], "axes": [-1]}]),
    "Pad": (
        [4, 5],
        [
            {"pads": [1, 0, 2, 3]},
            {"pads": [2, -1], "axes": [-1], "constant_value": 7},
            *({"pads": [3, 1, 2, 4], "mode": mode} for mode in ("reflect", "edge", "wrap")),
        ],
    ),
    "Shape": ([3, 5, 7], [{}, {"start": 1}, {"start": -9, "end": -1}]),
    "Size": ([3, 5, 7], [{}]),
    "EyeLike": ([4, 6], [{}, {"k": -1}, {"k": 2}]),
}


def rearranging() -> Cases:
    for op, (shape, forms) in REARRANGING.items():
        yield op, case("dtypes", {"x": of(*shape)}, WIDTHS) | {"attrs": forms[0]}
        for number, attributes in enumerate(forms[1:], 2):
            yield op, case(f"form-{number}", {"x": of(*shape)}) | {"attrs": attributes}
        backward = [1]
        for extent in shape[:-1]:
            backward.append(backward[-1] * extent)
        yield op, case("column-major", {"x": of(*shape, strides=backward)}) | {"attrs": forms[0]}
    yield "Reshape", case("empty", {"x": of(0, 3)}, shape=[3, 0], allowzero=1)
    yield "Dropout", case("inference", {"x": of(7, 33)}, outputs=["output", "mask"], ratio=0.5)
    yield "Dropout", case("dtypes", {"x": of(7, 33)}, ["float32", "float16"])
    parts = {"a": of(3, 2, 5), "b": of(3, 7, 5), "c": of(3, 1, 5)}
    yield "Concat", case("dtypes", parts, WIDTHS, axis=1)
    yield "Concat", case("ends", {"a": of(3, 5), "b": of(3, 5)}, sweep={"axis": [0, -1]})
    yield "Concat", case("empty-part", {"a": of(3, 0), "b": of(3, 5)}, axis=1)
    sequences = {"x": of(5, 5, 3), "lengths": of(5, **INDICES)}
    yield "ReverseSequence", case("time-first", sequences, WIDTHS)
    yield "ReverseSequence", case("batch-first", sequences, time_axis=1, batch_axis=0)


def creation() -> Cases:
    tensor = {"dtype": "float16", "shape": [2, 2], "values": [1, -2, 0.5, 4]}
    yield "Constant", case("tensor", {}, value=tensor)
    yield "Constant", case("integers", {}, value_ints=[3, -1])
    for dtype in ("float32", "int64", "bool"):
        value = {"dtype": dtype, "shape": [1], "values": [1]}
        yield "ConstantOfShape", case(dtype, {"input": stored([3, 7], "int64")}, value=value)
    yield "ConstantOfShape", case("zeros", {"input": stored([1025], "int64")})
    for name, ends in {"up": (1, 30, 4), "down": (10, -3, -3), "empty": (5, 5, 1)}.items():
        settings = dict(zip(("start", "limit", "delta"), map(stored, ends)))
        yield "Range", case(name, settings, ["float32", "int32", "int64"])
    yield "Range", case("fractions", {"start": stored(0), "limit": stored(9), "delta": stored(0.4)})
    hot = {"depth": stored(6, "int64"), "values": stored([-1, 3])}
    yield "OneHot", case("axes", {"indices": of(3, 5, **INDICES)} | hot, sweep={"axis": [0, -1]})
    yield "OneHot", case("outside", {"indices": stored([-1, 6, -7, 2], "int64")} | hot)


def gathers() -> Cases:
    table = {"data": of(9, 5, 7)}
    yield "Gather", case("dtypes", table | {"indices": of(2, 6, **INDICES)}, WIDTHS)
    yield (
        "Gather",
        case("axes", table | {"indices": of(11, dtype="int32")}, sweep={"axis": [1, -1]}),
    )
    yield "Gather", case("negative", table | {"indices": stored([-1, 0, -9, 8], "int64")})
    yield "Gather", case("scalar", table | {"indices": of(**INDICES)}, axis=1)
    yield "Gather", case("long", {"data": of(LONG, 2), "indices": stored([LONG - 1, 7], "int64")})
    elements = table | {"indices": of(4, 5, 3, **INDICES)}
    yield "GatherElements", case("dtypes", elements, WIDTHS)
    yield "GatherElements", case("axes", elements, sweep={"axis": [1, -1]})
    negative = {"data": of(2, 3), "indices": stored([-1, 0, -3, 2], "int64", [2, 2])}
    yield "GatherElements", case("negative", negative, axis=1)
    yield "GatherND", case("dtypes", table | {"indices": of(6, 2, **INDICES)}, WIDTHS)
    yield "GatherND", case("batches", table | {"indices": of(9, 4, 1, **INDICES)}, batch_dims=1)
    kept = {"condition": stored([0, 1, 1, 0, 1], "bool")}
    yield "Compress", case("axes", table | kept, sweep={"axis": [None, 1, -1]})
    yield "NonZero", case("dtypes", {"x": stored([0, 2, 0, 0, 1, 3], shape=[2, 3])}, WIDTHS)
    yield "NonZero", case("mask", {"x": of(7, 5, 3)}, "bool")


def scatters() -> Cases:
    reductions = {"reduction": ["add", "mul", "max", "min"]}
    distinct = stored([4, 0, -1, 1, 2, 3], "int64", [2, 3])
    elements = {"data": of(2, 7), "indices": distinct, "updates": of(2, 3)}
    yield "Scatter", case("elements", elements, opset=10, axis=1)
    yield "ScatterElements", case("dtypes", elements, WIDTHS, axis=1)
    colliding = {"data": of(5, 7), "indices": of(12, 7, **INDICES), "updates": of(12, 7)}
    yield "ScatterElements", case("colliding", colliding, ["float32", "int32"], sweep=reductions)
    rows = {"data": of(9, 5, 7), "updates": of(3, 7)}
    rows["indices"] = stored([8, 0, 2, -1, 2, 3], "int64", [3, 2])
    yield "ScatterND", case("dtypes", rows, WIDTHS)
    colliding = {"data": of(5, 7), "indices": of(12, 1, **INDICES), "updates": of(12, 7)}
    yield "ScatterND", case("colliding", colliding, ["float32", "int32"], sweep=reductions)
    cache = {"past_cache": of(3, 2, 9, 4), "update": of(3, 2, 2, 4)}
    placed = cache | {"write_indices": of(3, **INDICES)}
    yield "TensorScatter", case("prefill", cache, WIDTHS, opset=24)
    yield "TensorScatter", case("decode", placed, opset=24, sweep={"mode": ["linear", "circular"]})


def cases() -> Cases:
    for family in (rearranging, creation, gathers, scatters):
        yield from family()
