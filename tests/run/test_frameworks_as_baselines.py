"""Real frameworks beside the tuned engine."""

import json

import pytest
from sample_cases import ABS, UNIQUE, abs_case, unique_case

QUICK = ("--max-time", "0.05")


def by_engine(case):
    return {baseline["engine"]: baseline for baseline in case["baselines"]}


def test_the_smoke_suite_passes_with_no_arguments(opgauge):
    run = opgauge("test")
    assert run.code == 0, run.stdout
    assert len(run.cases) >= 5
    assert all(case["verified"] and case["latency_ms"] is None for case in run.cases.values())


def test_the_speedup_is_over_the_fastest_correct_baseline(opgauge, write_cases, python_engine):
    slow = python_engine(
        "import time\nengine.kernel('ai.onnx.Unique')(lambda x: time.sleep(0.02) or np.unique(x))",
        "slow",
    )
    wrong = python_engine("engine.kernel('ai.onnx.Unique')(lambda x: x[:1])", "wrong")
    cases = write_cases(UNIQUE, unique_case())
    run = opgauge("bench", cases, "--baseline", f"{slow},numpy,{wrong}", *QUICK)
    baselines = by_engine(run.only)
    assert run.code == 0
    assert run.only["fastest_baseline"] == "numpy"
    assert run.only["speedup"] == baselines["numpy"]["speedup"] < baselines["slow"]["speedup"]
    low, high = run.only["speedup_interval"]
    assert low <= run.only["speedup"] <= high
    assert (baselines["wrong"]["status"], baselines["wrong"]["latency_ms"]) == ("wrong", None)
    assert run.only["bytes"] == 4 * (4096 + 64)
    assert run.only["gb_per_s"] == pytest.approx(16640 / run.only["latency_ms"] / 1e6, rel=1e-4)
    assert run.only["roof_share"] > 0


def test_onnxruntime_faults_are_reported_and_the_run_goes_on(opgauge, write_cases):
    with_nan = {"kind": "values", "values": ["NaN", 7, "NaN", 7, 7]}
    cases = write_cases(
        UNIQUE,
        unique_case("int32"),
        unique_case("nan", "float32", shape=[5], data=with_nan),
        unique_case("empty", "float32", attrs={"axis": 0}, shape=[3, 0]),
        unique_case("plain", "float32"),
    )
    run = opgauge("bench", cases, "--baseline", "onnxruntime", *QUICK)
    assert run.code == 0, run.stdout
    statuses = [case["baselines"][0]["status"] for case in run.cases.values()]
    assert statuses == ["declined", "wrong", "crashed", "passed"]
    assert [case["speedup"] is not None for case in run.cases.values()] == [False] * 3 + [True]


def test_a_missing_framework_is_named_once(opgauge, write_cases, tmp_path):
    (tmp_path / "torch.py").write_text("raise ModuleNotFoundError('none', name='torch')")
    cases = write_cases(UNIQUE, unique_case("a"), unique_case("b"))
    run = opgauge("bench", cases, *QUICK, env={"PYTHONPATH": str(tmp_path)})
    assert run.code == 0
    assert " ".join(run.stdout.split()).count("pip install torch") == 1
    assert "numpy" in by_engine(run.cases["a"])


def test_torch_runs_in_the_users_own_interpreter(opgauge, write_cases, torch_python):
    case = unique_case(outputs=("y", "inverse_indices", "counts"))
    flags = ("--python", torch_python, "--baseline", "torch", *QUICK)
    run = opgauge("bench", write_cases(UNIQUE, case), *flags)
    assert run.only["fastest_baseline"] == "torch", run.stdout


def test_a_baseline_that_overruns_becomes_not_available(opgauge, write_cases, python_engine):
    stuck = python_engine("import time\nengine.kernel('ai.onnx.Unique')(lambda x: time.sleep(99))")
    flags = ("--baseline", stuck, "--timeout", "3", *QUICK)
    run = opgauge("bench", write_cases(UNIQUE, unique_case()), *flags)
    assert (run.code, run.only["speedup"]) == (0, None)
    assert "time limit" in run.only["native_baseline_skip_reason"]


def test_a_baseline_gets_no_cpu_while_another_is_timed(opgauge, write_cases, python_engine):
    baseline = python_engine(
        """
        import os, pathlib
        pathlib.Path("pid").write_text(str(os.getpid()))
        engine.kernel("ai.onnx.Abs")(lambda x: np.abs(x))
        """,
        "rival",
    )
    engine = python_engine("""
        @engine.kernel("ai.onnx.Abs")
        def kernel(x):
            with open("pid") as pid, open(f"/proc/{pid.read()}/stat") as stat:
                assert stat.read().rpartition(")")[2].split()[0] == "T"
            return np.abs(x)
    """)
    run = opgauge("bench", write_cases(ABS, abs_case()), "--engine", engine, "--baseline", baseline)
    assert run.only["fastest_baseline"] == "rival", run.only["reason"]


@pytest.mark.parametrize(
    ("flags", "allocation"),
    [
        (("--mode", "operator"), "per-call"),
        (("--mode", "wrapper"), "reused"),
        (("--cache", "cold", "--threads", "1"), "reused"),
    ],
)
def test_timing_modes(opgauge, write_cases, flags, allocation):
    unique = write_cases(UNIQUE, unique_case(outputs=("y", "inverse_indices")))
    run = opgauge("bench", unique, "--baseline", "numpy", "--json", "-", *flags, *QUICK)
    results = json.loads(run.stdout)
    assert results["settings"]["allocation"] == allocation
    assert results["cases"][0]["speedup"] > 0
    flags += ("--engine", "reference-cpu", "--baseline", "numpy,onnxruntime", *QUICK)
    run = opgauge("bench", write_cases(ABS, abs_case()), *flags)
    assert [baseline["status"] for baseline in run.only["baselines"]] == ["passed", "passed"]


def test_the_public_unique_benchmark_verifies(opgauge, public_data):
    run = opgauge("test", public_data / "webgpu-kernels/ai.onnx.Unique/bench.json")
    assert [case["status"] for case in run.cases.values()] == ["passed"] * 17
