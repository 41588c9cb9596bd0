"""Which reference judges, what --benchmark-reference records, and where outputs are compared."""

import re
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
GOLDEN = ROOT / "examples/batchnorm_plugin/bundles/quick/Batchnorm/nchw/fp32/Golden"
PHASES = ("prepare_ms", "execute_ms", "materialize_ms")
RIGHT = ("--engine", "reference-cpu")
TIMED = (*RIGHT, "--benchmark-reference")


def attempts(case):
    return [(attempt["reference"], attempt["status"]) for attempt in case["reference_benchmark"]]


@pytest.fixture
def golden(tmp_path):
    return shutil.copytree(GOLDEN, tmp_path / "quick" / "Golden").parent


@pytest.fixture
def softmax_case(write_cases):
    case = {"name": "a", "inputs": {"x": {"dtype": "float32", "shape": [3, 5]}}}
    return write_cases("ai.onnx.Softmax", case, name="softmax.json")


@pytest.fixture
def moody(python_engine):
    """By size: right on 1, wrong on 2, declines 3, fails on 4, and on its second call on 5."""
    return python_engine("""
        calls = []

        @engine.kernel("ai.onnx.Abs")
        def absolute(x):
            calls.append(x.size)
            if x.size == 3:
                raise opgauge.Decline("not three")
            assert x.size != 4 and calls.count(5) < 2
            return np.abs(x) + np.float32(x.size == 2)
    """)


@pytest.mark.parametrize(
    ("mode", "judge"), [("auto", "golden"), ("golden", "golden"), ("gpu", "gpu"), ("cpu", "cpu")]
)
def test_the_mode_picks_the_judge(opgauge, golden, gpu, mode, judge):
    run = opgauge("test", golden, *TIMED, "--verification-mode", mode, env=gpu())
    assert (run.code, run.only["reference"]) == (0, judge)
    assert attempts(run.only) == [(judge, "verified")]


def test_auto_prefers_a_gpu_but_not_an_opencl_cpu(opgauge, abs_case, gpu):
    assert opgauge("test", abs_case(), *RIGHT, env=gpu()).only["reference"] == "gpu"
    assert attempts(opgauge("test", abs_case(), *TIMED).only) == [("cpu", "verified")]


def test_the_gpu_reference_does_not_judge_itself(opgauge, abs_case, gpu):
    run = opgauge("test", abs_case(), "--engine", "reference-gpu", env=gpu())
    assert (run.code, run.only["reference"]) == (0, "cpu")


def test_a_reference_that_declines_passes_to_the_next(opgauge, softmax_case, gpu):
    run = opgauge("test", softmax_case, *TIMED, env=gpu())
    assert (run.code, attempts(run.only)) == (0, [("gpu", "declined"), ("cpu", "verified")])
    assert run.only["reference_benchmark"][0] == {"reference": "gpu", "status": "declined"}


def test_a_reference_that_throws_passes_to_the_next(opgauge, abs_case, gpu):
    run = opgauge("test", abs_case(), *TIMED, env=gpu(refuses_launches=1))
    assert (run.code, attempts(run.only)) == (0, [("gpu", "error"), ("cpu", "verified")])
    assert re.findall(r"SUMMARY \] reference=(\w+)", run.stdout) == ["cpu"]


@pytest.mark.parametrize("mode", ["golden", "gpu"])
def test_an_explicit_mode_never_falls_back(opgauge, softmax_case, mode):
    run = opgauge("test", softmax_case, *TIMED, "--verification-mode", mode)
    assert (run.code, run.only["status"], attempts(run.only)) == (1, "error", [(mode, "declined")])
    assert run.only["reason"].startswith("unverifiable")
    assert "[ REFERENCE BENCHMARK SUMMARY ] measured=0" in run.stdout


@pytest.mark.usefixtures("no_devices")
@pytest.mark.parametrize("flag", ["--verification-mode", "--validator"])
def test_asking_for_a_missing_gpu_fails_the_case(opgauge, abs_case, flag):
    run = opgauge("test", abs_case(), *RIGHT, flag, "gpu")
    assert (run.code, run.only["status"]) == (1, "error")
    assert "device" in run.only["reason"]


def test_a_mismatch_is_final(opgauge, abs_case, moody, gpu):
    run = opgauge(
        "test", abs_case(shape=[2]), "--engine", moody, "--benchmark-reference", env=gpu()
    )
    assert (run.only["status"], attempts(run.only)) == ("wrong", [("gpu", "mismatch")])
    assert "2 of 2 elements differ" in run.only["reason"]


@pytest.mark.parametrize("boundary", [1, 2, 3, 4])
def test_a_failed_synchronize_fails_the_case_with_no_fall_back(opgauge, abs_case, gpu, boundary):
    run = opgauge("test", abs_case(), *TIMED, env=gpu(failing_finish=boundary))
    assert (run.code, run.only["status"], attempts(run.only)) == (1, "error", [("gpu", "error")])
    assert "failed to synchronize: clFinish gave CL_OUT_OF_RESOURCES" in run.only["reason"]


def test_a_failed_synchronize_counts_without_the_flag_and_on_later_draws(opgauge, abs_case, gpu):
    for boundary in (3, 7):
        run = opgauge("test", abs_case(), *RIGHT, env=gpu(failing_finish=boundary))
        assert "failed to synchronize" in run.only["reason"]
        assert "reference_benchmark" not in run.only


def test_a_failed_synchronize_costs_one_case(opgauge, abs_case, gpu):
    cases = abs_case("a", "b", "c")
    run = opgauge("test", cases, *RIGHT, "--no-guards", env=gpu(failing_finish=6))
    assert [case["status"] for case in run.cases.values()] == ["passed", "error", "passed"]


def test_a_failed_synchronize_on_the_way_to_the_validator_fails_the_case(opgauge, golden, gpu):
    run = opgauge("test", golden, *TIMED, "--validator", "gpu", env=gpu(failing_finish=1))
    assert (run.only["status"], attempts(run.only)) == ("error", [("golden", "error")])


@pytest.mark.parametrize(
    ("delay", "flags", "phase"),
    [
        ("upload_ms", ["--validator", "cpu"], "prepare_ms"),
        ("kernel_ms", [], "execute_ms"),
        ("download_ms", ["--validator", "cpu"], "materialize_ms"),
        ("upload_ms", ["--validator", "gpu", "--verification-mode", "cpu"], "materialize_ms"),
        ("download_ms", [], None),  # the expected outputs are with the validator already
        ("start_ms", [], "startup_ms"),
        ("compile_ms", ["--validator", "cpu"], "compile_ms"),
    ],
)
def test_work_lands_in_its_phase(opgauge, abs_case, gpu, delay, flags, phase):
    run = opgauge("test", abs_case(), *TIMED, "--no-guards", *flags, env=gpu(**{delay: 400}))
    (times,) = run.only["reference_benchmark"]
    assert [name for name in PHASES if times[name] >= 400] == [phase] * (phase in PHASES)
    if phase in ("startup_ms", "compile_ms"):
        assert run.results["reference_startup"][0][phase] >= 400
        assert "[ REFERENCE BENCHMARK STARTUP ] reference=gpu" in run.stdout


def test_the_engine_is_in_no_phase(opgauge, abs_case, built):
    flags = ["--engine", built("abacus.so"), "--benchmark-reference", "--no-guards"]
    run = opgauge("test", abs_case(), *flags, env={"ABACUS_WORK_MS": "400"})
    assert sum(run.only["reference_benchmark"][0][name] for name in PHASES) < 400


def test_golden_outputs_take_no_time_to_prepare(opgauge, golden, tmp_path):
    run = opgauge("test", golden, *TIMED, f"--gtest_output=xml:{tmp_path / 'report.xml'}")
    (attempt,) = run.only["reference_benchmark"]
    assert attempt["prepare_ms"] == 0 < attempt["execute_ms"]
    assert "reference_benchmark_golden_execute_ms" in (tmp_path / "report.xml").read_text()


@pytest.mark.parametrize("flags", [RIGHT, TIMED])
def test_an_unreadable_blob_fails_the_case_only_where_it_would_judge(opgauge, golden, flags):
    (golden / "Golden" / "Golden.tensor6.bin").write_bytes(b"short")
    run = opgauge("test", golden, *flags)
    assert (run.code, run.only["status"]) == (1, "invalid")
    assert "Golden.tensor6.bin" in run.only["reason"]
    if flags == TIMED:
        assert attempts(run.only) == [("golden", "error")]
    assert opgauge("test", golden, *flags, "--verification-mode", "cpu").code == 0


def test_totals_hold_verified_attempts_only(opgauge, write_cases, moody):
    sizes = {"right": 1, "right-too": 1, "wrong": 2, "declines": 3, "fails": 4, "fails-later": 5}
    cases = [
        {"name": name, "inputs": {"x": {"dtype": "float32", "shape": [size]}}}
        for name, size in sizes.items()
    ]
    flags = ["--engine", moody, "--benchmark-reference", "--verification-mode", "cpu"]
    run = opgauge("test", write_cases("ai.onnx.Abs", *cases), *flags)
    verified = [("cpu", "verified")]
    assert list(map(attempts, run.cases.values())) == [
        *(verified, verified, [("cpu", "mismatch")]),
        *([], [], []),
    ]
    assert run.stdout.count("[ REFERENCE BENCHMARK ]") == 3
    total = re.search(r"SUMMARY \] reference=cpu measured=2 .*execute_ms=([\d.]+)", run.stdout)
    times = [run.cases[n]["reference_benchmark"][0]["execute_ms"] for n in ("right", "right-too")]
    assert float(total[1]) == pytest.approx(sum(times), abs=0.002)


@pytest.mark.usefixtures("no_devices")
@pytest.mark.parametrize(
    ("flags", "allow_bundles", "named"),
    [
        (["--skip-graph-validation"], "", "--skip-graph-validation"),
        (["--capture-bundles", "captured"], "", "--capture-bundles"),
        (["--write-support-claims"], "", "--write-support-claims"),
        (["--no-bundles"], "", "bundles are off"),
        ([], "0", "bundles are off"),
    ],
)
def test_refusals_come_before_any_engine_is_loaded(opgauge, golden, flags, allow_bundles, named):
    flags = ["--benchmark-reference", "--engine", "absent.so", *flags]
    run = opgauge("test", golden, *flags, env={"OPGAUGE_ALLOW_BUNDLES": allow_bundles})
    assert (run.code, run.results) == (1, {})
    assert re.search(f"--benchmark-reference.*{named}", run.stderr)


def test_bundles_may_be_off_if_something_is_left(opgauge, golden, abs_case):
    allowed = {"OPGAUGE_ALLOW_BUNDLES": "1"}
    assert opgauge("test", golden, *TIMED, "--no-bundles", env=allowed).only["verified"]
    assert opgauge("test", golden, abs_case(), *TIMED, "--no-bundles").only["name"] == "plain"


def test_two_judges_are_refused(opgauge):
    run = opgauge("test", "--reference", "numpy", "--verification-mode", "cpu")
    assert run.code == 1
    assert "different judges" in run.stderr


def test_both_validators_report_the_same(opgauge, write_cases, python_engine, gpu):
    engine = python_engine("""
        @engine.kernel("ai.onnx.MatMul")
        def product(a, b):
            return a @ b + np.float32(a.shape[0] == 5)
    """)
    square = {"dtype": "float32", "shape": [64, 64]}
    cases = [
        {"name": str(rows), "inputs": {"a": {"dtype": "float32", "shape": [rows, 64]}, "b": square}}
        for rows in (4, 5)
    ]
    flags = [write_cases("ai.onnx.MatMul", *cases), "--engine", engine, "--seed", 1]
    reports = [
        [
            (case["status"], case["reason"], case["budget_used"])
            for case in opgauge("test", *flags, "--validator", place, env=gpu()).cases.values()
        ]
        for place in ("cpu", "gpu", "auto")
    ]
    assert reports[0] == reports[1] == reports[2]
    assert [status for status, _, _ in reports[0]] == ["passed", "wrong"]
    assert reports[0][0][2] > 0
