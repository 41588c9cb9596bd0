"""A failure says what is wrong, and no more than its evidence shows."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from opgauge import Results
from sample_cases import ABS, UNIQUE, abs_case, unique_case

CRASHES = Path(__file__).with_name("faulty") / "crashes.c"
SCHEMA = Path(__file__).parents[2] / "schemas" / "results.schema.json"
MATMUL = "ai.onnx.MatMul"


def case_of(dtype="float32", **shapes):
    inputs = {k: {"dtype": dtype, "shape": v, "dist": "normal"} for k, v in shapes.items()}
    return {"name": "one", "inputs": inputs}


@pytest.fixture
def run_kernel(opgauge, write_cases, python_engine):
    def run(op, case, source, *flags, command="test"):
        engine = python_engine(f"{source}\nengine.kernel({op!r})(kernel)")
        return opgauge(command, write_cases(op, case), "--engine", engine, *flags)

    return run


def test_the_record_of_a_wrong_tail(run_kernel):
    source = "def kernel(a, b):\n y = a + b\n y[:, 32:] = (a - b)[:, 32:]\n return y"
    run = run_kernel("ai.onnx.Add", case_of(a=[9, 35], b=[35]), source)
    failure = Results(run.results)[0].failure
    assert (failure.stage, failure.guard, failure.output) == ("verify", None, "c")
    assert (failure.shape, failure.count) == ((9, 35), 27)
    assert failure.pattern == "only the last 3 columns"
    assert "pattern: only the last 3 columns" in run.stdout
    assert failure.map["cells"] == ["0" * 32 + "999"] * 9
    for element in failure.worst:
        a, b = (float(element["inputs"][name]) for name in "ab")
        assert float(element["got"]) == pytest.approx(a - b, abs=1e-6)
        assert float(element["expected"]) == pytest.approx(a + b, abs=1e-6)
        assert failure.max_absolute_error >= abs(2 * b) - 1e-6
    assert len(failure.worst) == 3
    described = json.loads(SCHEMA.read_text())["definitions"]["failure"]["properties"]
    assert set(run.only["failure"]) == set(described) == set(vars(failure))
    pytest.importorskip("jsonschema").validate(run.results, json.loads(SCHEMA.read_text()))


def test_inputs_are_not_given_where_others_count_too(run_kernel):
    run = run_kernel(MATMUL, case_of(a=[16, 16], b=[16, 16]), "kernel = lambda a, b: a @ b * 1.002")
    failure = run.only["failure"]
    assert failure["pattern"] == "always 1.002 times the answer"
    assert [element["inputs"] for element in failure["worst"]] == [{}] * 3
    assert failure["accepted_by"] is None


def test_a_case_that_did_not_fail_has_no_record(run_kernel):
    for body in ("return np.abs(x)", "raise opgauge.Decline('no')"):
        assert run_kernel(ABS, abs_case(), f"def kernel(x): {body}").only["failure"] is None


def test_a_failure_as_a_whole(run_kernel):
    case = {**abs_case(), "rmsTolerance": 1e-3}
    failure = run_kernel(ABS, case, "kernel = lambda x: np.abs(x) * 1.25").only["failure"]
    assert (failure["count"], failure["worst"], failure["map"]) == (0, [], None)
    assert failure["pattern"] == "always 1.25 times the answer"
    assert failure["max_relative_error"] == pytest.approx(0.25)


def test_a_failure_in_a_timed_round(run_kernel):
    source = """
import itertools
calls = itertools.count()
def kernel(x):
    y = np.abs(x)
    if next(calls) > 200:
        y[3::8] = np.nan
    return y"""
    run = run_kernel(ABS, abs_case(), source, "--baseline", "none", command="bench")
    failure = run.only["failure"]
    assert (failure["stage"], failure["count"]) == ("timing", 125)
    assert failure["pattern"] == "wrong where index % 8 == 3; each wrong element is NaN"
    assert failure["pattern"] in run.only["reason"]
    assert set(failure["worst"][0]["inputs"]) == {"x"}


def test_the_guard_and_the_traceback(run_kernel):
    source = "def check(x): assert x.ctypes.data % 16 == 0\ndef kernel(x): check(x); return abs(x)"
    failure = run_kernel(ABS, abs_case(), source).only["failure"]
    assert (failure["stage"], failure["guard"]) == ("verify", "misaligned")
    assert "line 4, in kernel" in failure["traceback"]
    assert "line 3, in check" in failure["traceback"]
    assert "_job.py" not in failure["traceback"]


def test_stages_before_the_kernel(run_kernel):
    source = "kernel = lambda x: x"
    assert run_kernel("my.Op", abs_case(), source).only["failure"]["stage"] == "reference"
    mismatched = case_of(a=[2, 3], b=[4, 5])
    assert run_kernel(MATMUL, mismatched, source).only["failure"]["stage"] == "case"


def test_nan_is_not_lower_precision(run_kernel):
    case = run_kernel(ABS, abs_case(), "kernel = lambda x: x * np.nan").only
    assert (case["failure"]["pattern"], case["failure"]["cause"]) == ("all NaN", None)
    assert "precision" not in case["reason"]


@pytest.mark.parametrize("period", [1, 2, 3, 4])
def test_an_answer_that_varies_reads_nothing_out_of_bounds(run_kernel, period):
    source = f"""
import itertools
calls = itertools.count()
kernel = lambda x: np.abs(x) + 1 + next(calls) // {period} % 2"""
    assert "out of bounds" not in run_kernel(ABS, abs_case(), source).only["reason"]


TF32 = """
cut = lambda x: (x.view("u4") & 0xFFFFE000).view("f4")
kernel = lambda a, b: cut(a) @ cut(b)"""
SPLIT_K = """
def kernel(a, b):
    halves = zip(np.split(a.astype("f4"), 2, 1), np.split(b.astype("f4"), 2))
    return sum((left @ right).astype(a.dtype) for left, right in halves)"""
COARSE = """
def kernel(a, b):
    y = a + b
    return y * (1 + (y.view("u4") % 7).astype("f4") * 2**-22 - 3 * 2**-22)"""


@pytest.mark.parametrize(
    ("op", "case", "source", "cause", "setting"),
    [
        (MATMUL, case_of(a=[32, 64], b=[64, 32]), TF32, "TF32", '"precision": "tf32"'),
        (MATMUL, case_of("f16", a=[32, 256], b=[256, 64]), SPLIT_K, "split-K", '"float16"'),
        ("ai.onnx.Add", case_of(a=[999], b=[999]), COARSE, "approximation", '"rmsTolerance"'),
    ],
    ids=["tf32", "split_k", "coarse"],
)
def test_a_near_miss_names_a_setting_that_accepts_it(run_kernel, op, case, source, cause, setting):
    failed = run_kernel(op, case, source).only
    accepted_by = failed["failure"]["accepted_by"]
    assert cause in failed["reason"]
    assert setting in accepted_by
    assert accepted_by in failed["reason"]
    assert run_kernel(op, case | json.loads(f"{{{accepted_by}}}"), source).only["verified"]


def test_no_setting_is_named_if_another_fault_remains(run_kernel):
    source = TF32 + " + np.float32(a.ctypes.data % 16)"
    failed = run_kernel(MATMUL, case_of(a=[32, 64], b=[64, 32]), source).only
    assert (failed["status"], failed["failure"]["accepted_by"]) == ("wrong", None)


def test_a_dropped_term_is_not_split_k(run_kernel):
    source = "kernel = lambda a, b: (a[:, 1:].astype('f4') @ b[1:].astype('f4')).astype(a.dtype)"
    failed = run_kernel(MATMUL, case_of("bf16", a=[8, 1024], b=[1024, 16]), source).only
    assert (failed["status"], failed["failure"]["accepted_by"]) == ("wrong", None)


@pytest.mark.skipif(not shutil.which("addr2line"), reason="needs binutils")
@pytest.mark.parametrize(
    ("crash", "access"),
    [
        (1, "8192 bytes past the end of output 'y' (element 3048 of 1000)"),
        (2, "8192 bytes before the start of input 'x' (element -2048 of 1000)"),
        (3, "SIGABRT"),
        (4, "past the end of output 'y'"),
        (5, "past the end of the stack"),
    ],
)
def test_a_crash_names_its_address_and_line(opgauge, write_cases, crash, access):
    cases = write_cases(ABS, abs_case())
    case = opgauge("test", cases, "--engine", CRASHES, env={"CFLAGS": f"-DCRASH={crash} -O1"}).only
    assert access in case["reason"]
    file, line = case["failure"]["source_line"].split(":")
    assert Path(file).name == CRASHES.name
    assert f"{file}:{line}" in case["reason"]
    # A frame is pushed on a function's first line too.
    assert crash == 5 or f"/* {crash} */" in CRASHES.read_text().splitlines()[int(line) - 1]


@pytest.mark.parametrize(("crash", "is_null"), [(0, True), (2, False)])
def test_an_unshaped_output_is_blamed_only_near_null(opgauge, write_cases, crash, is_null):
    cases = write_cases(UNIQUE, unique_case())
    case = opgauge("test", cases, "--engine", CRASHES, env={"CFLAGS": f"-DCRASH={crash}"}).only
    assert case["status"] == "crashed"
    assert ("allocate_output" in case["reason"]) == is_null


def test_a_native_crash_in_python(run_kernel):
    source = "import ctypes\ndef kernel(x):\n ctypes.string_at(x.ctypes.data + 12000, 4)"
    failure = run_kernel(ABS, abs_case(), source).only["failure"]
    assert "8000 bytes past the end of input 'x'" in failure["access"]
    assert failure["source_line"].endswith("mine.py:5")
    assert "line 5 in kernel" in failure["traceback"]


def test_the_replay_line_carries_the_compilers_variables(opgauge, write_cases, binary, tmp_path):
    variables = {"CFLAGS": "-DCRASH=1 -DWORDS='\"a b\"'", "LDLIBS": "-ldl"}
    case = opgauge("test", write_cases(ABS, abs_case()), "--engine", CRASHES, env=variables).only
    assert "LDLIBS=-ldl " in case["replay"]
    environment = {**opgauge.environment, "PATH": f"{binary.parent}:{os.environ['PATH']}"}
    again = subprocess.run(
        case["replay"] + " --json -", shell=True, cwd=tmp_path, env=environment, capture_output=True
    )
    assert json.loads(again.stdout)["cases"][0]["reason"] == case["reason"]
