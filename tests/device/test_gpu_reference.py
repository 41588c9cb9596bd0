"""The GPU reference as the engine under test, on ONNX's own tests and on our cases."""

import shutil
from pathlib import Path

import onnx
import pytest

ONNX_TESTS = Path(onnx.__file__).parent / "backend" / "test" / "data" / "node"
CASES = Path(__file__).resolve().parents[2] / "cases"
OPS = {"Abs", "Relu", "Add", "Mul", "BatchNormalization", "Conv", "MatMul"}
OPS |= {"MaxPool", "AveragePool", "Attention"}

pytestmark = pytest.mark.usefixtures("opencl")


def reasons(run):
    return {case["full_name"]: case["reason"] for case in run.results["cases"] if case["reason"]}


def test_it_passes_onnxs_tests(opgauge, tmp_path):
    for model in ONNX_TESTS.glob("*/model.onnx"):
        nodes = onnx.load(model).graph.node
        if len(nodes) == 1 and nodes[0].op_type in OPS and "training" not in model.parent.name:
            shutil.copytree(model.parent, tmp_path / "node" / model.parent.name)
    assert opgauge("import", "onnx", "node", "--output", "out").code == 0
    run = opgauge("test", "out", "--engine", "reference-gpu", "--no-guards")
    assert (len(run.cases), reasons(run)) == (137, {})


def test_it_passes_our_edge_cases(opgauge):
    folders = [CASES / f"ai.onnx.{op}" for op in OPS]
    run = opgauge("test", *folders, "--preset", "edge", "--engine", "reference-gpu", "--no-guards")
    # Whether offsets past 2^31 can be tried depends on the device's memory.
    others = {name: why for name, why in reasons(run).items() if "its strides span" not in why}
    assert (run.code, others) == (0, {})


def test_it_declines_other_ops(opgauge):
    run = opgauge(
        "test", CASES / "ai.onnx.Softmax", "--preset", "edge", "--engine", "reference-gpu"
    )
    assert {case["status"] for case in run.cases.values()} == {"declined"}
