"""The kernels of kernels.c, which opgauge runs as a plugin, and survey.py calls from here."""

import ctypes
import functools
import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import onnx_references as ops
from catalog import F32, LARGE, OFFSET, SHAPE, STRIDES, UNDEFINED, Catalog, on

HERE = Path(__file__).resolve().parent
zoo = Catalog(plugin="kernels.c")


@functools.cache
def library():
    with tempfile.TemporaryDirectory() as folder:
        flags = ["-O2", "-shared", "-fPIC", f"-I{HERE.parents[1] / 'include'}"]
        command = [
            os.environ.get("CC", "cc"),
            *flags,
            HERE / zoo.plugin,
            "-o",
            f"{folder}/zoo.so",
            "-lm",
        ]
        subprocess.run(command, check=True)
        return ctypes.CDLL(f"{folder}/zoo.so")


def call(name, x, bug):
    y = np.zeros(x.shape, np.float32)
    sizes = map(ctypes.c_int64, (*x.shape, x.strides[0] // x.itemsize))
    library().call_variant((bug or f"{name}-mended").encode(), x.ctypes, y.ctypes, *sizes)
    return y


for name, kind, reference in [
    ("c-tail-lanes-zero", OFFSET, ops.softmax),
    ("c-exp-unclamped", LARGE, ops.softmax),
    ("c-ignores-row-stride", STRIDES, ops.softmax),
    # beta = 0 times a NaN that was there: https://github.com/ROCm/rocm-libraries/pull/8426
    ("c-zero-times-output", UNDEFINED, ops.softmax),
    # Offsets in int32: https://github.com/triton-lang/triton/issues/832
    ("c-32-bit-offsets", SHAPE, ops.relu),
    ("c-16-bit-row-number", SHAPE, ops.relu),
    ("c-ignores-last-stride", SHAPE, ops.relu),
    # A maximum that loses NaN: https://github.com/apache/tvm/issues/19579
    ("c-drops-nan", SHAPE, ops.relu),
]:
    zoo.fault(name, kind, on(reference, x=F32(8, 100)))(functools.partial(call, name))
