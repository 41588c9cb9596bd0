"""The framework engines, and through them the references and budgets, on the cases in cases/."""

import re
from pathlib import Path

import pytest

CASES = Path(__file__).resolve().parents[2] / "cases"
EDGE_FILES = [
    *(file for file in sorted(CASES.glob("*.*.*/test.json")) if "Unique" not in str(file)),
    CASES / "fused" / "test.json",
]
ALL_OUTPUTS = {"y": {}, "indices": {}, "inverse_indices": {}, "counts": {}}
# For each framework: the cases that fail by its own fault, and how. docs/frameworks.md lists them.
OVERFLOW = "on a probe.*got (NaN|-?inf)"
OWN_FAULTS = {
    "numpy": {},
    "onnxruntime": {
        r"Pool\.same-dilated": "shape",
        r"Attention\..*-float16": OVERFLOW,
        r"GroupNormalization\.": "common offset|constant rows|times the error budget",
        r"Shrink\.dtypes-float64": "fit float32",
        r"Cast\.narrow-to=float8_e4m3fn-saturate=0": "got -?448, expected NaN",
    },
    "torch": {r"(ConvTranspose|LpPool)\..*-float16": OVERFLOW},
}
# These show only on some draws, or on a CPU without VNNI.
OCCASIONAL_FAULTS = {
    "onnxruntime": r"(Integer|QLinear\w+)\.(u?int8-int8|per-channel)|NBits.*zero-points",
    "torch": r"NegativeLogLikelihoodLoss\.dtypes-b?float16",
}
QUANTIZED = {"ConvInteger", "MatMulNBits", "QLinearConv", "QLinearMatMul"}
LACKING = {
    "numpy": QUANTIZED | {"BiasGelu", "BiasSplitGelu", "Erf", "Gelu"},
    "onnxruntime": {"BiasSplitGelu", "GlobalLpPool", "GroupNormalization"},
    "torch": QUANTIZED,
}


@pytest.fixture(params=["numpy", "onnxruntime", "torch"])
def framework(request):
    if request.param == "torch":
        return ["--engine", "torch", "--python", request.getfixturevalue("torch_python")]
    return ["--engine", request.param]


def tensor(dtype, shape, values):
    return {"dtype": dtype, "shape": shape, "data": {"kind": "values", "values": values}}


def failures(run):
    cases = run.results["cases"]
    return {c["full_name"]: c["reason"] for c in cases if c["status"] not in ("passed", "declined")}


def test_frameworks_pass_every_edge_case_that_they_accept(opgauge, framework):
    run = opgauge("test", *EDGE_FILES, *framework, "--seed=0", timeout=1800)
    name, failed = framework[1], failures(run)
    for pattern, symptom in OWN_FAULTS[name].items():
        reasons = [failed.pop(case) for case in list(failed) if re.search(pattern, case)]
        assert reasons, f"{pattern} passes now"
        assert all(re.search(symptom, reason) for reason in reasons), reasons
    occasional = OCCASIONAL_FAULTS.get(name, "^$")
    assert {case: why for case, why in failed.items() if not re.search(occasional, case)} == {}
    cases = run.results["cases"]
    passed = [case["op"] for case in cases if case["status"] == "passed"]
    never_passed = {case["op"].split(".")[2] for case in cases if case["op"] not in passed}
    assert never_passed == LACKING[name]
    assert len(passed) > 0.85 * len(cases)


def test_unique_gives_each_set_of_outputs_in_both_orders(opgauge, write_cases, framework):
    asked = {name: {"outputs": {name: {}}} for name in ALL_OUTPUTS} | {
        "all": {"outputs": ALL_OUTPUTS}
    }
    case = {
        "name": "keys",
        "inputs": {"x": {"dtype": "int64", "shape": [30, 4], "dist": "distinct", "repeats": 2}},
        "outputs": {"y": {}},
        "sweep": {"attrs.sorted": [0, 1], "attrs.axis": [None, 0, -1], "asked": asked},
    }
    run = opgauge("test", write_cases("ai.onnx.Unique", case), *framework)
    assert [case["status"] for case in run.results["cases"]] == ["passed"] * 30


def test_onnxruntime_declines_a_kernel_that_it_lacks(opgauge, write_cases):
    case = {"name": "narrow", "inputs": {"x": tensor("uint16", [2], [1, 1])}}
    run = opgauge("test", write_cases("ai.onnx.Unique", case), "--engine", "onnxruntime")
    assert run.only["status"] == "declined"
    assert "Unique" in run.only["reason"]


def test_a_frameworks_own_fault_is_not_hidden(opgauge, write_cases, framework):
    rows = tensor("float32", [4, 2], [5, 0, "NaN", 0, 3, 0, "NaN", 0])
    case = {"name": "nan", "attrs": {"axis": 0}, "inputs": {"x": rows}}
    run = opgauge("test", write_cases("ai.onnx.Unique", case), *framework)
    assert run.only["status"] == "wrong"


def test_operator_mode_binds_new_buffers_on_every_call(opgauge, write_cases):
    case = {"name": "small", "inputs": {"x": {"dtype": "float32", "shape": [64, 64]}}}
    path = write_cases("ai.onnx.Softmax", case)
    run = opgauge(
        "bench", path, "--engine", "onnxruntime", "--baseline", "none", "--mode", "operator"
    )
    assert run.only["status"] == "passed"


@pytest.mark.parametrize(("factor", "status"), [("alpha", "passed"), ("1", "wrong")])
def test_onnxruntime_judges_an_unknown_op(opgauge, write_cases, python_engine, factor, status):
    engine = python_engine(f"""
        @engine.kernel("ai.onnx.Elu")
        def elu(x, alpha):
            return np.where(x < 0, {factor} * np.expm1(x), x)
    """)
    # The schema makes alpha a float, however it is spelt.
    case = {
        "name": "elu",
        "attrs": {"alpha": 2},
        "inputs": {"x": {"dtype": "float32", "shape": [99]}},
    }
    path = write_cases("ai.onnx.Elu", case)
    run = opgauge("test", path, "--engine", engine, "--reference", "onnxruntime")
    assert run.only["status"] == status


def test_onnxruntime_needs_no_onnx_package(opgauge, write_cases, tmp_path):
    (tmp_path / "onnx.py").write_text("raise ImportError")
    case = {
        "name": "narrow-indices",
        "inputs": {"x": tensor("float32", [2, 2], [1, 2, 3, 4]), "at": tensor("uint32", [1], [1])},
        "outputs": {"y": tensor("float32", [1, 2], [3, 4])},
    }
    path = write_cases("ai.onnx.Gather", case)
    run = opgauge("test", path, "--engine", "onnxruntime", env={"PYTHONPATH": str(tmp_path)})
    assert run.only["status"] == "passed"


@pytest.mark.parametrize(
    ("op", "source"),
    [
        (
            "MatMul",
            """
            @engine.kernel("ai.onnx.MatMul")
            def through_float16(a, b):
                return np.asarray(a.astype("f2").astype(a.dtype) @ b.astype("f2").astype(b.dtype))
            """,
        ),
        (
            "Conv",
            """
            @engine.kernel("ai.onnx.Conv")
            def one_tap_short(x, w, *, pads):
                w = w.copy()
                w[:, -1, -1, -1] = 0
                padded = np.pad(x, [(0, 0), (0, 0), (1, 1), (1, 1)])
                windows = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), (2, 3))
                return np.einsum("nchwij,mcij->nmhw", windows, w, order="C")
            """,
        ),
    ],
    ids=["matmul", "conv"],
)
def test_default_budgets_fail_a_cut_corner(opgauge, python_engine, op, source):
    cases = CASES / f"ai.onnx.{op}" / "test.json"
    run = opgauge("test", cases, "--filter", "*long-sum", "--engine", python_engine(source))
    assert run.only["status"] == "wrong"
    assert "budget" in run.only["reason"]
