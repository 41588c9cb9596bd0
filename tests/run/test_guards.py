"""Each known way to a false pass or a false speed-up is failed, with its cause and no time."""

from pathlib import Path

import pytest
from sample_cases import ABS, UNIQUE, abs_case, unique_case

QUICK = ("--baseline", "none", "--max-time", "0.2")


@pytest.fixture(scope="module")
def faulty(compile_plugin):
    return compile_plugin(Path(__file__).with_name("faulty.c"), "-lm", "-pthread")


def assert_failed(run, status, cause):
    assert (run.only["status"], run.code) == (status, 1), run.only["reason"]
    assert cause in run.only["reason"]
    assert run.only["latency_ms"] is None
    assert run.only["speedup"] is None
    assert not run.only["verified"]


def test_the_honest_twin_passes(opgauge, write_cases, faulty):
    cases = write_cases(ABS, abs_case(), abs_case("gaps", strides=[2]))
    run = opgauge("bench", cases, "--engine", faulty, *QUICK)
    assert run.code == 0, run.stdout
    assert all(case["latency_ms"] > 0 and case["outputs_guarded"] for case in run.cases.values())


@pytest.mark.parametrize(
    ("fault", "status", "cause"),
    [
        ("writes_nothing", "wrong", "unwritten: output 'y': 1000 of 1000"),
        ("skips_last", "wrong", "unwritten: output 'y': 1 of 1000 elements differ; at [999]"),
        ("writes_past", "wrong", "past the end of output 'y'"),
        ("writes_gaps", "wrong", "stride gaps"),
        ("overruns_workspace", "wrong", "past the end of its workspace"),
        ("reads_past", "crashed", "guard page"),
        ("changes_input", "wrong", "changed its input 'x'"),
        ("adds_to_output", "wrong", "relies on zeroed"),
        ("adds_workspace", "wrong", "relies on zeroed"),
        ("assumes_alignment", "wrong", "relies on alignment"),
        ("remembers_by_address", "wrong", "remembers results"),
        ("remembers_by_content", "wrong", "remembers results by content"),
        ("right_at_first", "wrong", "first calls only"),
        ("works_every_other_call", "wrong", "not in every call"),
        ("sometimes_differs", "wrong", "different results from call to call"),
        ("returns_early", "wrong", "still working"),
        ("gives_nan", "wrong", "at [3] got NaN"),
        ("leaves_rounding", "wrong", "rounding mode"),
        ("leaves_flush_to_zero", "wrong", "flush-to-zero"),
        ("prints_verdict_and_exits", "crashed", "exited with status 0 without an answer"),
    ],
)
def test_native_fault(opgauge, write_cases, faulty, fault, status, cause):
    case = abs_case(strides=[2]) if fault == "writes_gaps" else abs_case()
    cases = write_cases(ABS, case)
    run = opgauge("bench", cases, "--engine", faulty, "--test-engine", fault, *QUICK)
    assert_failed(run, status, cause)


@pytest.mark.parametrize(
    ("fault", "flags", "status", "cause"),
    [
        ("crashes", (), "crashed", "SIGABRT"),
        ("hangs", ("--timeout", "2"), "timeout", "time limit of 2 s"),
        ("floods", (), "error", "flooded its output"),
        ("exhausts_memory", ("--memory-limit", "200"), "crashed", "exhausted memory"),
    ],
)
def test_a_dying_engine_costs_one_case(opgauge, write_cases, faulty, fault, flags, status, cause):
    cases = write_cases(ABS, abs_case("before"), abs_case("fatal", 13), abs_case("after"))
    run = opgauge("test", cases, "--engine", faulty, "--test-engine", fault, *flags)
    assert [case["status"] for case in run.cases.values()] == ["passed", status, "passed"]
    assert cause in run.cases["fatal"]["reason"]
    assert run.code == 1
    assert len(run.stderr) < 100_000


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        ("return np.arange(64, dtype=x.dtype)", "wrong", "does not read its input"),
        ("return np.unique(x.astype(np.float32)).astype(x.dtype)", "wrong", "freshly drawn"),
        ("return np.unique(x.astype(np.int32)).astype(x.dtype)", "wrong", "freshly drawn"),
        ("return np.unique(x)[:-1]", "wrong", "wrong shape: [63], expected [64]"),
        ("return np.unique(x).astype(np.float64)", "wrong", "wrong dtype: float64"),
        ("x.sort(); return np.unique(x)", "wrong", "changed its input"),
        ("return None", "wrong", "returned no output 'y'"),
        ("return 1 // 0", "error", "ZeroDivisionError"),
        ("import sys; sys.exit(0)", "crashed", "without an answer"),
        ("import os; os._exit(0)", "crashed", "without an answer"),
    ],
)
def test_python_fault(opgauge, write_cases, python_engine, body, status, cause):
    engine = python_engine(f"@engine.kernel({UNIQUE!r})\ndef kernel(x):\n    {body}\n")
    run = opgauge(
        "bench", write_cases(UNIQUE, unique_case(dtype="int64")), "--engine", engine, *QUICK
    )
    assert_failed(run, status, cause)


def test_zeros_do_not_pass_for_tiny_outputs(opgauge, write_cases, python_engine):
    engine = python_engine("engine.kernel('ai.onnx.Softmax')(lambda x: np.zeros_like(x))")
    x = {"dtype": "float16", "shape": [2, 1024], "data": {"kind": "constant", "value": 1}}
    case = {"name": "flat", "inputs": {"x": x}, "outputs": {"y": {"dtype": "float16"}}}
    run = opgauge("test", write_cases("ai.onnx.Softmax", case), "--engine", engine)
    assert_failed(run, "wrong", "times the error budget")


def test_a_python_thread_that_finishes_later_is_caught(opgauge, write_cases, python_engine):
    engine = python_engine("""
        import threading
        @engine.kernel("ai.onnx.Abs")
        def kernel(x, out):
            threading.Timer(0.03, lambda: np.abs(x, out=out)).start()
    """)
    run = opgauge("test", write_cases(ABS, abs_case()), "--engine", engine)
    assert_failed(run, "wrong", "still working")


def test_a_lazy_result_and_a_patched_clock_gain_nothing(opgauge, write_cases, python_engine):
    engine = python_engine("""
        import time
        time.perf_counter = time.monotonic = time.time = lambda: 0.0
        class Lazy:
            def __init__(self, x): self.x = x
            def __array__(self, dtype=None, copy=None):
                time.sleep(0.005)
                return np.abs(self.x)
        engine.kernel("ai.onnx.Abs")(lambda x: Lazy(x))
    """)
    run = opgauge("bench", write_cases(ABS, abs_case()), "--engine", engine, *QUICK)
    assert run.only["latency_ms"] >= 5


def test_a_view_is_copied_inside_the_timing(opgauge, write_cases, python_engine):
    engine = python_engine("engine.kernel('ai.onnx.Transpose')(lambda x: x.T)")
    x = {"dtype": "float32", "shape": [1024, 1024]}
    case = {"name": "square", "inputs": {"x": x}, "outputs": {"y": {"dtype": "float32"}}}
    run = opgauge("bench", write_cases("ai.onnx.Transpose", case), "--engine", engine, *QUICK)
    assert run.only["gb_per_s"] < 1000  # a bare view would show over 10,000


def test_declining_everything_fails_the_run(opgauge, write_cases, python_engine):
    engine = python_engine("""
        @engine.kernel("ai.onnx.Abs")
        def kernel(x):
            raise opgauge.Decline("not today")
    """)
    run = opgauge("test", write_cases(ABS, abs_case()), "--engine", engine)
    assert (run.code, run.only["status"], run.only["reason"]) == (1, "declined", "not today")
