"""A time is that of calls that do the work, and the result says where it cannot be trusted."""

import os
from pathlib import Path

import opgauge as api
import pytest
from sample_cases import ABS

ALONE = ("--baseline", "none", "--threads", 1)


def vector(size, **keys):
    return {"name": "a", "inputs": {"x": {"dtype": "float32", "shape": [size]}}, **keys}


def warns(case, words):
    return any(words in warning for warning in case["warnings"])


@pytest.fixture(scope="module")
def plugin(compile_plugin):
    return compile_plugin(Path(__file__).with_name("faulty") / "timing.c", "-lm")


@pytest.fixture
def run_kernel(opgauge, write_cases, plugin):
    def run(command, name, *flags, size=4096):
        cases = write_cases(ABS, vector(size))
        return opgauge(command, cases, "--engine", plugin, *flags, env={"FAULT": name}).only

    return run


@pytest.mark.parametrize("mode", ["kernel", "operator"])
def test_skipped_work_is_timed_on_spoiled_outputs(run_kernel, mode):
    case = run_kernel("bench", "skips_done_work", *ALONE, "--max-time", 0.1, "--mode", mode)
    assert warns(case, "timed on spoiled outputs"), case
    # No CPU does 16,384 dependent loads and stores in this time; the early return takes 0.00002.
    assert case["latency_ms"] > 0.001


def test_a_baseline_that_skips_work_does_not_set_the_time_to_beat(opgauge, write_cases, plugin):
    flags = ("--engine", "numpy", "--baseline", plugin, "--max-time", 0.1)
    run = opgauge("bench", write_cases(ABS, vector(4096)), *flags, env={"FAULT": "skips_done_work"})
    assert warns(run.only, "timing skips work")
    assert run.only["native_latency_ms"] > 0.001


def test_remembering_microseconds_of_work_is_caught(run_kernel):
    case = run_kernel("bench", "remembers", *ALONE, "--max-time", 0.01)
    assert case["status"] == "wrong"
    assert "remembers results by content" in case["reason"]


@pytest.mark.parametrize(
    ("name", "size"), [("plain", 1), ("laborious", 4096), ("branches", 1024), ("looks_up", 1024)]
)
def test_what_the_hardware_learns_is_no_fault(run_kernel, name, size):
    case = run_kernel("bench", name, *ALONE, "--max-time", 0.01, size=size)
    assert case["reason"] is None
    assert not warns(case, "skips work")


def test_repeat_finds_a_rare_fault(run_kernel):
    assert run_kernel("test", "rarely_wrong")["status"] == "passed"
    case = run_kernel("test", "rarely_wrong", "--repeat", 1000)
    assert case["status"] == "wrong"
    assert "not in every call" in case["reason"]
    assert "--repeat 1000" in case["replay"]


def test_bench_finds_a_rare_fault(run_kernel):
    # It ends at the fault, so the long time costs nothing.
    case = run_kernel("bench", "rarely_wrong", *ALONE, "--max-time", 40)
    assert (case["status"], case["latency_ms"]) == ("wrong", None)
    assert "not in every call" in case["reason"]


def test_checked_calls_are_counted(run_kernel):
    usual = run_kernel("test", "plain", "--seed", 1)["calls_checked"]
    assert isinstance(usual, int)
    assert run_kernel("test", "plain", "--seed", 1, "--repeat", 321)["calls_checked"] == usual + 321
    assert run_kernel("test", "plain", "--no-guards")["calls_checked"] == 1
    timed = run_kernel("bench", "plain", *ALONE, "--max-time", 0.01, "--repeat", 20_000)
    assert timed["calls_checked"] > 20_000


def test_each_repeat_of_a_varying_answer_is_judged(python_engine, write_cases):
    engine = python_engine("""
        calls = []
        @engine.kernel("ai.onnx.Softmax")
        def kernel(x, axis=-1):
            calls.append(1)
            y = np.exp(x.astype("float64") - x.max())
            y = (y / y.sum()).astype(x.dtype)
            y[len(calls) % y.size] *= np.float32(1.01 if len(calls) == 400 else 1 + 2**-23)
            return y
    """)
    cases = write_cases("ai.onnx.Softmax", vector(256))
    assert api.test(cases, engine=engine, repeat=200)[0].calls_checked > 200
    assert "not in every call" in api.test(cases, engine=engine, repeat=500)[0].reason


def test_a_rate_far_above_the_roof_gets_no_speedup(opgauge, write_cases):
    cases = write_cases(ABS, vector(16, bench={"bytes": 1e9}))
    flags = ("--engine", "reference-cpu", "--baseline", "numpy", "--max-time", 0.01)
    run = opgauge("bench", cases, *flags)
    assert (run.code, run.only["speedup"], run.only["verdict"]) == (0, None, None)
    assert run.only["baselines"][0]["speedup"] is None
    assert warns(run.only, "times the roof")
    assert "Left out of the mean: 1 case far above the roof" in run.stdout


@pytest.mark.skipif(not os.path.exists("/proc/self/schedstat"), reason="no scheduler statistics")
def test_waits_for_a_cpu_draw_a_warning(opgauge, write_cases, python_engine):
    # The neighbours are in the worker's process group, so they stop and end with it.
    engine = python_engine("""
        import os, subprocess, time
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        neighbours = [subprocess.Popen(["sh", "-c", "while :; do :; done"]) for _ in range(2)]
        @engine.kernel("ai.onnx.Abs")
        def kernel(x):
            end = time.thread_time() + 0.008
            while time.thread_time() < end:
                pass
            return np.abs(x)
    """)
    run = opgauge("bench", write_cases(ABS, vector(16)), "--engine", engine, *ALONE)
    assert run.code == 0
    assert warns(run.only, "waited for a CPU")
