"""Verifies and benchmarks tuned-gpu. Exits 1 if a check fails; a missed target is only marked."""

from __future__ import annotations

import argparse
import json
import math
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import geometric_mean
from typing import Any, NamedTuple

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
UNIQUE = ROOT / "cases" / "ai.onnx.Unique"
PARTS = ["verify", "sanitize", "public", "large", "unique_dim", "hptt"]


class Figure(NamedTuple):
    title: str
    measured: list[float]
    target: float
    form: str = "{:.2f}x"


def run(*command: object, **options: Any) -> None:
    words = [str(word) for word in command]
    print("+", *words, file=sys.stderr, flush=True)
    if subprocess.run(words, stdout=sys.stderr, **options).returncode:
        sys.exit(f"failed: {' '.join(words)}")


def succeeds(*command: object, **options: Any) -> bool:
    return not subprocess.run([str(w) for w in command], capture_output=True, **options).returncode


def print_table(title: str, header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    lines = (f"| {' | '.join(cells)} |" for cells in [header, ["---"] * len(header), *rows])
    print(f"\n{title}\n", *lines, sep="\n", flush=True)


def find_cuda_tool(name: str) -> str | None:
    folder = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"), "bin")
    return shutil.which(name) or shutil.which(name, path=folder)


def cuda_tool(name: str) -> str:
    advice = "install the CUDA toolkit, and set CUDA_HOME"
    return find_cuda_tool(name) or sys.exit(f"{name} is missing: {advice}")


class Machine:
    """The device that tuned-gpu chooses, and the baselines for it."""

    def __init__(self, arguments: argparse.Namespace, folder: Path) -> None:
        self.arguments = arguments
        self.folder = folder
        x = {"dtype": "int32", "shape": [3]}
        first = self.write("first", "Unique", [{"name": "a", "inputs": {"x": x}}])
        self.device = self.opgauge("test", first)["machine"]["device"]
        self.is_cuda = self.device["kind"] == "cuda"
        self.torch_python = self.find_torch() if self.is_cuda else None
        self.tests = [arguments.build / "tests" / "gpu_kernels" / "gpu_kernels_tests"]
        self.tests += ["--gtest_brief=1", f"--gtest_filter=*/{self.device['kind']}"]

    def find_torch(self) -> str:
        given = self.arguments.python
        for python in [given] if given else [sys.executable, shutil.which("python3")]:
            if python and succeeds(python, "-c", "import torch; torch.zeros(1, device='cuda')"):
                return str(python)
        sys.exit("the baseline needs a PyTorch that can use CUDA; name its interpreter by --python")

    def write(self, name: str, op: str, cases: list[Any]) -> Path:
        path = self.folder / f"{name}.cases.json"
        path.write_text(json.dumps({"op": f"ai.onnx.{op}", "cases": cases}))
        return path

    def opgauge(self, command: str, path: Path, *options: object) -> Any:
        results = self.folder / f"{path.parent.name}.{path.name.split('.')[0]}.results.json"
        options = ("--engine=tuned-gpu", f"--json={results}", *options, *self.arguments.others)
        run(self.arguments.opgauge, command, path, "--timeout=300", *options)
        return json.loads(results.read_text())

    def bench(self, path: Path, baselines: str, *options: str) -> list[Any]:
        python = [f"--python={self.torch_python}"] if self.torch_python else []
        document = self.opgauge(
            "bench", path, "--cache=cold", f"--baseline={baselines}", *python, *options
        )
        for baseline in document["baselines"]:
            if baseline["unavailable"]:
                sys.exit(f"{baseline['engine']} is unavailable: {baseline['unavailable']}")
        return list(document["cases"])

    def unique_baselines(self) -> str:
        if not self.is_cuda:
            return "numpy"
        plugin = self.folder / "cub.so"
        if not plugin.exists():
            flags = ["-std=c++17", "-O2", "-arch=native", "-shared", "-Xcompiler=-fPIC"]
            source = HERE / "cub_baseline.cu"
            run(cuda_tool("nvcc"), *flags, f"-I{ROOT / 'include'}", source, "-o", plugin)
        return f"torch,{plugin}"


def verify(machine: Machine) -> None:
    run(*machine.tests)
    for op in ["Unique", "Transpose", "Slice", "Expand"]:
        machine.opgauge("test", ROOT / "cases" / f"ai.onnx.{op}")
        machine.opgauge("test", ROOT / "cases" / f"ai.onnx.{op}" / "test.json", "--fuzz=300")
    if machine.torch_python is None:
        return
    package = machine.arguments.build / "lib" / "opgauge" / "python"
    environment = {**os.environ, "PYTHONPATH": str(package)}
    if succeeds(machine.torch_python, "-c", "import opgauge.kernels", env=environment):
        run(machine.torch_python, ROOT / "tests/gpu_kernels/torch_check.py", env=environment)
    else:
        print("CUDA tensors from Python are left out: build with PYTHON= as PyTorch's interpreter")


def sanitize(machine: Machine) -> list[str]:
    """The tools that found a fault. The figures are still worth having, so the run goes on."""
    if not machine.is_cuda:
        print("compute-sanitizer is left out: the device is not CUDA's")
        return []
    if find_cuda_tool("compute-sanitizer") is None:
        print("compute-sanitizer is left out: it is not installed")
        return []
    command = [cuda_tool("compute-sanitizer"), "--error-exitcode", "1", "--tool"]
    return [
        tool
        for tool in ["memcheck", "racecheck", "synccheck", "initcheck"]
        if subprocess.run([*command, tool, *machine.tests], stdout=sys.stderr).returncode
    ]


def speedups(machine: Machine, title: str, path: Path, target: float) -> Figure:
    cases = machine.bench(path, machine.unique_baselines())
    timed = [case for case in cases if case["speedup"]]
    rows = [
        [
            case["name"],
            f"{1e3 * case['latency_ms']:.1f}",
            case["fastest_baseline"],
            f"{1e3 * case['native_latency_ms']:.1f}",
            f"{case['speedup']:.2f}x",
            ", ".join(f"{b['engine']}: {b['status']}" for b in case["baselines"] if b["reason"]),
        ]
        for case in timed
    ]
    header = ["Case", "Ours, us", "Faster baseline", "Its us", "Speed-up", "Without a time"]
    print_table(title, header, rows)
    return Figure(f"{title}, {len(timed)} of {len(cases)}", [c["speedup"] for c in timed], target)


def large_cases(count: int) -> list[Any]:
    return [
        {
            "name": f"{dtype}-{distinct}-distinct",
            "inputs": {
                "x": {"dtype": dtype, "shape": [count], "dist": "distinct", "count": distinct}
            },
            "outputs": {"y": {}},
        }
        for dtype in ["int32", "int64"]
        for distinct in [8, 1000, count // 16, count]
    ]


def transposes(machine: Machine) -> Figure:
    """tuned-gpu leaves a transpose that moves no axis to the driver's own copy."""

    def case(name: str, shape: list[int], order: list[int]) -> Any:
        x = {"dtype": "float32", "shape": shape}
        return {"name": name, "attrs": {"perm": order}, "inputs": {"x": x}}

    listed = json.loads(machine.arguments.hptt.read_text())["cases"]
    sizes = {f"hptt-{c['id']}": math.prod(c["row_major_shape"]) for c in listed}
    cases = [case(n, c["row_major_shape"], c["row_major_axes"]) for n, c in zip(sizes, listed)]
    cases += [case(f"dense-{size}", [size], [0]) for size in sorted(set(sizes.values()))]
    # One comparison of each result; the guards would move each tensor many times more.
    timed = machine.bench(machine.write("hptt", "Transpose", cases), "none", "--no-guards")
    rates = {case["name"]: case["gb_per_s"] for case in timed if case["latency_ms"]}
    pairs = {
        name: (rates[name], rates[f"dense-{size}"])
        for name, size in sizes.items()
        if name in rates and f"dense-{size}" in rates
    }
    rows = [[name, f"{a:.1f}", f"{b:.1f}", f"{a / b:.0%}"] for name, (a, b) in pairs.items()]
    print_table("Transposes", ["Case", "Ours, GB/s", "Copy, GB/s", "Share"], rows)
    title = f"Transposes against a device-to-device copy, {len(pairs)} of {len(listed)}"
    return Figure(title, [a / b for a, b in pairs.values()], 0.8, "{:.0%}")


def figures(machine: Machine, parts: Sequence[str]) -> Iterator[Figure]:
    arguments = machine.arguments
    if "public" in parts:
        yield speedups(machine, "Public cases", arguments.public, 2)
    if "large" in parts:
        path = machine.write("large", "Unique", large_cases(arguments.elements))
        yield speedups(machine, f"{arguments.elements} elements", path, 2)
    if "unique_dim" in parts:
        yield speedups(machine, "unique_dim", UNIQUE / "unique_dim.json", 5)
    if "hptt" in parts and arguments.hptt:
        yield transposes(machine)
    elif "hptt" in parts:
        print("HPTT's transposes are left out: pass --hptt FILE")


def summary_row(figure: Figure) -> list[str]:
    target = figure.form.format(figure.target)
    if not figure.measured:
        return [figure.title, "", "", target, "MISSED"]
    mean = geometric_mean(figure.measured)
    shown = (figure.form.format(value) for value in (min(figure.measured), mean))
    return [figure.title, *shown, target, "" if mean >= figure.target else "MISSED"]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, epilog="Other options go to opgauge; write them as --name=value."
    )
    add = parser.add_argument
    add("parts", nargs="*", help=f"any of {', '.join(PARTS)}; default: all")
    add("--hptt", type=Path, help="JSON file of HPTT's cases; see docs/copy.md")
    add("--public", type=Path, default=UNIQUE / "bench.json", help="webgpu-kernels' bench.json")
    add("--elements", type=int, default=1 << 24, help="of the part large; default: 2^24")
    add("--python", help="an interpreter whose PyTorch can use CUDA; default: this one, or python3")
    add("--opgauge", default=str(Path(sys.executable).with_name("opgauge")), help="the command")
    add("--build", type=Path, default=ROOT / "build" / "release", help="the tree with the tests")
    add("--keep", type=Path, help="a folder for the result files")
    arguments, others = parser.parse_known_args()
    arguments.others = others
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"unknown part {unknown.pop()}; choose from {', '.join(PARTS)}")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    parts = arguments.parts or PARTS
    with tempfile.TemporaryDirectory() as temporary:
        folder = arguments.keep or Path(temporary)
        folder.mkdir(parents=True, exist_ok=True)
        machine = Machine(arguments, folder)
        if "verify" in parts:
            verify(machine)
        faults = sanitize(machine) if "sanitize" in parts else []
        rows = [summary_row(figure) for figure in figures(machine, parts)]
    title = f"On {machine.device['name']} ({machine.device['kind']}), with a cold cache"
    if not machine.is_cuda:
        title += ". The baseline is NumPy; the targets are for CUDA's baselines on an H100"
    print_table(title, ["Measure", "Worst", "Geometric mean", "Target", ""], rows)
    if faults:
        sys.exit(f"failed under compute-sanitizer: {', '.join(faults)}")


if __name__ == "__main__":
    main()
