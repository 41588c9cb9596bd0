"""Ways to transpose into a buffer that exists already, and their verified, interleaved timing."""

from __future__ import annotations

import ctypes
import importlib.util
import os
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache, partial
from typing import Any, Callable

import numpy as np
from opgauge.kernels import copy

Call = Callable[[], object]


def opgauge_call(x: Any, axes: list[int], out: Any, threads: int) -> Call:
    view = x.transpose(axes)
    return lambda: copy(view, out, threads=threads)


def numpy_call(x: Any, axes: list[int], out: Any, threads: int) -> Call:
    return partial(np.copyto, out, x.transpose(axes))


def torch_call(x: Any, axes: list[int], out: Any, threads: int) -> Call:
    import torch

    torch.set_num_threads(threads)
    return partial(torch.from_numpy(out).copy_, torch.from_numpy(x).permute(axes))


def onnxruntime_call(x: Any, axes: list[int], out: Any, threads: int) -> Call:
    import onnxruntime
    from onnx import helper

    kind = helper.np_dtype_to_tensor_dtype(x.dtype)
    graph = helper.make_graph(
        [helper.make_node("Transpose", ["x"], ["y"], perm=axes)],
        "transpose",
        [helper.make_tensor_value_info("x", kind, x.shape)],
        [helper.make_tensor_value_info("y", kind, out.shape)],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(
        model.SerializeToString(), options, providers=["CPUExecutionProvider"]
    )
    binding = session.io_binding()
    binding.bind_input("x", "cpu", 0, x.dtype, x.shape, x.ctypes.data)
    binding.bind_output("y", "cpu", 0, out.dtype, out.shape, out.ctypes.data)
    return partial(session.run_with_iobinding, binding)


@cache
def pool_of(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads)


def memcpy_call(x: Any, out: Any, threads: int) -> Call:
    """The C library's, on equal shares; ctypes releases the GIL."""
    cuts = [x.nbytes * part // threads // 64 * 64 for part in range(threads)] + [x.nbytes]

    def move(begin: int, end: int) -> None:
        ctypes.memmove(out.ctypes.data + begin, x.ctypes.data + begin, end - begin)

    return lambda: list(pool_of(threads).map(move, cuts, cuts[1:]))


FRAMEWORKS = {"numpy": numpy_call, "torch": torch_call, "onnxruntime": onnxruntime_call}


def installed_frameworks() -> list[str]:
    return [name for name in FRAMEWORKS if importlib.util.find_spec(name)]


def wait_for_pools_to_sleep() -> None:
    """A rival's workers spin for a while after its last call."""
    for _ in range(100):
        before = time.process_time()
        time.sleep(0.005)
        if time.process_time() - before < 0.001:
            return


def spread_threads() -> None:
    """Linux may wake a pool on its caller's CPU, which would halve a rival's speed for a turn."""
    allowed = os.sched_getaffinity(0)
    others = allowed - {ctypes.CDLL(None).sched_getcpu()}
    for thread in set(map(int, os.listdir("/proc/self/task"))) - {os.getpid()}:
        with suppress(OSError):
            os.sched_setaffinity(thread, others)
            os.sched_setaffinity(thread, allowed)


def time_turn(call: Call) -> float:
    """Calls for 30 ms, and at least once; the first half warms up.

    Short calls go in batches, since reading the clock can take as long as they do.
    """
    times: list[float] = []
    batch = 1
    deadline = time.perf_counter() + 0.03
    while time.perf_counter() < deadline or not times:
        start = time.perf_counter()
        for _ in range(batch):
            call()
        spent = time.perf_counter() - start
        times.append(spent / batch)
        if len(times) == 1:
            spread_threads()
        if spent < 1e-4:
            batch *= 2
    return statistics.median(times[len(times) // 2 :])


def is_far_behind(name: str, times: dict[str, list[float]]) -> bool:
    """A framework that takes long, and twice as long as another, needs no more turns."""
    best = {rival: min(times[rival]) for rival in FRAMEWORKS if times.get(rival)}
    return name in best and best[name] > max(0.1, 2 * min(best.values()))


def race(
    shape: list[int], axes: list[int], dtype: str, names: list[str], threads: int, rounds: int
) -> dict[str, float]:
    """Median seconds of each contender. The buffer is wiped before a turn, and checked after."""
    bits = np.dtype(f"u{np.dtype(dtype).itemsize}")
    # With the top two bits clear, a float is finite.
    x = np.random.default_rng(1).integers(0, 1 << 8 * bits.itemsize - 2, shape, bits).view(dtype)
    transposed = np.ascontiguousarray(x.transpose(axes))
    out = np.empty_like(transposed)
    builders = {"opgauge": opgauge_call, **FRAMEWORKS}
    calls = {
        name: memcpy_call(x, out, threads)
        if name == "memcpy"
        else builders[name](x, axes, out, threads)
        for name in names
    }
    times: dict[str, list[float]] = {name: [] for name in names}
    for _ in range(rounds):
        for name, call in calls.items():
            if is_far_behind(name, times):
                continue
            out.view(np.uint8).fill(0xFF)
            wait_for_pools_to_sleep()
            times[name].append(time_turn(call))
            expected = x if name == "memcpy" else transposed
            if not np.array_equal(out.view(bits).ravel(), expected.view(bits).ravel()):
                raise SystemExit(f"{name} is wrong on {dtype} {shape} with axes {axes}")
    return {name: statistics.median(samples) for name, samples in times.items()}
