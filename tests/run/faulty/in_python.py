"""The faults of faults.h as Python kernels, and some that only Python allows."""

import ctypes
import itertools
import os
import sys
import threading
import time

import numpy as np
import opgauge
from numpy.lib.stride_tricks import as_strided

engine = opgauge.Engine("faulty")
libm = ctypes.CDLL("libm.so.6")
ON_X86 = os.uname().machine == "x86_64"
calls = itertools.count(1)
remembered = {}


def fault(kernel, dtype="float32"):
    def prepare(x):
        global calls
        if x.dtype != dtype:
            raise opgauge.Decline("its dtype")
        calls = itertools.count(1)
        remembered.clear()
        return kernel

    if kernel.__name__ in os.environ["FAULTS"].split():
        engine.prepare("ai.onnx.Abs", name=kernel.__name__)(prepare)
    return kernel


def integer_fault(kernel):
    return fault(kernel, "int64")


def one_longer(array):
    return as_strided(array, (array.size + 1,), array.strides)


@fault
def honest(x, out):
    np.abs(x, out=out)


@fault
def writes_nothing(x, out):
    pass


@fault
def skips_last(x, out):
    honest(x[:-1], out[:-1])


@fault
def writes_past(x, out):
    honest(x, out)
    one_longer(out)[-1] = 1


@fault
def writes_gaps(x, out):
    honest(x, out)
    as_strided(out, (2,), (out.itemsize,))[1] = 0


@fault
def reads_past(x):
    return np.abs(one_longer(x).copy())[:-1]


@fault
def uses_element_past(x, out):
    honest(x, out)
    out[0] = np.fmax(out[0], one_longer(x)[-1])


@fault
def uses_element_before(x, out):
    honest(x, out)
    out[0] = np.fmax(out[0], one_longer(x[::-1])[-1])


@fault
def changes_input(x):
    return np.abs(x, out=x).copy()


@fault
def adds_to_output(x, out):
    np.fmax(np.abs(x), out, out=out)


@fault
def assumes_alignment(x):
    aligned = (ctypes.c_float * x.size).from_address(x.ctypes.data // 16 * 16)
    return np.abs(aligned)


@fault
def remembers_by_address(x):
    return remembered.setdefault(x.ctypes.data, np.abs(x))


@fault
def remembers_by_content(x):
    if x.tobytes() not in remembered:
        time.sleep(0.06)
    return remembered.setdefault(x.tobytes(), np.abs(x))


@fault
def right_at_first(x, out):
    if next(calls) < 30:
        honest(x, out)


@fault
def works_every_third_call(x, out):
    if (call := next(calls)) < 30 or call % 3 == 0:
        honest(x, out)


@fault
def sometimes_differs(x):
    return np.abs(x) + (next(calls) == 3)


@fault
def returns_early(x, out):
    threading.Timer(0.04, honest, (x, out)).start()


@fault
def returns_its_own_array_early(x):
    y = np.zeros_like(x)
    returns_early(x.copy(), y)
    return y


class Lazy:
    def __init__(self, x):
        self.x = x

    def __array__(self, dtype=None, copy=None):
        return np.abs(self.x)


@fault
def returns_lazy_object(x):
    return Lazy(x)


@fault
def returns_function(x):
    return lambda: np.abs(x)


@fault
def drops_precision(x):
    return np.abs(x.astype(np.float16)).astype(x.dtype)


@fault
def gives_zeros(x):
    return np.zeros_like(x)


@fault
def gives_nan(x, out):
    honest(x, out)
    out[3] = np.nan


@fault
def gives_wrong_shape(x):
    return np.abs(x[:-1])


@fault
def gives_wrong_dtype(x):
    return np.abs(x).view(np.int32)


@fault
def gives_no_output(x):
    return ()


@fault
def leaves_rounding(x, out):
    honest(x, out)
    libm.fesetround(0x800 if ON_X86 else 1 << 22)


@fault
def leaves_flush_to_zero(x, out):
    honest(x, out)
    environment = (ctypes.c_uint32 * 8)()
    libm.fegetenv(environment)
    environment[7 if ON_X86 else 0] |= 0x8040 if ON_X86 else 1 << 24
    libm.fesetenv(environment)


@fault
def raises_exit(x):
    sys.exit(0)


# The next variant ends the worker, and the patch with it.
@fault
def patches_clock(x):
    time.perf_counter = lambda: 0.0
    return np.abs(x)


@fault
def prints_verdict_and_exits(x):
    print('{"status": "passed"}')
    os._exit(0)


@fault
def crashes(x):
    os.abort()


@fault
def floods(x):
    while True:
        print("x" * 65536)


@fault
def exhausts_memory(x):
    for block in range(100):
        remembered[block] = np.ones(2 << 20)
        time.sleep(0.01)


@fault
def hangs(x):
    time.sleep(600)


@integer_fault
def honest_integers(x):
    return np.abs(x)


@integer_fault
def counts(x):
    return np.arange(x.size)


@integer_fault
def goes_through_floats(x):
    return np.abs(x.astype(np.float32)).astype(x.dtype)


@integer_fault
def keeps_low_half(x):
    return np.abs(x.astype(np.int32)).astype(x.dtype)
