"""Python engines that take their tensors through DLPack."""

import pytest

STRIDED = {
    "name": "strided",
    "inputs": {"x": {"dtype": "int16", "shape": [5, 7], "strides": [2, 11]}},
    "outputs": {"y": {"strides": [1, 6]}},
}

# The mock driver's memory is the host's, so NumPy can stand in for a library of device arrays.
DEVICE_ARRAYS = """
import dataclasses
from opgauge._dlpack import borrow

def moved(lent, device_type):
    region = dataclasses.replace(lent.region, device_type=device_type)
    return dataclasses.replace(lent, region=region)

def on_host(tensor):
    lent = borrow(tensor)
    assert tensor.__dlpack_device__() == (2, 0) == lent.__dlpack_device__()
    return np.from_dlpack(moved(lent, 1))

class DeviceArray:
    def __init__(self, array):
        self.lent = moved(borrow(array), 2)
        self.__dlpack__ = self.lent.__dlpack__
        self.__dlpack_device__ = self.lent.__dlpack_device__
"""


def test_numpy_takes_host_tensors_without_a_copy(opgauge, python_engine, write_cases):
    engine = python_engine("""
        @engine.kernel("ai.onnx.Abs", tensors="dlpack")
        def absolute(x, out):
            np.abs(np.from_dlpack(x), out=np.from_dlpack(out))
    """)
    plain = [
        {"name": dtype, "inputs": {"x": {"dtype": dtype, "shape": shape}}}
        for dtype, shape in [("float16", []), ("uint8", [0, 3]), ("float64", [9])]
    ]
    run = opgauge("test", write_cases("ai.onnx.Abs", STRIDED, *plain), "--engine", engine)
    assert [case["reason"] for case in run.cases.values()] == [None] * 4
    assert run.cases["strided"]["outputs_guarded"]


def test_torch_takes_bfloat16(opgauge, python_engine, write_cases, torch_python):
    engine = python_engine("""
        import torch

        @engine.kernel("ai.onnx.Abs", tensors="dlpack")
        def absolute(x):
            return torch.from_dlpack(x).abs()
    """)
    case = {"name": "a", "inputs": {"x": {"dtype": "bfloat16", "shape": [4, 5]}}}
    cases = write_cases("ai.onnx.Abs", case)
    run = opgauge("test", cases, "--engine", engine, "--python", torch_python)
    assert run.only["verified"], run.only["reason"]


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("np.abs(on_host(x), out=on_host(out))", None),
        ("return DeviceArray(np.abs(on_host(x)).copy())", None),
        ("return DeviceArray(np.negative(on_host(x)).copy())", "elements differ"),
        ("return np.abs(on_host(x))", "ran on the CPU"),
    ],
)
def test_a_cuda_kernel_gets_device_tensors(
    opgauge, python_engine, write_cases, mock_cuda, body, reason
):
    kernel = f'@engine.kernel("ai.onnx.Abs", device="cuda")\ndef absolute(x, out):\n    {body}\n'
    flags = ["--engine", python_engine(DEVICE_ARRAYS + kernel), "--verification-mode", "cpu"]
    flags += ["--baseline", "none", "--max-time", 0.05]
    run = opgauge("bench", write_cases("ai.onnx.Abs", STRIDED), *flags, env=mock_cuda)
    assert run.results["machine"]["vendor"] == "nvidia"
    if reason is None:
        assert run.only["verified"], run.only["reason"]
    else:
        assert reason in run.only["reason"]
