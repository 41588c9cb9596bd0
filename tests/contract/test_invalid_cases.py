"""Each mistake with weights, aliases, dims and derived inputs names its place and its cause."""

import re

from contract.stating import case, expect, node, tensor, weights

X = tensor(4, 6)


def aliasing(output, x=X, **keys):
    return {"inputs": {"x": x}, "outputs": {"y": output}, **keys}


def with_dims(dims, *shape):
    return {"dims": dims, "inputs": {"x": tensor(*shape)}}


def deriving(*nodes):
    return {"inputs": {"x": X}, "derive": {"inputs": {"raw": X}, "nodes": nodes}}


ALIAS = "outputs.y.alias"
MISTAKES = {
    "misspelt-alias": (
        {"op": "my.Op", "inputs": {"cache": X}, "outputs": {"y": {"alias": "cahce"}}},
        ALIAS,
        "no input 'cahce'; did you mean 'cache'",
    ),
    "other-shape": (aliasing({"alias": "x"}, op="Transpose"), ALIAS, r"shape is \[6, 4\]"),
    "declared-shape": (aliasing({"alias": "x", "shape": [24]}, op="my.Op"), ALIAS, "shape is"),
    "other-dtype": (
        aliasing({"alias": "x", "dtype": "int32"}, op="my.Op"),
        ALIAS,
        "dtype is int32",
    ),
    "other-strides": (aliasing({"alias": "x", "strides": [1, 4]}), ALIAS, "strides"),
    "constant-alias": (aliasing({"alias": "x"}, weights(4, 6)), ALIAS, "is constant"),
    "broadcast-alias": (aliasing({"alias": "x"}, {**X, "strides": [0, 1]}), ALIAS, "own address"),
    "two-aliases": (
        {"op": "my.Op", "inputs": {"x": X}, "outputs": {"z": {"alias": "x"}, "y": {"alias": "x"}}},
        ALIAS,
        "another output updates 'x'",
    ),
    "unbound": (with_dims({"M": 4}, "M", "K"), "inputs.x.shape[1]", "'K' is unbound"),
    "no-dims": ({"inputs": {"x": tensor("M")}}, "inputs.x.shape[0]", "'M' is unbound"),
    "no-value": (with_dims({"M": {"multipleOf": 4}}, "M"), "dims.M", "unbound"),
    "circle": (with_dims({"M": "K", "K": "M"}, "M"), "dims.M", "leads back to itself"),
    "no-multiple": (with_dims({"M": {"value": 6, "multipleOf": 4}}, "M"), "dims.M", "no multiple"),
    "above-max": (with_dims({"M": {"value": 6, "max": 4}}, "M"), "dims.M", "above its 'max'"),
    "fraction": (with_dims({"M": 6}, "M / 4"), "inputs.x.shape[0]", "not a whole number"),
    "negative": (with_dims({"M": 6}, "M - 7"), "inputs.x.shape", "negative"),
    "against-the-op": (
        {**with_dims({"M": 6}, "M"), "outputs": {"y": {"shape": ["M + 1"]}}},
        "outputs.y",
        "shape",
    ),
    "empty-domain": ({"inputs": {"x": tensor(4, domain=[2, 1])}}, "inputs.x.domain", "is empty"),
    "no-integer": (
        {"inputs": {"x": tensor(4, dtype="int8", domain=[0.2, 0.8])}},
        "inputs.x.domain",
        "no int8 value",
    ),
    "half-domain": ({"inputs": {"x": tensor(4, domain=[1])}}, "inputs.x.domain", "low, high"),
    "precision": ({"inputs": {"x": X}, "precision": "tf23"}, "precision", "did you mean 'tf32'"),
    "derive-reads": (deriving(node("Abs", "rwa", "x")), "derive.nodes[0].inputs[0]", "'raw'"),
    "derive-writes": (deriving(node("Abs", "raw", "z")), "derive.nodes[0].outputs[0]", "neither"),
    "derive-shape": (deriving(node("Transpose", "raw", "x")), "derive", r"\[6, 4\]"),
}


def test_each_is_invalid_with_place_and_cause(opgauge, write_cases):
    cases = [{"name": name, **keys} for name, (keys, _, _) in MISTAKES.items()]
    file = write_cases("ai.onnx.Abs", *cases, case("sound", {"x": X}))
    run = opgauge("test", file, "--engine", "reference-cpu")
    patterns = {
        name: rf"invalid: .*cases.json:1: cases\[{number}\]\.{re.escape(place)}.*{cause}"
        for number, (name, (_, place, cause)) in enumerate(MISTAKES.items())
    }
    expect(run, patterns)
    assert run.code == 1
