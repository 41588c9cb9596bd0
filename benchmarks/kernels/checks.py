"""How opgauge.kernels.unique behaves, peers aside. Each check gives rows of a table."""

from __future__ import annotations

import multiprocessing
import re
import statistics
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, Callable

import numpy as np
from opgauge.kernels import unique

Row = tuple[str, float]  # what was measured, and the figure
OUTPUTS: dict[str, dict[str, Any]] = {
    "values": {},
    "inverse and counts": {"return_inverse": True, "return_counts": True},
}


def median_seconds(*calls: Callable[[], object], rounds: int = 7) -> list[float]:
    """Interleaved, so that a change in the machine's load touches all alike."""
    samples: list[list[float]] = [[] for _ in calls]
    for _ in range(rounds):
        for call, times in zip(calls, samples):
            call()
            start = time.perf_counter()
            call()
            times.append(time.perf_counter() - start)
    return [statistics.median(times) for times in samples]


def random_integers(dtype: str, shape: Any, distinct: int | None = None, axis: int = 0) -> Any:
    """Full-range values; drawn from `distinct` elements or slices, if that is given."""
    generator, limits = np.random.default_rng(1), np.iinfo(np.dtype(dtype))
    if distinct is None:
        return generator.integers(limits.min, limits.max, shape, np.dtype(dtype))
    pool = random_integers(dtype, (*shape[:axis], distinct, *shape[axis + 1 :]))
    return pool.take(generator.integers(0, distinct, shape[axis]), axis)


def call_overhead() -> Iterator[Row]:
    """Microseconds per call from Python on 16 elements."""
    for dtype in "int64", "float32":
        x = random_integers("int16", (16,)).astype(dtype)

        def many_calls(x: Any = x) -> None:
            for _ in range(1000):
                unique(x)

        yield dtype, median_seconds(many_calls, rounds=31)[0] * 1e3


def scaling() -> Iterator[Row]:
    """Time for 80 million elements over that for 8 million."""
    for dtype, distinct in ("int32", None), ("int64", None), ("int64", 1000):
        large = random_integers(dtype, (80_000_000,), distinct)
        for outputs, options in OUTPUTS.items():
            small_time, large_time = median_seconds(
                partial(unique, large[:8_000_000], **options),
                partial(unique, large, **options),
                rounds=3,
            )
            yield f"{dtype}, {distinct or 'all'} distinct, {outputs}", large_time / small_time


def awkward_inputs(size: int) -> dict[str, Any]:
    random = random_integers("int64", (size,))
    shuffled = np.random.default_rng(2).permutation(size)
    return {
        "sorted": np.sort(random),
        "reversed": np.sort(random)[::-1].copy(),
        "all equal": np.full(size, 7),
        "only high bits differ": shuffled << (63 - size.bit_length()),
        "multiples of 2^12": shuffled << 12,
        "multiples of 2^32, repeated": shuffled % 5000 << 32,
        "i * 2654435761 mod 2^32": np.arange(size) * 2654435761 % 2**32,
        "a misleading prefix": np.concatenate([shuffled[: size // 2] % 4, random[size // 2 :]]),
        "one far outlier": np.append(random[1:] >> 24, 2**62),
        "every scale": random >> shuffled % 64,
    }


def awkward() -> Iterator[Row]:
    """Time over that for distinct random int64; the worst of 2^16 and 2^22, with any outputs."""
    worst: dict[str, float] = {}
    for size in 2**16, 2**22:
        inputs = awkward_inputs(size)
        arrays = [random_integers("int64", (size,)), *inputs.values()]
        for options in OUTPUTS.values():
            usual, *times = median_seconds(
                *(partial(unique, x, **options) for x in arrays), rounds=3
            )
            for name, seconds in zip(inputs, times):
                worst[name] = max(worst.get(name, 0), seconds / usual)
    yield from worst.items()


def resident_bytes(field: str) -> int:
    found = re.search(rf"{field}:\s*(\d+) kB", Path("/proc/self/status").read_text())
    assert found
    return int(found[1]) * 1024


def scratch_bytes(x: Any, options: dict[str, Any]) -> int:
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = resident_bytes("VmRSS")
    outputs = unique(x, True, True, True, **options)
    return resident_bytes("VmHWM") - before - sum(output.nbytes for output in outputs)


def scratch() -> Iterator[Row]:
    """Peak MiB beside the input and all four outputs, in a new process."""
    size = 2**22
    hard = awkward_inputs(size)
    inputs: dict[str, tuple[Any, dict[str, Any]]] = {
        "int32, all distinct": (random_integers("int32", (size,)), {}),
        "int64, a quarter distinct": (random_integers("int64", (size,), size // 4), {}),
        "int64, unsorted": (random_integers("int64", (size,)), {"sorted": False}),
        "int64, 1000 distinct": (random_integers("int64", (size,), 1000), {}),
        "int64, one far outlier": (hard["one far outlier"], {}),
        "int64, every scale": (hard["every scale"], {}),
        "int32 rows of 4, repeated": (random_integers("int32", (size, 4), size // 4), {"axis": 0}),
        "int16 4096x4096, axis 1": (random_integers("int16", (4096, 4096), 512, 1), {"axis": 1}),
    }
    for name, (x, options) in inputs.items():
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            used = process.submit(scratch_bytes, x, options).result()
        yield name, max(used, 0) / 2**20


CHECKS: dict[str, Callable[[], Iterator[Row]]] = {
    "overhead": call_overhead,
    "scaling": scaling,
    "awkward": awkward,
    "scratch": scratch,
}
