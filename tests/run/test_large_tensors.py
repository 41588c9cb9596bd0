"""Tensors of 32 MiB or more are received and digested in place, under the same guards."""

import pytest

LARGE = {"dtype": "float32", "shape": [2**23 + 5]}
QUICK = ("--baseline=none", "--max-time=0.1")
KERNEL = """
    calls = 0

    @engine.kernel("ai.onnx.Add")
    def add(a, b, *, out):
        global calls
        calls += 1
        np.add(a, b, out=out)
        {fault}
"""
WRITABLE = "np.ctypeslib.as_array(np.ctypeslib.ctypes.cast(b.ctypes.data, FLOATS), b.shape)"
FLOATS = "    FLOATS = np.ctypeslib.ctypes.POINTER(np.ctypeslib.ctypes.c_float)\n"


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("out[-1] += 1", f"at [{2**23 + 4}]"),
        ("out[2**22] += calls > 13", "first calls only"),
        (f"{WRITABLE}[-1] = 7", "changed its input 'b'"),
    ],
)
def test_one_wrong_element_fails(opgauge, write_cases, python_engine, fault, cause):
    cases = write_cases("ai.onnx.Add", {"name": "large", "inputs": {"a": LARGE, "b": LARGE}})
    engine = python_engine(FLOATS + KERNEL.format(fault=fault))
    case = opgauge("bench", cases, "--engine", engine, *QUICK).only
    assert case["status"] == "wrong"
    assert cause in case["reason"]


@pytest.mark.parametrize(
    "layout",
    [
        {"inputs": {"a": LARGE, "b": {**LARGE, "constant": True}}},
        {"inputs": {"a": LARGE, "b": {**LARGE, "strides": [2]}}},
        {"inputs": {"a": LARGE, "b": {"dtype": "float32", "shape": [1]}}},
    ],
    ids=["weights", "strides", "small"],
)
def test_a_right_kernel_passes_beside_inputs_that_are_copied(
    opgauge, write_cases, python_engine, layout
):
    cases = write_cases("ai.onnx.Add", {"name": "large", **layout})
    engine = python_engine(KERNEL.format(fault=""))
    case = opgauge("bench", cases, "--engine", engine, *QUICK).only
    assert (case["status"], case["verified"]) == ("passed", True), case["reason"]


@pytest.mark.parametrize(("end", "status"), [("None", "passed"), ("-1", "wrong")])
def test_an_update_in_place(opgauge, write_cases, python_engine, end, status):
    case = {"name": "large", "inputs": {"a": LARGE, "b": LARGE}, "outputs": {"c": {"alias": "a"}}}
    engine = python_engine(f"""
        @engine.kernel("ai.onnx.Add")
        def add(a, b):
            a[:{end}] += b[:{end}]
    """)
    run = opgauge("bench", write_cases("ai.onnx.Add", case), "--engine", engine, *QUICK)
    assert run.only["status"] == status, run.stdout
