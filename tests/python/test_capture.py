"""opgauge.capture on real models, which models.py runs."""

import json

import opgauge
import pytest


@pytest.fixture(scope="module")
def folder(run_under_torch):
    return run_under_torch("models.py")


@pytest.fixture(scope="module")
def facts(folder):
    return json.loads((folder / "facts.json").read_text())


def ops_of(model):
    ops = ("+".join(node["op"] for node in case.get("nodes", [case])) for case in model["cases"])
    return {op.replace("ai.onnx.", "") for op in ops}


def test_the_models_results_and_gradients_keep_every_bit(facts):
    assert [name for name, model in facts.items() if not model["unchanged"]] == []


def test_each_case_means_what_the_model_computed(folder):
    results = opgauge.test(folder / "valued", engine="reference-cpu", filter="ai.*", no_guards=True)
    assert [(case.full_name, case.reason) for case in results if not case] == []
    judged_by_the_model = [case for case in results if case.reference == "golden"]
    assert len(judged_by_the_model) >= 0.9 * len(results) > 50


def test_the_torch_engine_passes_the_captured_cases(folder):
    results = opgauge.Results.load(folder / "torch.json")
    assert len(results) > 50
    assert [(case.full_name, case.reason) for case in results if not case] == []


def test_layouts_attributes_and_counts_are_the_models(facts):
    first = facts["convolutions"]["cases"][0]
    assert first["inputs"]["x"] == {
        "dtype": "float32",
        "shape": [2, 3, 21, 23],
        "strides": [1449, 1, 69, 3],
    }
    assert first["outputs"]["y"]["strides"] == [968, 1, 88, 8]
    assert (first["attrs"]["pads"], first["provenance"]["calls"]) == ([1, 0, 1, 0], 2)
    assert "    2  ai.onnx.Conv.float32-2x3x21x23-8x3x3x3" in facts["convolutions"]["text"]
    keys = facts["others"]["cases"][0]["inputs"]["x"]
    assert 100 <= keys["min"] < keys["min"] + keys["count"] - 1 <= keys["max"] < 120


def test_every_kernel_is_a_case_or_is_listed(facts):
    pools = {"MaxPool", "AveragePool"}
    for name in ("convolutions", "convolutions-inference"):
        assert ops_of(facts[name]) == {
            "Conv",
            "BatchNormalization",
            "Relu",
            *pools,
            "Transpose",
            "MatMul+Add",
            "Softmax",
        }
        assert facts[name]["missed"] == {}
    assert {"Attention", "LayerNormalization"} <= ops_of(facts["transformer"])
    assert {"MatMul+Add+Relu", "Softmax", "LayerNormalization"} <= ops_of(
        facts["transformer-fused"]
    )
    assert {"Unique", "Expand", "RMSNormalization", "Abs", "Mul"} <= ops_of(facts["others"])
    assert {"aten.tanh.default", "aten.add.Tensor"} <= ops_of(facts["others"])
    assert "aten.native_layer_norm_backward.default" in ops_of(facts["training"])
    assert [model["missed"] for model in facts.values() if model["missed"]] == []
