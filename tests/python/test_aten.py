"""Cases of aten ops and of whole modules, which aten_models.py captures and runs."""

import json

import pytest
from opgauge import Results


@pytest.fixture(scope="module")
def folder(run_under_torch):
    return run_under_torch("aten_models.py")


@pytest.fixture(scope="module")
def facts(folder):
    return json.loads((folder / "facts.json").read_text())


def cases_of(captured, op):
    return [case for case in captured["cases"] if case.get("nodes", [case])[0]["op"] == op]


def test_a_training_step_loses_no_kernel(facts):
    training = facts["training"]
    assert (training["missed"], training["expressed"]) == ({}, 1)
    (update,) = cases_of(training, "aten._foreach_addcmul_.Scalar")
    assert list(update["inputs"])[:3] == ["self_0", "self_1", "tensor1_0"]
    assert list(update["outputs"].values()) == [{"alias": "self_0"}, {"alias": "self_1"}]
    assert update["attrs"] == {"value": pytest.approx(0.001)}
    (loss,) = cases_of(training, "aten.nll_loss_backward.default")
    assert loss["nodes"][0]["inputs"] == ["grad_output", "self", "target", None, "total_weight"]
    assert loss["inputs"]["target"]["data"]["values"][3] == -100


def test_the_torch_engine_passes_them_in_float64_and_by_the_models_outputs(folder):
    results = Results.load(folder / "torch.json")
    assert len(results) > 30
    assert [(case.full_name, case.reason) for case in results if not case] == []
    for case in results:
        assert case.reference == ("golden" if "stored" in case.name else "aten.reference")
        is_random = case.op in ("aten.native_dropout.default", "aten.normal_.default")
        assert any("it is random" in warning for warning in case.warnings) == is_random


def test_right_kernels_pass_and_faulty_ones_are_wrong(folder):
    statuses = {case.variant: case.status for case in Results.load(folder / "mine.json")}
    assert len(statuses) == 16
    assert statuses == {
        name: "passed" if name.startswith("right") else "wrong" for name in statuses
    }


def test_a_chosen_module_is_one_case_in_place_of_its_kernels(facts):
    (gated,) = cases_of(facts["whole"], "aten.module.Gated")
    assert list(gated["inputs"]) == ["x", "scale", "gate_weight", "up_weight", "total"]
    assert [name for name, one in gated["inputs"].items() if one.get("constant")] == [
        "gate_weight",
        "up_weight",
    ]
    assert gated["outputs"]["output_1"] == {"alias": "total"}
    assert gated["provenance"]["calls"] == 2
    assert cases_of(facts["whole"], "aten.silu.default") == []
    times = facts["whole"]["module_ms"]
    assert times["Gated"] == pytest.approx(gated["provenance"]["recorded_ms"], abs=1e-5)
    assert times["Linear"] < times["Gated"] < times["Model"]


def test_what_is_missed_is_listed_with_its_time(facts):
    lossy = facts["lossy"]
    branching, slow = lossy["missed"]
    assert branching.startswith("aten.module.Branching (it calls aten._local_scalar_dense")
    assert (slow, lossy["missed_ms"][slow] >= 100) == ("mine.slow", True)
    (tanh,) = lossy["cases"]
    assert tanh["provenance"]["model_ms"] == pytest.approx(lossy["total_ms"])
    assert lossy["expressed"] == pytest.approx(
        tanh["provenance"]["recorded_ms"] / lossy["total_ms"]
    )
    assert "    1  mine.slow" in lossy["text"].partition("not expressed")[2]
    assert facts["warnings"] == ["no module 'Absent' ran a kernel; those that did: Branching"]


def test_without_pytorch_the_reason_says_so(opgauge, write_cases, python_engine):
    engine = python_engine("engine.kernel('aten.tanh.default')(lambda x: np.tanh(x))")
    blocker = engine.parent / "blocked" / "torch.py"
    blocker.parent.mkdir()
    blocker.write_text("raise ModuleNotFoundError(name='torch')")
    case = {"name": "a", "inputs": {"self": {"dtype": "float32", "shape": [4]}}}
    cases = write_cases("aten.tanh.default", case)
    run = opgauge("test", cases, "--engine", engine, env={"PYTHONPATH": str(blocker.parent)})
    assert run.only["status"] == "error"
    assert "PyTorch would judge it, but torch is not installed" in run.only["reason"]
