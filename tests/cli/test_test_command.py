"""The contract of `opgauge test`: engines, flags, exit codes and messages."""

import json
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from sample_cases import ABS, UNIQUE, abs_case, unique_case

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"


@pytest.mark.parametrize("in_process", [(), ("--in-process",)])
@pytest.mark.parametrize("example", ["abs.c", "abs.py", "unique.c"])
def test_the_examples_run(opgauge, write_cases, compile_plugin, example, in_process):
    source = EXAMPLES / example
    assert len(source.read_text().splitlines()) < 60
    engine = compile_plugin(source) if source.suffix == ".c" else source
    cases = write_cases(ABS, abs_case()) if "abs" in example else write_cases(UNIQUE, unique_case())
    flags = ("--baseline", "numpy", "--max-time", "0.05", *in_process)
    run = opgauge("bench", cases, "--engine", engine, *flags)
    assert run.code == 0, run.stdout + run.stderr
    assert run.only["speedup"] > 0


def test_in_process_means_the_commands_own_process(opgauge, write_cases, python_engine):
    engine = python_engine("""
        import os
        print("parent", os.getppid())
        engine.kernel("ai.onnx.Abs")(lambda x: np.abs(x))
    """)
    cases = write_cases(ABS, abs_case())
    run = opgauge("test", cases, "--engine", engine, "--in-process", "--json", "-")
    assert f"parent {Path('/proc/self').resolve().name}" in run.stderr
    assert json.loads(run.stdout)["cases"][0]["status"] == "passed"


def test_python_kernels_get_what_they_name(opgauge, write_cases, python_engine):
    engine = python_engine("""
        @engine.prepare("ai.onnx.Unique")
        def prepare(x, sorted, threads):
            assert (x.dtype, x.shape, x.strides, sorted, threads) == ("int32", (4096,), (1,), 1, 3)
            def kernel(x, outputs, out):
                assert outputs == (True, False, True, False)
                values, out[2][:] = np.unique(x, return_inverse=True)
                return values
            return kernel
    """)
    case = unique_case(outputs=("y", "inverse_indices"), attrs={"sorted": 1})
    run = opgauge("test", write_cases(UNIQUE, case), "--engine", engine, "--threads", 3)
    assert run.code == 0, run.stdout


def test_an_attribute_may_follow_an_absent_input(opgauge, write_cases, python_engine):
    engine = python_engine("engine.kernel('ai.onnx.Conv')(lambda x, w, group: x * w)")
    inputs = {"x": {"dtype": "float32", "shape": [1, 1, 5]}}
    inputs["w"] = {"dtype": "float32", "shape": [1, 1, 1]}
    case = {"name": "scale", "attrs": {"group": 1}, "inputs": inputs, "outputs": {"y": {}}}
    assert opgauge("test", write_cases("ai.onnx.Conv", case), "--engine", engine).code == 0


def test_a_tolerance_for_exact_values_does_not_fail_other_draws(opgauge, write_cases):
    ones = {"dtype": "float32", "shape": [32, 32], "data": {"kind": "constant", "value": 1}}
    case = {"name": "ones", "inputs": {"a": ones, "b": ones}, "outputs": {"y": {"tolerance": 0}}}
    assert opgauge("test", write_cases("ai.onnx.MatMul", case), "--engine", "numpy").code == 0


def test_a_kernel_that_ignores_an_attribute_declines(opgauge, write_cases, python_engine):
    engine = python_engine("engine.kernel('ai.onnx.Unique')(lambda x: np.unique(x))")
    run = opgauge("test", write_cases(UNIQUE, unique_case(attrs={"axis": 0})), "--engine", engine)
    assert run.only["status"] == "declined"
    assert "'axis'" in run.only["reason"]


def test_all_variants_are_run_or_gated(opgauge, write_cases, python_engine):
    engine = python_engine("""
        engine.kernel("ai.onnx.Abs", name="both", cpu_features="avx2,sve")(lambda x: 1 // 0)
        engine.kernel("ai.onnx.Abs", name="right")(lambda x: np.abs(x))
        engine.kernel("ai.onnx.Abs", name="wrong")(lambda x: x + 0)
    """)
    cases = write_cases(ABS, abs_case())
    assert opgauge("test", cases, "--engine", engine).only["variant"] == "right"
    run = opgauge("test", cases, "--engine", engine, "--all-variants")
    statuses = {name: case["status"] for name, case in run.cases.items()}
    assert statuses == {"small@both": "skipped", "small@right": "passed", "small@wrong": "wrong"}


def test_a_failure_is_dumped_and_replays(opgauge, write_cases, python_engine, tmp_path):
    engine = python_engine("engine.kernel('ai.onnx.Abs')(lambda x: x + 0)")
    cases = write_cases(ABS, abs_case("other"), abs_case("odd [name]"))
    run = opgauge("test", cases, "--engine", engine, "--dump", "dump", "--filter", "odd*")
    (folder,) = (tmp_path / "dump").iterdir()
    x = np.load(folder / "input_x.npy")
    assert np.array_equal(np.load(folder / "output_y.npy"), x)
    assert np.array_equal(np.load(folder / "expected_y.npy"), np.abs(x))
    assert opgauge(*shlex.split(run.only["replay"])[1:]).only["reason"] == run.only["reason"]
    reseeded = opgauge("test", cases, "--engine", engine, "--filter", "odd*", "--seed", 5)
    assert reseeded.only["reason"] != run.only["reason"]


def test_expect_error_passes_only_on_a_refusal(opgauge, write_cases):
    refused = {**unique_case("refused", attrs={"axis": 7}), "expectError": True}
    answered = {**unique_case("answered"), "expectError": True}
    run = opgauge("test", write_cases(UNIQUE, refused, answered))
    assert [case["status"] for case in run.cases.values()] == ["passed", "wrong"]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"inputs": {"x": {"dtype": "flaot32", "shape": [4]}}}, "did you mean 'float32'"),
        ({"inputs": {"x": {"dtype": "int32", "shape": [10**12]}}}, "limit"),
        ({"outputs": {"y": {"dtype": "int32", "shape": [63]}}}, "the reference gives [64]"),
        ({"bench": {"metrics": [{"type": "bandwidth", "value": "4 * nmel(shapes.x)"}]}}, "numel"),
    ],
)
def test_a_bad_case_is_invalid_and_the_rest_run(opgauge, write_cases, change, cause):
    run = opgauge("test", write_cases(UNIQUE, {**unique_case("bad"), **change}, unique_case()))
    assert (run.code, [case["status"] for case in run.cases.values()]) == (1, ["invalid", "passed"])
    assert cause in run.cases["bad"]["reason"]
    assert "cases.json:1" in run.cases["bad"]["reason"]


def test_malformed_json_names_its_line(opgauge, tmp_path):
    (tmp_path / "broken.json").write_text('{"op": "ai.onnx.Unique",\n"cases": [\n{"name" 1}]}')
    for command in ("test", "list"):
        run = opgauge(command, "broken.json")
        assert run.code == 1
        assert "broken.json:3" in run.stdout + run.stderr


def test_a_case_beyond_memory_is_skipped_with_the_sizes(opgauge, write_cases):
    run = opgauge("test", write_cases(UNIQUE, unique_case(shape=[60 * 2**30])))
    assert run.only["status"] == "skipped"
    assert "240.0 GiB" in run.only["reason"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("tset",), "did you mean 'test'"),
        (("test", "--engine", "tunde"), "did you mean 'tuned'"),
        (("test", "--engine", "absent.so"), "no such file"),
        (
            ("test", "--engine", __file__.replace("test_test_command", "../sample_cases")),
            "no engine",
        ),
        (("bench", "--baseline", "nunpy"), "did you mean 'numpy'"),
        (("bench", "--python", "/absent/python"), "is not a program"),
        (("test", "--timeout", "-1"), "above 0"),
        (("test", "--json", "/proc/absent/results.json"), "cannot write"),
        (("test", "--json", "/dev/full"), "No space left"),
        (("test", "--filter", "absent"), "matches none"),
        (("test", "--resume", "--json", "-"), "needs the --json FILE"),
        (("test", "absent.json"), "absent.json"),
    ],
)
def test_bad_arguments_exit_1_with_the_cause(opgauge, arguments, cause):
    run = opgauge(*arguments)
    assert run.code == 1
    assert cause in " ".join((run.stdout + run.stderr).split())


def test_an_interpreter_without_numpy_says_how_to_install_it(opgauge, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "bare"], check=True)
    run = opgauge("test", "--engine", "numpy", "--python", tmp_path / "bare/bin/python")
    assert run.code == 1
    assert "bare/bin/python -m pip install numpy" in run.stderr


def test_the_native_command_needs_no_python(opgauge):
    run = opgauge("bench", "--max-time", "0.01", env={"OPGAUGE_PYTHON": "absent"})
    assert run.code == 0
    assert all(baseline["unavailable"] for baseline in run.results["baselines"])
