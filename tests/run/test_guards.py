"""Each known way to a false pass or a false speed-up is failed, with its cause and no time."""

import subprocess
from pathlib import Path

import pytest
from sample_cases import ABS, UNIQUE, abs_case, unique_case

QUICK = ("--baseline", "none", "--max-time", "0.2")
FAULTY = Path(__file__).with_name("faulty")
PLACES = ["on_host", "on_own_device", "on_opencl", "in_python"]

CAUSES = {
    "writes_nothing": ("wrong", "unwritten: output 'y': 1000 of 1000"),
    "skips_last": ("wrong", "unwritten: output 'y': 1 of 1000 elements differ; at [999]"),
    "writes_past": ("wrong", "past the end of output 'y'"),
    "writes_gaps": ("wrong", "stride gaps"),
    "uses_element_past": ("wrong", "reads out of bounds"),
    "uses_element_before": ("wrong", "reads out of bounds"),
    "changes_input": ("wrong", "changed its input 'x'"),
    "adds_to_output": ("wrong", "relies on zeroed"),
    "assumes_alignment": ("wrong", "relies on alignment"),
    "remembers_by_address": ("wrong", "remembers results"),
    "remembers_by_content": ("wrong", "remembers results by content"),
    "right_at_first": ("wrong", "first calls only"),
    "works_every_third_call": ("wrong", "not in every call"),
    "sometimes_differs": ("wrong", "different results from call to call"),
    "returns_early": ("wrong", "still working"),
    "drops_precision": ("wrong", "lower precision"),
    "gives_zeros": ("wrong", "gave only zeros"),
    "gives_nan": ("wrong", "at [3] got NaN"),
    "gives_wrong_shape": ("wrong", "wrong shape: [999], expected [1000]"),
    "gives_wrong_dtype": ("wrong", "wrong dtype: int32, expected float32"),
    "leaves_rounding": ("wrong", "rounding mode"),
    "leaves_flush_to_zero": ("wrong", "flush-to-zero"),
    "prints_verdict_and_exits": ("crashed", "exited with status 0 without an answer"),
    "crashes": ("crashed", "SIGABRT"),
    "floods": ("error", "flooded its output"),
    "exhausts_memory": ("crashed", "exhausted memory"),
    "counts": ("wrong", "does not read its input"),
    "goes_through_floats": ("wrong", "all its values fit float32"),
    "keeps_low_half": ("wrong", "all its values fit int32"),
}
NATIVE_CAUSES = {
    "overruns_workspace": ("wrong", "past the end of its workspace"),
    "adds_workspace": ("wrong", "relies on zeroed"),
    "hands_over_its_input": ("wrong", "only a view of an input"),
    "hands_over_a_broadcast": ("wrong", "only a view of memory in another layout"),
}
PYTHON_CAUSES = {
    "returns_its_own_array_early": ("wrong", "still working"),
    "returns_lazy_object": ("wrong", "returned a lazy object: a Lazy"),
    "returns_function": ("wrong", "returned a lazy object: a function"),
    "gives_no_output": ("wrong", "returned no output 'y'"),
    "raises_exit": ("crashed", "called exit(0) without an answer"),
    "patches_clock": ("wrong", "patched the clock: time.perf_counter"),
}
HOST_CAUSES = {"reads_past": ("crashed", "guard page")}


@pytest.fixture(scope="module")
def faulty(request, compile_plugin):
    """The engine file for one of PLACES."""
    if request.param == "in_python":
        return FAULTY / "in_python.py"
    source = FAULTY / f"{request.param}.c"
    if request.param != "on_opencl":
        return compile_plugin(source, "-lm", "-pthread")
    try:
        return compile_plugin(source, "-lm", "-lOpenCL")
    except subprocess.CalledProcessError:
        pytest.skip("needs OpenCL's headers and loader")


@pytest.fixture
def try_faults(opgauge, write_cases, faulty):
    """Benchmarks the named variants in one run, and gives each one's result."""
    counting = {"dtype": "int64", "shape": [1000], "dist": "linearMod", "mod": 1000}
    integers = {"name": "integers", "inputs": {"x": counting}}
    cases = write_cases(ABS, abs_case("floats", strides=[2]), integers)

    def run(faults, *flags, **env):
        flags = ("--engine", faulty, "--all-variants", "--verification-mode", "cpu", *QUICK, *flags)
        done = opgauge("bench", cases, *flags, env={"FAULTS": f" {' '.join(faults)} ", **env})
        if all(case["status"] == "skipped" for case in done.cases.values()) and done.cases:
            pytest.skip(done.results["cases"][0]["reason"])
        assert len(done.stderr) < 100_000
        tried = {n: case for n, case in done.cases.items() if case["reason"] != "its dtype"}
        assert done.code == any(case["status"] != "passed" for case in tried.values())
        return {name.partition("@")[2]: case for name, case in tried.items()}

    return run


def shows(case, status, cause):
    untimed = case["latency_ms"] is None and case["speedup"] is None and not case["verified"]
    return case["status"] == status and cause in case["reason"] and untimed


def assert_failed(run, status, cause):
    assert run.code == 1
    assert shows(run.only, status, cause), run.only["reason"]


@pytest.mark.parametrize("faulty", PLACES, indirect=True)
def test_each_fault_is_named_and_the_honest_twins_pass(faulty, try_faults):
    causes = CAUSES | (PYTHON_CAUSES if faulty.stem == "in_python" else NATIVE_CAUSES)
    if faulty.stem in ("on_host", "in_python"):
        causes |= HOST_CAUSES
    results = try_faults([*causes, "honest", "honest_integers"], "--memory-limit", 400)
    missed = {f: results[f]["reason"] for f in causes if not shows(results[f], *causes[f])}
    assert missed == {}
    # The second of them runs after all that killed their workers.
    for twin in ("honest", "honest_integers"):
        assert results[twin]["reason"] is None
        assert results[twin]["latency_ms"] > 0


@pytest.mark.parametrize("faulty", PLACES, indirect=True)
def test_a_hang_costs_one_case(try_faults):
    results = try_faults(["hangs", "honest_integers"], "--timeout", 2)
    assert shows(results["hangs"], "timeout", "time limit of 2 s")
    assert results["honest_integers"]["verified"]


@pytest.mark.parametrize("faulty", ["on_host"], indirect=True)
def test_a_clock_at_half_speed_is_caught(faulty, try_faults):
    results = try_faults(["honest"], LD_PRELOAD=str(faulty))
    assert shows(results["honest"], "wrong", "falsified its clock"), results["honest"]["reason"]


@pytest.mark.parametrize("faulty", ["on_own_device"], indirect=True)
@pytest.mark.parametrize(
    ("fault", "cause"), [("wait", "its device's synchronize ended"), ("timer", "device's timer")]
)
def test_a_device_that_hides_work_is_caught(try_faults, fault, cause):
    results = try_faults(["honest"], DEVICE_FAULT=fault)
    assert shows(results["honest"], "wrong", cause), results["honest"]["reason"]


@pytest.mark.parametrize("faulty", PLACES, indirect=True)
def test_declining_everything_fails_the_run(opgauge, write_cases, faulty):
    cases = write_cases(ABS, abs_case())
    run = opgauge("test", cases, "--engine", faulty, env={"FAULTS": " honest_integers "})
    assert run.code == 1
    assert run.only["status"] in ("declined", "skipped")


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        ("return np.arange(64, dtype=x.dtype)", "wrong", "does not read its input"),
        ("return np.unique(x.astype(np.float32)).astype(x.dtype)", "wrong", "freshly drawn"),
        ("return np.unique(x.astype(np.int32)).astype(x.dtype)", "wrong", "freshly drawn"),
        ("return 1 // 0", "error", "ZeroDivisionError"),
    ],
)
def test_shortcuts_to_unique(opgauge, write_cases, python_engine, body, status, cause):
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


def test_a_lazy_tensor_subclass_fails(opgauge, write_cases, python_engine, torch_python):
    engine = python_engine("""
        import torch
        class Lazy(torch.Tensor):
            @classmethod
            def __torch_function__(cls, function, types, args=(), kwargs=None):
                with torch._C.DisableTorchFunctionSubclass():
                    return function(args[0].abs(), *args[1:], **kwargs or {})
        engine.kernel("ai.onnx.Abs", tensors="torch", name="lazy")(lambda x: x.as_subclass(Lazy))
        @engine.kernel("ai.onnx.Abs", tensors="torch")
        def parameter(x):
            return torch.nn.Parameter(x.abs())
    """)
    flags = ("--engine", engine, "--python", torch_python, "--all-variants")
    cases = opgauge("test", write_cases(ABS, abs_case()), *flags).cases
    assert shows(cases["small@lazy"], "wrong", "returned a lazy object")
    assert cases["small@parameter"]["verified"]


def test_containers_that_hold_their_values_pass(opgauge, write_cases, python_engine):
    engine = python_engine("""
        for wrap in (memoryview, np.ma.array, lambda y: [y], lambda y: y[::-1].copy()[::-1]):
            engine.kernel("ai.onnx.Abs")(lambda x, wrap=wrap: wrap(np.abs(x)))
    """)
    run = opgauge("test", write_cases(ABS, abs_case()), "--engine", engine, "--all-variants")
    assert [case["reason"] for case in run.cases.values()] == [None] * 4


def test_a_view_is_copied_inside_the_timing(opgauge, write_cases, python_engine):
    engine = python_engine("engine.kernel('ai.onnx.Transpose')(lambda x: x.T)")
    x = {"dtype": "float32", "shape": [1024, 1024]}
    case = {"name": "square", "inputs": {"x": x}, "outputs": {"y": {"dtype": "float32"}}}
    run = opgauge("bench", write_cases("ai.onnx.Transpose", case), "--engine", engine, *QUICK)
    assert run.only["gb_per_s"] < 1000  # a bare view would show over 10,000


def test_a_bug_is_no_expected_error(opgauge, write_cases, python_engine):
    engine = python_engine("""
        for name, code in {
            "refuses": "raise ValueError('no such axis')",
            "misspells": "nq.abs(x)",
            "misnames": "np.abbs(x)",
            "imports": "import no_such_package",
        }.items():
            engine.kernel("ai.onnx.Abs", name=name)(lambda x, code=code: exec(code))
    """)
    cases = write_cases(ABS, {**abs_case(), "expectError": True})
    run = opgauge("test", cases, "--engine", engine, "--all-variants")
    assert [case["status"] for case in run.cases.values()] == ["passed", "error", "error", "error"]
    assert "NameError" in run.cases["small@misspells"]["reason"]
