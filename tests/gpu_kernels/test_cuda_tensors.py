"""`opgauge.kernels` on CUDA tensors, against the mock driver, whose memory is the host's."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

# NumPy arrays that pass for a library's device arrays.
PRELUDE = """
import contextlib, ctypes, dataclasses, sys, types
import numpy as np
from opgauge import kernels
from opgauge._dlpack import borrow

driver = ctypes.CDLL("libcuda.so.1")

def wait_for(stream):
    driver.cuStreamSynchronize(ctypes.c_void_p(stream))

def moved(tensor, device_type, device_id=0):
    lent = borrow(tensor)
    region = dataclasses.replace(lent.region, device_type=device_type, device_id=device_id)
    return dataclasses.replace(lent, region=region)

class Array:
    def __init__(self, host, device_id=0):
        self.host, self.lent, self.streams = host, moved(host, 2, device_id), []
        self.__dlpack_device__ = self.lent.__dlpack_device__

    def __dlpack__(self, stream=None):
        self.streams.append(stream)
        return self.lent.__dlpack__()

# A device's allocator reuses memory in the stream's order, and the host's under queued work.
def kept(array, everything=[]):
    everything.append(array)
    return array

def refuses(kind, words, call, *arguments, **keywords):
    try:
        call(*arguments, **keywords)
    except kind as error:
        assert words in str(error), error
    else:
        raise AssertionError(words)

x = (np.arange(600, dtype=np.int32).reshape(20, 30) * 7 % 11).T
"""


@pytest.fixture
def run(mock_cuda, built):
    package = built("mock_cuda").parents[2] / "lib" / "opgauge" / "python"

    def run_source(source, python=sys.executable):
        done = subprocess.run(
            [python, "-c", PRELUDE + textwrap.dedent(source)],
            env={**os.environ, **mock_cuda, "PYTHONPATH": f"{package}:{Path(__file__).parent}"},
            capture_output=True,
            text=True,
            timeout=300,
        )
        if "cannot import name '_kernels'" in done.stderr and python != sys.executable:
            pytest.skip("PyTorch's interpreter is not of the version that opgauge was built for")
        assert done.returncode == 0, done.stderr

    return run_source


def test_any_dlpack_tensor_gives_finished_tensors_of_its_library(run):
    run("""
        def on_host(result):
            assert result.__dlpack_device__() == (2, 0)
            lent = moved(result, 1)
            return np.from_dlpack(lent).copy()

        given = Array(x)
        results = kernels.unique(given, True, True, True)
        assert given.streams == [1]
        for got, want in zip(results, np.unique(x, True, True, True)):
            np.testing.assert_array_equal(on_host(got), want, strict=True)
        assert on_host(kernels.unique(Array(x[:0]))).shape == (0,)

        Array.__array_namespace__ = lambda self: types.SimpleNamespace(
            from_dlpack=lambda result: Array(on_host(result))
        )
        np.testing.assert_array_equal(kernels.copy(Array(x[::-1])).host, x[::-1], strict=True)

        out = Array(np.zeros((30, 40), np.int32)[:, ::2])
        assert kernels.copy(given, out) is out
        np.testing.assert_array_equal(out.host, x)

        refuses(ValueError, "only one of", kernels.copy, given, np.empty_like(x))
        refuses(ValueError, "only one of", kernels.copy, x, out)
        refuses(ValueError, "out on device 1", kernels.copy, given, Array(x.copy(), 1))
        refuses(ValueError, "has shape [30, 20]", kernels.copy, given, Array(x.T.copy()))
        refuses(ValueError, "axis 2 is out of range", kernels.unique, given, axis=2)
        refuses(TypeError, "is not an integer", kernels.unique, given, axis=0.5)
        assert driver.cuCtxPopCurrent_v2(ctypes.byref(ctypes.c_void_p())) != 0, "a context is left"
    """)


def test_cupy_arrays_are_worked_on_in_their_current_stream(run):
    run("""
        class ndarray(Array):
            device = contextlib.nullcontext()
            dtype = property(lambda self: self.host.dtype)
            data = property(lambda self: types.SimpleNamespace(ptr=self.host.ctypes.data))

        sys.modules["cupy"] = types.SimpleNamespace(
            ndarray=ndarray,
            empty=lambda shape, dtype: kept(ndarray(np.full(shape, -1, dtype))),
            cuda=types.SimpleNamespace(get_current_stream=lambda: types.SimpleNamespace(ptr=4096)),
        )
        given = ndarray(x)
        values, copied = kernels.unique(given), kernels.copy(given)
        assert given.streams == [4096, 4096]
        assert (values.host == -1).all() and (copied.host == -1).all(), "it waited for the outputs"
        wait_for(4096)
        np.testing.assert_array_equal(values.host, np.unique(x), strict=True)
        np.testing.assert_array_equal(copied.host, x, strict=True)
    """)


def test_torch_tensors_are_worked_on_in_their_current_stream(run, torch_python):
    source = """
        import torch, torch_check

        class OnDevice(torch.Tensor):
            is_cuda = True
            get_device = lambda self: 0

            def new_empty(self, *arguments, **keywords):
                return kept(super().new_empty(*arguments, **keywords))

        def to_host(tensor):
            wait_for(4096)
            return tensor.as_subclass(torch.Tensor)

        torch.cuda.current_stream = lambda device: types.SimpleNamespace(cuda_stream=4096)
        torch_check.check(lambda tensor: tensor.as_subclass(OnDevice), to_host)

        given = torch.ones(3).as_subclass(OnDevice)
        tracked = given.clone().requires_grad_()
        refuses(ValueError, "requires a gradient", kernels.copy, given, tracked)
        refuses(TypeError, "dtype complex64", kernels.unique, given.to(torch.complex64))
    """
    run(source, torch_python)
