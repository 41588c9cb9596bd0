"""Inputs that a case marks constant."""

import json

import numpy as np
import onnx
import onnx.parser
import pytest
from contract.stating import BRIEFLY, case, expect, node, tensor, weights

SCALE = """
import time

@engine.reference("my.Scale", tensors=TENSORS)
def expected(x, w, how):
    return x * w

kept = {}

@engine.prepare("my.Scale", tensors=TENSORS)
def prepare(x, w, how):
    assert x.data is None and not x.constant
    assert w.constant == (w.data is not None) == (how != "unmarked")
    if how == "unmarked":
        return lambda x, w: x * kept.setdefault(how, w * 1)
    packed = w.data * 1
    if how == "stale":
        packed = kept.setdefault(how, packed)
    if how == "spoils":
        w.data[0] = -w.data[0]
    if how == "slow":
        time.sleep(0.05)
    if how == "keeps-a-view":
        packed = w.data
    if how == "remembers":
        return lambda x, w: kept.setdefault((how, float(packed[0])), x * packed)
    return lambda x, w: x * packed
"""


@pytest.mark.parametrize("tensors", ["numpy", "torch"])
def test_prepare_sees_weights_and_is_held_to_them(
    opgauge, python_engine, write_cases, request, tensors
):
    verdicts = {
        "honest": "passed",
        "slow": "passed",
        "keeps-a-view": "passed",
        "stale": "wrong: .*still uses the earlier values of 'w'",
        "spoils": "wrong: changed its input 'w' in prepare",
        "remembers": "wrong: .*remembers",
        "unmarked": "wrong: .*keeps 'w' .*\"constant\": true",
    }
    cases = [
        case(
            how, {"x": tensor(99), "w": tensor(99, constant=how != "unmarked")}, attrs={"how": how}
        )
        for how in verdicts
    ]
    strided = {"x": tensor(99), "w": weights(99, strides=[3])}
    cases.append(case("strided", strided, attrs={"how": "honest"}))
    flags = ["--engine", python_engine(SCALE.replace("TENSORS", repr(tensors)))]
    if tensors == "torch":
        flags += ["--python", request.getfixturevalue("torch_python")]
    run = opgauge("bench", write_cases("my.Scale", *cases), *flags, "--baseline", "none", *BRIEFLY)
    expect(run, verdicts)
    assert run.cases["slow"]["prepare_ms"] >= 50


def test_stale_weights_are_found_however_they_were_given(opgauge, python_engine, write_cases):
    engine = python_engine("""
        kept = {}

        @engine.prepare("ai.onnx.MatMul")
        def prepare(a, b):
            packed = kept.setdefault(b.shape, b.data.copy())
            return lambda a, b: a @ packed
    """)
    listed = weights(3, 2, dist="values", values=[1, 2, 3, 4, 5, 6])
    cases = write_cases(
        "ai.onnx.MatMul",
        case("random", {"a": tensor(4, 3), "b": weights(3, 5)}),
        case("listed", {"a": tensor(4, 3), "b": listed}),
        case("both", {"a": weights(4, 3), "b": weights(3, 7)}),
    )
    expect(opgauge("test", cases, "--engine", engine), otherwise="wrong: .*prepared again")


def test_unmarked_weights_draw_one_warning(opgauge, write_cases):
    def warnings(command, **mark):
        inputs = {"a": tensor(4, 8), "b": tensor(8, 8, **mark)}
        cases = write_cases("ai.onnx.MatMul", case("first", inputs), case("second", inputs))
        flags = ["--baseline", "numpy", *BRIEFLY] if command == "bench" else []
        run = opgauge(command, cases, "--engine", "reference-cpu", *flags)
        expect(run)
        return [line for line in run.results["warnings"] if '"constant"' in line]

    (warning,) = warnings("bench")
    assert warning.startswith("numpy got 'b' of ai.onnx.MatMul.first")
    assert warnings("bench", constant=True) == warnings("bench", constant=False) == []
    assert warnings("test") == []


def layers():
    x, w = tensor(2, 4, 6, 6), weights(5, 4, 3, 3)
    statistics = {
        "s": weights(5),
        "b": weights(5),
        "m": weights(5),
        "v": weights(5, min=0.5, max=2),
    }
    y = {"y": {}}
    normalize = node("BatchNormalization", "c s b m v", "y", epsilon=1e-3)
    conv, biased = node("Conv", "x w", "c"), node("Conv", "x w bias", "c", pads=[1, 1, 1, 1])
    linear = [node("Transpose", "w", "t"), node("MatMul", "x t", "y")]
    channels_last = {**x, "strides": [144, 1, 24, 4]}
    yield case("matmul", {"a": tensor(3, 40), "b": weights(40, 24)}, op="MatMul")
    yield case("vector", {"a": tensor(40), "b": weights(40, 24)}, op="MatMul")
    yield case("batched", {"a": tensor(2, 3, 40), "b": weights(2, 40, 24)}, op="MatMul")
    yield case("left", {"a": weights(3, 40), "b": tensor(40, 24)}, op="MatMul")
    yield case("turned", {"a": tensor(3, 40), "b": weights(40, 24, strides=[1, 40])}, op="MatMul")
    yield case("only-weights", {"x": weights(7)}, op="Abs")
    yield case("conv", {"x": x, "w": w, "bias": weights(5)}, op="Conv")
    yield case("channels-last", {"x": channels_last, "w": w}, op="Conv")
    yield case("folded", {"x": x, "w": w, **statistics}, y, nodes=[conv, normalize])
    with_bias = {"x": x, "w": w, "bias": weights(5), **statistics}
    yield case("folded-bias", with_bias, y, nodes=[biased, normalize])
    yield case("unfolded", {"x": x, "w": w, **statistics}, {"c": {}, **y}, nodes=[conv, normalize])
    yield case("linear", {"x": tensor(3, 40), "w": weights(24, 40)}, y, nodes=linear)


def test_frameworks_take_weights(opgauge, write_cases, framework):
    cases = write_cases("ai.onnx.MatMul", *layers())
    expect(opgauge("bench", cases, *framework, "--baseline", "none", *BRIEFLY))


def test_import_marks_weights(opgauge):
    model = onnx.parser.parse_model("""
        <ir_version: 9, opset_import: ["": 17]>
        g (float[4, 8] x, float[6, 5] keys) => (float[4, 5] y) {
            turned = Transpose(w)
            product = MatMul(x, turned)
            biased = Add(product, bias)
            y = MatMul(biased, keys)
        }""")
    for name, shape in {"w": (6, 8), "bias": (6,)}.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.ones(shape, "f4"), name))
    onnx.save(model, opgauge.folder / "model.onnx")
    assert opgauge("import", "onnx", "model.onnx", "--output", "out").code == 0
    marks = {
        tuple(one["shape"]): one.get("constant")
        for file in (opgauge.folder / "out").rglob("*.json")
        for entry in json.loads(file.read_text())["cases"]
        for one in entry["inputs"].values()
    }
    assert marks == {(4, 8): None, (4, 6): None, (8, 6): True, (6,): True, (6, 5): False}
    expect(opgauge("test", "out", "--engine", "onnxruntime"))


def test_capture_marks_weights(run_with_torch):
    printed = run_with_torch("""
        import json, torch
        from torch import nn

        model = nn.Sequential(nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.Flatten(), nn.Linear(36, 5))
        x = torch.randn(2, 3, 5, 5)
        with torch.inference_mode(), opgauge.capture() as captured:
            y = model.eval()(x)
            y @ y.T
        print(json.dumps(captured.cases))
    """)
    marks = [[one.get("constant") for one in c["inputs"].values()] for c in json.loads(printed)]
    conv, normalization, linear, product = marks
    assert conv == linear == [None, True, True]
    assert normalization == [None, True, True, True, True]
    assert product == [None, False]
