"""What bounds a case, how it scales with threads, and where its time goes."""

import subprocess
from pathlib import Path

import pytest

ABS = "ai.onnx.Abs"
ALONE = ("--baseline", "none", "--max-time", 0.02)
EXAMPLE = Path(__file__).resolve().parents[2] / "examples" / "abs.c"


def vector(name, length):
    return {"name": name, "inputs": {"x": {"dtype": "float32", "shape": [length]}}}


def test_the_bound_is_named(opgauge, write_cases):
    square = {"dtype": "float32", "shape": [128, 128], "constant": False}
    files = [
        write_cases(ABS, vector("one", 1), vector("row", 1 << 15)),
        write_cases(
            "ai.onnx.MatMul", {"name": "mm", "inputs": {"a": square, "b": square}}, name="mm.json"
        ),
    ]
    run = opgauge("bench", *files, "--engine", "numpy", "--threads", 1, *ALONE)
    assert [case["bound"] for case in run.cases.values()] == ["latency", "l2", "compute"]
    assert run.cases["mm"]["roof_instructions"].startswith("float32 ")
    assert all(word in run.stdout for word in (" bound", " latency", " compute"))
    cold = opgauge("bench", files[0], "--engine", "numpy", "--cache", "cold", *ALONE)
    assert cold.cases["row"]["roof_level"] == "memory"


def test_a_masked_feature_leaves_the_roof_too(opgauge, write_cases):
    square = {"dtype": "bfloat16", "shape": [8, 8]}
    cases = write_cases("ai.onnx.MatMul", {"name": "a", "inputs": {"a": square, "b": square}})
    masked = ("--disable-cpu-features", "avx512f,amx-tile,bf16")
    run = opgauge("bench", cases, "--engine", "reference-cpu", *masked, *ALONE)
    assert run.only["roof_instructions"].startswith("float32 ")
    assert "avx512" not in run.only["roof_instructions"]


def test_a_cases_own_flops_count_for_an_op_of_ones_own(opgauge, write_cases, python_engine):
    engine = python_engine("""
        @engine.reference("my.Cube")
        @engine.kernel("my.Cube")
        def cube(x):
            return x * x * x
    """)
    metrics = {"metrics": [{"type": "gflops", "value": "2 * numel(shapes.x)"}]}
    case = {**vector("a", 1000), "outputs": {"y": {}}, "bench": metrics}
    run = opgauge("bench", write_cases("my.Cube", case), "--engine", engine, *ALONE)
    assert run.only["flops"] == 2000
    assert run.only["roof_gflops"] > 0


def test_several_counts_of_threads_show_the_scaling(opgauge, write_cases, python_engine):
    engine = python_engine("""
        import os, time
        @engine.kernel("ai.onnx.Abs")
        def kernel(x, threads):
            assert os.environ["OMP_NUM_THREADS"] == str(threads)
            time.sleep(0.016 / threads**2)
            return np.abs(x)
    """)
    cases = write_cases(ABS, vector("a", 16))
    run = opgauge("bench", cases, "--engine", engine, "--threads", "4,1,2", *ALONE)
    assert list(run.cases) == ["a@threads=1", "a@threads=2", "a@threads=4"]
    one, two, four = run.cases.values()
    assert (one["threads"], one["scaling"], four["threads"]) == (1, None, 4)
    assert 1.2 < two["scaling"] < four["scaling"]
    assert "threads gain" in run.stdout


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["tune", "--threads", "1,2"], "tune takes one count of --threads"),
        (["bench", "--threads", "1,2", "--in-process"], "--in-process takes one count"),
        (["bench", "--threads", "1,0"], "--threads"),
        (["test", "--profile"], "use opgauge bench"),
    ],
)
def test_what_cannot_work_is_refused(opgauge, words, message):
    run = opgauge(*words)
    assert run.code != 0
    assert message in run.stderr


def test_a_profile_names_the_function_and_its_lines(opgauge, write_cases):
    if subprocess.run("perf stat -e task-clock:u true", shell=True, capture_output=True).returncode:
        pytest.skip("perf cannot run here")
    cases = write_cases(ABS, vector("a", 1 << 14))
    run = opgauge("bench", cases, "--engine", EXAMPLE, "--profile", *ALONE)
    profile = run.only["profile"]
    assert profile["functions"][0]["file"].startswith("abs-")
    assert profile["functions"][0]["share"] > 0.5
    assert profile["lines"][0]["place"].startswith("abs.c:")
    assert f"at {profile['lines'][0]['place']}" in run.stdout
    assert (run.only["cycles"] is None) == any("no counters" in why for why in profile["missing"])


def test_without_perf_the_profile_says_so(opgauge, write_cases):
    flags = ["--engine", "reference-cpu", "--profile", *ALONE]
    run = opgauge("bench", write_cases(ABS, vector("a", 16)), *flags, env={"PATH": "/nonexistent"})
    assert run.code == 0
    assert "perf is not installed" in run.stdout


def test_torch_sums_in_float32_unless_the_case_allows_less(torch_python, prefix):
    script = """
import torch
from opgauge.engines.torch_engine import allow_on_cuda
matmul = torch.backends.cuda.matmul
for precision in ["bfloat16", "tf32", None]:
    allow_on_cuda(precision)
    print(matmul.allow_bf16_reduced_precision_reduction,
          matmul.allow_fp16_reduced_precision_reduction, matmul.allow_tf32)
"""
    env = {"PYTHONPATH": str(prefix / "lib/opgauge/python")}
    said = subprocess.check_output([torch_python, "-c", script], env=env, text=True)
    assert said.splitlines() == ["True True True", "False False True", "False False False"]
