"""Forms of ONNX's ops that a NumPy or PyTorch function would answer wrongly if called as it is."""

import pytest


def tensor(shape, dtype="float32", **keys):
    return {"dtype": dtype, "shape": shape, **keys}


def stored(values, dtype="int64", shape=None):
    shape = [len(values)] if shape is None else shape
    return tensor(shape, dtype, data={"kind": "values", "values": values})


def case(op, inputs, attrs=None, **keys):
    return {"op": f"ai.onnx.{op}", "inputs": inputs, "attrs": attrs or {}, **keys}


def node(op, inputs, output, **attrs):
    return {"op": f"ai.onnx.{op}", "inputs": inputs.split(), "outputs": [output], "attrs": attrs}


def attention(queries=5, past=0, **attrs):
    inputs = {"q": tensor([1, 2, queries, 4]), "k": tensor([1, 2, 5, 4]), "v": tensor([1, 2, 5, 4])}
    if past:
        inputs |= {"past_key": tensor([1, 2, past, 4]), "past_value": tensor([1, 2, past, 4])}
    return case("Attention", inputs, attrs, opset=25)


CUBE = tensor([3, 3, 3])
BY_AXIS = {"axis": 1, "broadcast": 1}
TIES = stored([1, 3, 3, 0, 3, 3, 0, 3, 0, 3] * 4, "float32", [1, 40])
PER_CHANNEL = dict.fromkeys(["scale", "b", "inputMean", "inputVar"], tensor([3]))
SCATTERED = {
    "data": tensor([4, 3]),
    "indices": stored([-1, 0, 1], shape=[1, 3]),
    "updates": tensor([1, 3]),
}

ANSWERED = {
    **{
        f"{op}-by-axis": case(op, {"a": CUBE, "b": tensor([3])}, BY_AXIS, opset=6)
        for op in ("Add", "Mul", "Sub", "Greater")
    },
    "prelu-by-channel": case("PRelu", {"x": CUBE, "slope": tensor([3])}, opset=6),
    "prelu-by-column": case("PRelu", {"x": CUBE, "slope": tensor([3])}),
    "first-selu": case("Selu", {"x": CUBE}, opset=1),
    "clip-by-attributes": case("Clip", {"input": CUBE}, {"min": -0.25}, opset=6),
    "pad-by-attributes": case(
        "Pad", {"data": tensor([2, 3])}, {"pads": [1, -4, 0, 3], "value": 1.5}, opset=2
    ),
    "reflected-twice": case(
        "Pad", {"data": tensor([3]), "pads": stored([7, 4])}, {"mode": "reflect"}
    ),
    "divides-towards-zero": case("Div", {"a": stored([-7, 7, -6]), "b": stored([2, -2, 3])}),
    "negative-powers": case("Pow", {"x": stored([2, -1, 1, 3]), "y": stored([-1, -3, -2, 2])}),
    "threshold-between-values": case(
        "Shrink", {"input": stored([0.30005], "float16")}, {"lambd": 0.3}
    ),
    "mean-of-large-values": case("Mean", dict.fromkeys("ab", stored([60000], "float16"))),
    "no-axes": case("ReduceL1", {"data": CUBE}, {"noop_with_empty_axes": 1}),
    "largest-ties": case("TopK", {"x": TIES, "k": stored([3])}),
    "smallest-ties": case("TopK", {"x": TIES, "k": stored([14])}, {"largest": 0}),
    "gather-from-the-end": case("Gather", {"data": CUBE, "indices": stored([-1, 0], "int32")}),
    "scatter-in-place": case(
        "ScatterElements", SCATTERED, {"reduction": "add"}, outputs={"output": {"alias": "data"}}
    ),
    "rows-added-twice": case(
        "ScatterND",
        {"data": CUBE, "indices": stored([-1, 2], shape=[2, 1]), "updates": tensor([2, 3, 3])},
        {"reduction": "add"},
    ),
    "narrow-index-output": case("ArgMax", {"data": CUBE}, outputs={"reduced": {"dtype": "uint32"}}),
    "linear-layer": case(
        "Gemm",
        {"a": tensor([4, 8]), "b": tensor([6, 8], constant=True), "c": tensor([6], constant=True)},
        {"transB": 1},
    ),
    "training": case(
        "BatchNormalization",
        {"x": CUBE, **PER_CHANNEL},
        {"training_mode": 1},
        outputs={"y": {}, "running_mean": {}, "running_var": {}},
    ),
    "window-behind": attention(past=3, is_causal=1, left_window_size=2),
    "causal-window": attention(is_causal=1, left_window_size=1),
    "window-ahead": attention(right_window_size=1),
    "window-past-all-keys": attention(queries=9, left_window_size=1, right_window_size=0),
    "shape-arithmetic": {
        "nodes": [
            node("Relu", "x", "positive"),
            node("Shape", "positive", "leading", end=1),
            node("Constant", "", "rest", value_ints=[-1]),
            node("Concat", "leading rest", "shape", axis=0),
            node("Reshape", "positive shape", "rows"),
            node("Softmax", "rows", "y"),
        ],
        "inputs": {"x": CUBE},
        "outputs": {"y": {}},
    },
    "view-of-what-is-updated": {
        "nodes": [
            node("Identity", "x", "same"),
            node("Transpose", "same", "turned"),
            node("Sub", "x turned", "y"),
        ],
        "inputs": {"x": tensor([40, 40])},
        "outputs": {"y": {"alias": "x"}},
    },
}


LACKING = {
    "numpy": case("Gelu", {"x": CUBE}),
    "torch": case("LRN", {"x": CUBE}, {"size": 2, "alpha": 1}),
}


@pytest.mark.parametrize("framework", LACKING)
def test_each_form_is_answered_as_in_onnx_or_declined(request, opgauge, write_cases, framework):
    flags = ["--python", request.getfixturevalue("torch_python")] if framework == "torch" else []
    forms = ANSWERED | {f"not-in-{name}": form for name, form in LACKING.items()}
    path = write_cases("ai.onnx.Abs", *({"name": name, **form} for name, form in forms.items()))
    cases = opgauge("test", path, "--engine", framework, *flags).results["cases"]
    expected = dict.fromkeys(forms, "passed") | {f"not-in-{framework}": "declined"}
    reasons = [f"{one['name']}: {one['reason']}" for one in cases if one["status"] != "passed"]
    assert {one["name"]: one["status"] for one in cases} == expected, "\n".join(reasons)
