"""`opgauge import onnx`, and the CPU reference against ONNX's own tests."""

import json
from pathlib import Path

import numpy as np
import onnx
import onnx.parser
import pytest
from onnx import helper

DATA = Path(onnx.__file__).parent / "backend" / "test" / "data"
CASES = Path(__file__).resolve().parents[2] / "cases"
KNOWN_OPS = {folder.name for folder in CASES.glob("ai.onnx.*")}


def cases_in(folder):
    files = sorted(folder.glob("*/*.json"))
    return [case for file in files for case in json.loads(file.read_text())["cases"]]


def test_the_reference_passes_onnxs_node_tests(opgauge):
    assert len(list(DATA.glob("node/*/model.onnx"))) == 1765, "these tests need onnx 1.22"
    imported = opgauge("import", "onnx", DATA / "node", "--output", "out")
    assert imported.code == 0
    assert "declined test_equal_string: opgauge has no dtype STRING" in imported.stdout
    assert opgauge("list", "out").code == 0

    run = opgauge("test", "out", "--engine", "reference-cpu", "--verification-mode", "golden")
    known = [case for case in run.cases.values() if set(case["op"].split("+")) <= KNOWN_OPS]
    failed = {case["name"]: case["reason"] for case in known if case["status"] != "passed"}
    assert all("in training it is random" in reason for reason in failed.values()), failed
    assert len(known) - len(failed) >= 1484
    assert run.code == 0


@pytest.mark.parametrize("folder", ["pytorch-converted", "pytorch-operator"])
def test_the_reference_passes_onnxs_tests_of_early_opsets(opgauge, folder):
    assert opgauge("import", "onnx", DATA / folder, "--output", "out").code == 0
    run = opgauge("test", "out", "--engine", "reference-cpu", "--verification-mode", "golden")
    assert {n: c["reason"] for n, c in run.cases.items() if c["status"] != "passed"} == {}


@pytest.mark.parametrize(
    "test",
    [
        "test_clip_default_max",
        "test_concat_2d_axis_1",
        "test_top_k",
        "test_softmax_axis_0_expanded",
    ],
)
def test_gaps_lists_and_several_nodes_keep_their_meaning(opgauge, test):
    assert opgauge("import", "onnx", DATA / "node" / test, "--output", "out").code == 0
    assert opgauge("test", "out", "--engine", "onnxruntime").cases[test]["status"] == "passed"


def test_a_model_gives_each_distinct_node_once(opgauge, tmp_path):
    imported = opgauge("import", "onnx", DATA / "light" / "light_resnet50.onnx", "--output", "out")
    assert imported.code == 0
    convolutions = [case for case in cases_in(tmp_path / "out") if case["op"] == "ai.onnx.Conv"]
    assert len(convolutions) == 23
    assert sum(case["vars"]["occurrences"] for case in convolutions) == 53
    assert convolutions[0]["outputs"]["Y"]["shape"] == [1, 64, 112, 112]
    run = opgauge(
        "test", "out/ai.onnx.MaxPool", "out/ai.onnx.AveragePool", "--engine", "onnxruntime"
    )
    assert [case["status"] for case in run.results["cases"]] == ["passed"] * 2


@pytest.fixture
def model_with_a_batch(tmp_path):
    nodes = [
        helper.make_node("Shape", ["x"], ["batch"], end=1),
        helper.make_node("Concat", ["batch", "rest"], ["shape"], axis=0),
        helper.make_node("Reshape", ["x", "shape"], ["flat"]),
        helper.make_node("Relu", ["flat"], ["once"]),
        helper.make_node("Relu", ["once"], ["twice"]),
        helper.make_node("NonZero", ["twice"], ["places"]),
        helper.make_node("Abs", ["places"], ["y"], name="last"),
    ]
    graph = helper.make_graph(
        nodes,
        "graph",
        [helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, ["batch", 2, 3])],
        [helper.make_empty_tensor_value_info("y")],
        [onnx.numpy_helper.from_array(np.array([-1]), "rest")],
    )
    path = tmp_path / "net.onnx"
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)]), path)
    return path


def test_shape_arithmetic_is_worked_out(opgauge, tmp_path, model_with_a_batch):
    imported = opgauge("import", "onnx", model_with_a_batch, "--output", "out", "--dim", "batch=5")
    assert "declined last: the shape of 'places' cannot be worked out" in imported.stdout
    cases = {case["op"]: case for case in cases_in(tmp_path / "out")}
    assert set(cases) == {"ai.onnx.Reshape", "ai.onnx.Relu", "ai.onnx.NonZero"}
    assert cases["ai.onnx.Reshape"]["inputs"]["shape"]["data"]["values"] == [5, -1]
    assert cases["ai.onnx.Relu"]["name"] == "net-3-5x6-2times"
    run = opgauge("test", "out", "--engine", "onnxruntime", "--reference", "onnxruntime")
    assert [case["status"] for case in run.results["cases"]] == ["passed"] * 3


def save_model(folder, opset, text):
    path = folder / "model.onnx"
    onnx.save(onnx.parser.parse_model(f'<ir_version: 7, opset_import: ["": {opset}]> {text}'), path)
    return path


def test_shape_arithmetic_is_worked_out_at_an_early_opset(opgauge, tmp_path):
    text = """g (float[n, 4] x) => (float[4, m] y) <int64 first = {0}, int64[1] rest = {-1}> {
        shape = Shape(x)  rows = Gather(shape, first)  listed = Unsqueeze<axes = [0]>(rows)
        wanted = Concat<axis = 0>(rest, listed)  turned = Reshape(x, wanted)  y = Relu(turned) }"""
    model = save_model(tmp_path, 11, text)
    imported = opgauge("import", "onnx", model, "--output", "out", "--dim", "n=3")
    assert "0 declined" in imported.stdout
    relu, _ = cases_in(tmp_path / "out")
    assert relu["inputs"]["X"]["shape"] == [4, 3]


def test_a_lost_shape_is_reported_once_and_a_lost_model_fails(opgauge, tmp_path):
    text = """g (float[4] x) => (int64[1, m] y) {
        places = NonZero(x)  a = Abs(places)  b = Neg(a)  y = Abs(b) }"""
    imported = opgauge("import", "onnx", save_model(tmp_path, 17, text), "--output", "out")
    (line,) = [line for line in imported.stdout.splitlines() if line.startswith("declined")]
    assert line.endswith("from NonZero 'NonZero at 0' on; 2 more for the same cause")
    assert (imported.code, len(cases_in(tmp_path / "out"))) == (1, 1)
    assert "most of the model is lost: 3 of 4 nodes" in imported.stderr


def test_bad_input_gets_a_message_and_nothing_is_lost(opgauge, tmp_path, model_with_a_batch):
    (tmp_path / "text.onnx").write_text("no model")
    (tmp_path / "empty").mkdir()
    theirs = tmp_path / "out" / "ai.onnx.Relu" / "net.json"
    theirs.parent.mkdir(parents=True)
    theirs.write_text('{"cases": []}')
    for arguments, message in [
        (["text.onnx"], "text.onnx: not a readable ONNX model"),
        (["empty"], "no model.onnx below it"),
        ([model_with_a_batch, "--dim", "batch"], "as in batch=8"),
        ([model_with_a_batch, "--dim", "bacth=2"], "the model's: batch"),
        ([model_with_a_batch], "an import did not write this file"),
    ]:
        run = opgauge("import", "onnx", *arguments, "--output", "out")
        assert run.code == 1
        assert message in run.stderr
    assert list((tmp_path / "out").rglob("*.json")) == [theirs]
    assert theirs.read_text() == '{"cases": []}'


def test_another_model_of_the_same_name_is_refused(opgauge, tmp_path, model_with_a_batch):
    namesake = tmp_path / "other" / "net.onnx"
    namesake.parent.mkdir()
    namesake.write_bytes(model_with_a_batch.read_bytes())
    for spelling in (model_with_a_batch, "net.onnx"):
        assert opgauge("import", "onnx", spelling, "--output", "out").code == 0
    first = cases_in(tmp_path / "out")
    run = opgauge("import", "onnx", namesake, "--output", "out", "--dim", "batch=2")
    assert run.code == 1
    assert "it holds the import of net.onnx" in run.stderr
    assert cases_in(tmp_path / "out") == first


@pytest.mark.parametrize(
    ("op", "attributes", "highest"),
    [("Gather", {}, 4), ("GatherElements", {"axis": -1}, 6), ("GatherND", {}, 4)],
)
def test_random_indices_stay_in_range(opgauge, tmp_path, op, attributes, highest):
    inputs = [
        helper.make_tensor_value_info("table", onnx.TensorProto.FLOAT, [5, 7]),
        helper.make_tensor_value_info("ids", onnx.TensorProto.INT64, [5, 2]),
    ]
    node = helper.make_node(op, ["table", "ids"], ["y"], **attributes)
    graph = helper.make_graph([node], "graph", inputs, [helper.make_empty_tensor_value_info("y")])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)])
    onnx.save(model, tmp_path / "net.onnx")
    assert opgauge("import", "onnx", "net.onnx", "--output", "out").code == 0
    indices = cases_in(tmp_path / "out")[0]["inputs"]["indices"]
    assert (indices["min"], indices["max"]) == (0, highest)
    run = opgauge("test", "out", "--engine", "onnxruntime", "--reference", "onnxruntime")
    assert run.only["status"] == "passed"
