"""The kit's parts, the most telling first. On OpenCL, what needs CUDA is left out."""

from __future__ import annotations

import functools
import importlib.util
import json
import math
import sys
from collections.abc import Callable
from pathlib import Path
from statistics import geometric_mean
from typing import Any

from kit_tools import CASES, KIT, Part, find_cuda_tool

TUNED = "--engine=tuned-gpu"
UNIQUE = CASES / "ai.onnx.Unique"


def microseconds(milliseconds: float | None) -> str:
    return "" if milliseconds is None else f"{1e3 * milliseconds:.1f}"


def vector(name: str, length: int, dtype: str = "float32", **more: Any) -> Any:
    return {"name": name, "inputs": {"x": {"dtype": dtype, "shape": [length], **more}}}


def device_tests(part: Part, name: str, only: str = "*") -> list[object]:
    kind = "cuda" if part.is_cuda else "opencl"
    return [KIT / "tests" / f"{name}_tests", "--gtest_brief=1", f"--gtest_filter={only}/{kind}"]


def timing(part: Part) -> None:
    """The harness itself: its device, its clock, and what a fault leaves behind."""
    part.succeeds("the device's tests pass", *device_tests(part, "device"))
    if not part.is_cuda:
        part.say("left out: kernels of known times, which need CUDA")
        return
    known = KIT / "known_times.cu"
    cases = part.write_cases("known", "Abs", [vector(f"n{n}", n) for n in (32, 64, 16)])
    flags = [f"--engine={known}:HOST_US=100,DEVICE_US=40", f"--baseline={known}:DEVICE_US=80"]
    for cache in ["warm", "cold"]:
        words = ["bench", cases, "--filter=n32", f"--cache={cache}", *flags]
        for case in part.opgauge(f"kernels of known times run, {cache}", *words)["cases"]:
            time, launch = case["latency_ms"] or 0, case["launch_ms"] or 0
            part.check(0.039 < time < 0.048, f"40 us on the device reads {microseconds(time)}")
            part.check(launch > 0.1, f"over 100 us on the host reads {microseconds(launch)}")
            part.check(1.8 < (case["speedup"] or 0) < 2.1, f"2x reads {case['speedup']}")
            part.say(f"clock {case['clock_mhz']} MHz; kernels {case['kernels']}")
    faulty = f"--engine={known}:FAULTS_AT=64"
    results = part.opgauge("a bad access fails the run", "test", cases, faulty, status=1)
    statuses = [case["status"] for case in results["cases"]]
    part.check(statuses == ["passed", "error", "passed"], f"it fails one case: {statuses}")


def verify(part: Part) -> None:
    """The tuned kernels and the GPU reference, against the CPU."""
    for op in ["Transpose"] if part.arguments.small else ["Unique", "Transpose", "Slice", "Expand"]:
        cases = CASES / f"ai.onnx.{op}" / "test.json"
        part.opgauge(f"tuned-gpu passes the cases of {op}", "test", cases, TUNED)
        count = 10 if part.arguments.small else 300
        part.opgauge(f"and {count} random ones", "test", cases, TUNED, f"--fuzz={count}")
    if not part.arguments.small:
        part.succeeds("the GPU reference's tests pass", *device_tests(part, "reference_gpu"))
        part.succeeds("the kernels' tests pass", *device_tests(part, "gpu_kernels"))


def roofs(part: Part) -> None:
    """The library's own GEMM and Add should come near each roof, and not pass it."""
    side = 64 if part.arguments.small else 4096
    device = {"requires": {"device": "cuda" if part.is_cuda else "opencl"}}

    def pair(name: str, dtype: str, shape: list[int], **more: Any) -> Any:
        operand = {"dtype": dtype, "shape": shape, "constant": False}
        return {"name": name, "inputs": {"a": operand, "b": operand}, **device, **more}

    dtypes = ["bfloat16", "float16", "float32", "float64"]
    products = [pair(dtype, dtype, [side, side]) for dtype in dtypes]
    products.append(pair("tf32", "float32", [side, side], precision="tf32"))
    sums = [pair(f"add-{n}", "float32", [n]) for n in (side * side // 16, side * side * 4)]
    files = part.write_cases("sums", "Add", sums), part.write_cases("products", "MatMul", products)
    flags = [f"--engine={'torch' if part.is_cuda else 'reference-gpu'}", "--baseline=none"]
    cases = part.opgauge("they pass", "bench", *files, *flags, "--no-guards")["cases"]
    keys = ["name", "bound", "gb_per_s", "roof_gb_per_s", "gflops", "roof_gflops"]
    keys += ["roof_instructions", "roof_share", "clock_mhz", "throttling"]
    part.table(keys, [[str(case[key] or "") for key in keys] for case in cases])
    shares = [case["roof_share"] or math.inf for case in cases]
    part.check(max(shares, default=0) <= 1.05, "each has a roof, and stays within 105% of it")


def time_unique(part: Part, path: Path) -> None:
    baselines = f"torch,{KIT / 'cub_baseline.cu'}" if part.is_cuda else "numpy"
    words = ["bench", path, TUNED, "--cache=cold", f"--baseline={baselines}"]
    cases = part.opgauge("tuned-gpu passes", *words)["cases"]

    def row(case: Any) -> list[str]:
        rivals = (
            f"{one['engine']} {microseconds(one['latency_ms']) or one['status']}"
            for one in case["baselines"]
        )
        speedup = f"{case['speedup']:.2f}x" if case["speedup"] else ""
        return [case["name"], microseconds(case["latency_ms"]), ", ".join(rivals), speedup]

    part.table(["Case", "Ours, us", "Baselines, us", "Speed-up"], list(map(row, cases)))
    if speedups := [case["speedup"] for case in cases if case["speedup"]]:
        mean, worst = geometric_mean(speedups), min(speedups)
        part.say(f"geometric mean of {len(speedups)}: {mean:.2f}x; worst {worst:.2f}x")


def public(part: Part) -> None:
    """Unique on the 17 public cases, with a cold cache."""
    time_unique(part, UNIQUE / "bench.json")


def large(part: Part) -> None:
    """Unique on many keys, from few distinct ones to all."""
    count = 2048 if part.arguments.small else 1 << 24
    cases = [
        vector(f"{dtype}-{distinct}-distinct", count, dtype, dist="distinct", count=distinct)
        | {"outputs": {"y": {}}}
        for dtype in ["int32", "int64"]
        for distinct in [8, 1000, count // 16, count]
    ]
    time_unique(part, part.write_cases("large", "Unique", cases[:: 8 if count < 4096 else 1]))


def transposes(part: Part) -> None:
    """Each against the driver's copy of as many bytes, which is what moves no axis."""
    n = 8 if part.arguments.small else 64
    orders = [([n * n, 4 * n * n], [1, 0]), ([n * n + 1, 3 * n * n - 1], [1, 0])]
    orders += [([n, 4 * n, n, n], order) for order in ([0, 2, 3, 1], [2, 1, 0, 3], [3, 2, 1, 0])]
    if part.arguments.hptt:
        listed = json.loads(part.arguments.hptt.read_text())["cases"]
        orders = [(one["row_major_shape"], one["row_major_axes"]) for one in listed]

    def case(shape: list[int], order: list[int]) -> Any:
        name = f"{'x'.join(map(str, shape))}-{''.join(map(str, order))}"
        x = {"dtype": "float32", "shape": shape}
        return {"name": name, "attrs": {"perm": order}, "inputs": {"x": x}}

    pairs = [(case(shape, order), case([math.prod(shape)], [0])) for shape, order in orders]
    cases = list({one["name"]: one for pair in pairs for one in pair}.values())
    # One comparison of each result; the guards would move each tensor many times more.
    words = [part.write_cases("transposes", "Transpose", cases), TUNED, "--no-guards"]
    timed = part.opgauge("tuned-gpu passes", "bench", *words, "--cache=cold", "--baseline=none")
    rates = {one["name"]: one["gb_per_s"] for one in timed["cases"] if one["gb_per_s"]}
    shares = {
        moved["name"]: rates[moved["name"]] / rates[dense["name"]]
        for moved, dense in pairs
        if moved["name"] in rates and dense["name"] in rates
    }
    rows = [[name, f"{rates[name]:.1f}", f"{share:.0%}"] for name, share in shares.items()]
    part.table(["Case", "GB/s", "Of the copy"], rows)
    if shares:
        mean, worst = geometric_mean(shares.values()), min(shares.values())
        part.say(f"geometric mean of {len(shares)}: {mean:.0%}; worst {worst:.0%}")


def unique_dim(part: Part) -> None:
    """Unique along an axis."""
    time_unique(part, UNIQUE / "unique_dim.json")


def python(part: Part) -> None:
    """`opgauge.check` on a Triton kernel, and the kernels on PyTorch's tensors."""
    if not part.is_cuda:
        part.say("left out: it needs CUDA")
        return
    if importlib.util.find_spec("triton"):
        part.succeeds("a Triton softmax passes", sys.executable, KIT / "tests/softmax.py")
    else:
        part.say("left out: a Triton softmax, as Triton is not installed")
    if part.run(sys.executable, "-c", "import opgauge.kernels")[0] == 0:
        part.succeeds("CUDA tensors pass", sys.executable, KIT / "tests/torch_check.py")
    else:
        part.say("left out: opgauge.kernels, as the kit was built for another Python")


def sanitize(tool: str, part: Part) -> None:
    program = find_cuda_tool("compute-sanitizer") if part.is_cuda else None
    if program is None:
        part.say("left out: it needs CUDA and compute-sanitizer")
        return
    command = [program, "--error-exitcode=1", f"--tool={tool}", *device_tests(part, "gpu_kernels")]
    part.succeeds(f"the kernels' tests pass under {tool}", *command)


PARTS: dict[str, Callable[[Part], None]] = {
    part.__name__: part
    for part in [timing, verify, roofs, public, large, transposes, python, unique_dim]
} | {
    tool: functools.partial(sanitize, tool)
    for tool in ["memcheck", "racecheck", "synccheck", "initcheck"]
}
