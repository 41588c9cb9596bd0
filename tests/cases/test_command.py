"""Case files, bundles, configs and claims, through the real command."""

import json
import shlex
import shutil
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

BUNDLES = Path(__file__).resolve().parents[2] / "cases" / "bundles"
REFERENCE = ("--engine", "reference-cpu")
ABS = """
    @engine.kernel("ai.onnx.Abs")
    def absolute(x):
        if x.dtype == np.{declined}:
            raise opgauge.Decline("not this dtype")
        return np.abs(x) + x.dtype.type({error})
"""


def tensor(dtype="float32", shape=(8,), **keys):
    return {"dtype": dtype, "shape": shape, **keys}


def statuses(run):
    return {name: case["status"] for name, case in run.cases.items()}


@pytest.fixture
def abs_cases(write_cases):
    sweep = {"dtype": ["float32", "float64"]}
    return write_cases("Abs", {"name": "a", "inputs": {"x": {"shape": [8]}}, "sweep": sweep})


def test_bad_cases_fail_the_run_and_the_rest_still_run(opgauge, write_cases):
    formula = {"metrics": [{"type": "gflops", "value": "2 *"}]}
    seven = tensor(dist="distinct", count=7)
    path = write_cases(
        "Unique",
        {"name": "dtype", "inputs": {"x": tensor("flaot32")}},
        {"name": "huge", "inputs": {"x": tensor(shape=[10**12])}},
        {"name": "formula", "inputs": {"x": tensor()}, "bench": formula},
        {"name": "shape", "inputs": {"x": seven}, "outputs": {"y": {"shape": [5]}}},
        {"name": "good", "inputs": {"x": tensor()}},
    )
    run = opgauge("test", path, *REFERENCE)
    assert run.code == 1
    assert list(statuses(run).values()) == ["invalid"] * 4 + ["passed"]
    for index, cause in enumerate(["'float32'", "limit", "column 4", "[7]"]):
        reason = run.results["cases"][index]["reason"]
        assert f"cases.json:1: cases[{index}]" in reason
        assert cause in reason


def test_our_bundles_pass_against_their_golden_blobs(opgauge):
    run = opgauge("test", BUNDLES, "--tier", "quick", *REFERENCE)
    assert run.code == 0, run.stdout
    assert {case["reference"] for case in run.cases.values()} == {"golden"}
    assert all(name.startswith("quick_") for name in run.cases)
    assert opgauge("test", BUNDLES, "--no-bundles", *REFERENCE).code == 1


def test_every_public_bundle_is_accepted_or_reported(opgauge, public_data):
    run = opgauge("test", public_data / "hipdnn", "--skip-graph-validation", *REFERENCE)
    assert sorted(statuses(run).values()) == ["invalid"] * 5 + ["passed"] * 5


@pytest.mark.parametrize("dtype", [np.bool_, ">i8", np.float16, ml_dtypes.bfloat16])
def test_npy_files_go_both_ways_with_numpy(opgauge, write_cases, tmp_path, dtype):
    x = np.asfortranarray((np.arange(600).reshape(20, 30) % 7).astype(dtype))
    np.save(tmp_path / "x.npy", x)
    stored = {"data": {"kind": "file", "path": "x.npy"}}
    path = write_cases("Transpose", {"name": "t", "inputs": {"x": stored}})
    assert opgauge("test", path, "--capture-bundles", "captured").code == 0
    output = np.load(tmp_path / "captured" / "ai.onnx.Transpose.t" / "output0.npy")
    assert np.array_equal(output.view(dtype) if output.dtype.kind == "V" else output, x.T)


def test_captured_cases_replay_elsewhere(opgauge, abs_cases, python_engine, tmp_path):
    captured = opgauge("test", abs_cases, BUNDLES / "quick", "--capture-bundles", "captured")
    shutil.move(tmp_path / "captured", tmp_path / "moved")
    run = opgauge("test", "moved", "--seed", 9, *REFERENCE)
    assert run.code == 0, run.stdout
    assert run.cases.keys() == captured.cases.keys()
    assert {case["reference"] for case in run.cases.values()} == {"golden"}
    wrong = python_engine(ABS.format(declined="int8", error=1))
    assert opgauge("test", "moved", "--engine", wrong).cases["a-float32"]["status"] == "wrong"


def test_the_config_loosens_skips_and_warns(opgauge, abs_cases, python_engine, tmp_path):
    engine = python_engine(ABS.format(declined="int8", error=0.01))
    assert set(statuses(opgauge("test", abs_cases, "--engine", engine)).values()) == {"wrong"}
    (tmp_path / "mine.toml").write_text("""
        meta = {version = 1}
        tolerance_overrides = [{filters = ["*32"], atol = 0.02, rtol = 1e-6}]
        test_skips = [{filters = ["*64"], reason = "known"}, {filters = ["none"], reason = "r"}]
    """)
    run = opgauge("test", abs_cases, "--engine", engine, "--test-config", "mine.toml")
    assert statuses(run) == {"a-float32": "passed", "a-float64": "skipped"}
    assert run.cases["a-float64"]["reason"] == "known"
    assert "'none' matches no case" in "".join(run.results["warnings"])


def test_a_claim_turns_lost_support_into_a_failure(opgauge, abs_cases, python_engine, tmp_path):
    engine = python_engine("""
        @engine.prepare("ai.onnx.Abs")
        def prepare(x):
            if x.dtype == "float64":
                raise opgauge.Decline("not this dtype")
            return lambda x: np.abs(x)
    """)
    assert opgauge("test", abs_cases, "--engine", engine, "--write-support-claims").code == 0
    (group,) = json.loads((tmp_path / "cases.support.json").read_text())["claims"]["mine"]
    assert group["cases"] == ["a-float32"]

    # This one declines only when it is called.
    engine = python_engine(ABS.format(declined="float32", error=0))
    run = opgauge("test", abs_cases, "--engine", engine)
    assert run.code == 1
    assert "lost support" in run.cases["a-float32"]["reason"]
    assert "unclaimed" in run.cases["a-float64"]["warnings"][0]


def test_skip_native_is_a_tag_only_for_its_vendor(opgauge):
    def listed(vendor):
        path = BUNDLES.parent / "ai.onnx.Unique" / "unique_dim.json"
        return opgauge("list", path, "--tag", "not skip_native", "--vendor", vendor).stdout.split()

    assert len(listed("amd")) == 40
    assert listed("ascend") == []


def test_a_shape_file_needs_no_case(opgauge, tmp_path):
    (tmp_path / "shapes.yaml").write_text("mm:\n  shapes:\n    - [4, 5, 6]\n")
    run = opgauge("test", "--shape-file", "shapes.yaml", "--dtypes", "half,float", *REFERENCE)
    assert statuses(run) == {"mm-4x5x6-float16": "passed", "mm-4x5x6-float32": "passed"}


def test_an_arg_supplies_an_operand_of_an_unknown_op(opgauge, write_cases):
    outputs = {"values": tensor(shape=[3]), "indices": tensor("uint32", [3])}
    case = {"args": {"k": 3}, "inputs": {"x": tensor()}, "outputs": outputs}
    path = write_cases("ai.onnx.TopK", case)
    run = opgauge("test", path, "--engine", "onnxruntime", "--reference", "onnxruntime")
    assert run.only["status"] == "passed", run.only["reason"]


def test_replay_lines_find_cases_that_depend_on_their_suite(opgauge, python_engine, tmp_path):
    folder = tmp_path / "suite" / "ai.onnx.Abs"
    folder.mkdir(parents=True)
    np.save(folder.parent / "x.npy", np.ones(4))
    stored = {"data": {"kind": "file", "path": "../x.npy"}}
    for name, x in [("bench.json", stored), ("test.json", tensor())]:
        (folder / name).write_text(json.dumps({"cases": [{"name": "a", "inputs": {"x": x}}]}))
    run = opgauge("test", "suite", "--engine", python_engine(ABS.format(declined="int8", error=1)))
    assert list(run.cases) == ["a", "a#2"]
    for name, case in run.cases.items():
        assert statuses(opgauge(*shlex.split(case["replay"])[1:])) == {name: "wrong"}


def test_a_bundle_cannot_link_to_a_blob_outside_its_folder(opgauge, tmp_path):
    bundle = shutil.copytree(BUNDLES / "quick" / "Pointwise", tmp_path / "in")
    blob = bundle / "MulAbs.tensor0.bin"
    blob.symlink_to(blob.rename(tmp_path / "outside.bin"))
    run = opgauge("test", bundle, "--engine", "reference-cpu")
    assert run.only["status"] == "invalid"
    assert "outside the suite's folder" in run.only["reason"]
