"""An op that opgauge does not know, with its reference function beside its kernel."""

import pytest

X = {"dtype": "float32", "shape": [8, 33]}
ROW_NORM = """
    @engine.reference("my.RowNorm")
    def expected(x, power=2):
        return (np.abs(x.astype(np.float64)) ** power).sum(1)
"""


def test_the_reference_judges_in_another_process_and_can_be_the_baseline(
    opgauge, write_cases, python_engine
):
    engine = python_engine("""
    seen = set()

    @engine.reference("my.RowNorm")
    def expected(x, power):
        seen.add("reference")
        return (np.abs(x.astype(np.float64)) ** power).sum(1)

    @engine.kernel("my.RowNorm")
    def kernel(x, power):
        assert not seen
        return (np.abs(x) ** power).sum(1)
    """)
    cases = write_cases("my.RowNorm", {"name": "a", "attrs": {"power": 3}, "inputs": {"x": X}})
    run = opgauge("bench", cases, "--engine", engine, "--baseline=reference", "--max-time=0.05")
    # A busy machine may add its own.
    warnings = run.lasting_warnings(run.only)
    assert (run.code, run.only["reference"], warnings) == (0, "mine.reference", [])
    assert run.only["fastest_baseline"] == "mine.reference"
    assert opgauge("test", cases, "--engine", engine, "--in-process").code == 0


@pytest.mark.parametrize("flags", [[], ["--reference", "mine.py"]])
def test_a_wrong_shape_fails_and_the_kernel_never_judges(
    opgauge, write_cases, python_engine, flags
):
    engine = python_engine(ROW_NORM + '    engine.kernel("my.RowNorm")(lambda x: (x * x).sum(0))')
    cases = write_cases("my.RowNorm", {"name": "a", "inputs": {"x": X}})
    run = opgauge("test", cases, "--engine", engine, *flags)
    assert run.only["status"] == "wrong"
    assert "[8]" in run.only["reason"]


def test_every_generated_input_is_drawn_anew(opgauge, write_cases, python_engine):
    engine = python_engine("""
    engine.reference("my.Xor")(lambda a, b: a ^ b)
    first = []

    @engine.kernel("my.Xor")
    def remembers_b(a, b):
        first.append(b.copy())
        return a ^ first[0]
    """)
    keys = {"dtype": "int32", "shape": [64], "min": 0, "max": 1000}
    cases = write_cases("my.Xor", {"name": "a", "inputs": {"a": keys, "b": keys}})
    assert "freshly drawn" in opgauge("test", cases, "--engine", engine).only["reason"]


def test_draws_keep_to_the_range_and_their_lack_is_told(opgauge, write_cases, python_engine):
    engine = python_engine("""
    engine.reference("my.Low")(lambda x: x)
    engine.kernel("my.Low")(lambda x: np.maximum(x, 1))
    """)
    ranged = {"dtype": "float32", "shape": [512], "min": 1, "max": 2}
    fixed = {"dtype": "int32", "shape": [8], "dist": "constant", "value": 3}
    cases = [{"name": name, "inputs": {"x": x}} for name, x in [("a", ranged), ("b", fixed)]]
    run = opgauge("test", write_cases("my.Low", *cases), "--engine", engine)
    assert run.code == 0, run.stdout
    assert "not tried on other inputs" not in str(run.cases["a"])
    assert "not tried on other inputs" in str(run.cases["b"])


def test_an_engine_cannot_vouch_for_itself_on_a_known_op(opgauge, write_cases, python_engine):
    engine = python_engine("""
    engine.kernel("ai.onnx.Abs")(engine.reference("ai.onnx.Abs")(lambda x: -x))
    """)
    cases = write_cases("ai.onnx.Abs", {"name": "a", "inputs": {"x": X}})
    case = opgauge("test", cases, "--engine", engine).only
    assert (case["status"], case["reference"]) == ("wrong", "cpu")


def test_what_leaves_a_case_unjudged_is_explained(opgauge, write_cases, python_engine):
    engine = python_engine("""
    engine.kernel("*")(lambda x: (x + 1, x + 2))
    engine.reference("my.Two")(lambda x: (x + 1, x + 2))
    engine.reference("my.Broken")(lambda x: 1 // 0)
    """)
    cases = [{"name": op, "op": f"my.{op}", "inputs": {"x": X}} for op in ("Two", "Broken", "None")]
    cases.append({**cases[0], "name": "listed", "outputs": {"a": {}, "b": {}}})
    run = opgauge("test", write_cases("my.Two", *cases), "--engine", engine)
    assert "list them in the case's 'outputs'" in run.cases["Two"]["reason"]
    assert "ZeroDivisionError" in run.cases["Broken"]["reason"]
    assert "@engine.reference" in run.cases["None"]["reason"]
    assert [case["status"] for case in run.cases.values()] == ["error"] * 3 + ["passed"]


def test_kernels_and_references_take_torch_tensors(
    opgauge, write_cases, python_engine, torch_python
):
    engine = python_engine("""
    import torch

    @engine.reference("my.Silu", tensors="torch")
    def expected(x):
        return x.double() * torch.sigmoid(x.double())

    @engine.kernel("my.Silu", tensors="torch")
    def silu(x):
        assert x.stride() == (1, 8)
        return torch.nn.functional.silu(x)
    """)
    case = {"name": "a", "inputs": {"x": {"shape": [8, 33], "strides": [1, 8]}}}
    cases = write_cases("my.Silu", {**case, "sweep": {"dtype": ["float32", "bfloat16"]}})
    run = opgauge("test", cases, "--engine", engine, "--python", torch_python)
    assert [case["status"] for case in run.cases.values()] == ["passed"] * 2
