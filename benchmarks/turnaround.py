"""How long opgauge itself takes, and what it holds: run this on an idle machine.

python benchmarks/turnaround.py [PART...] [--torch-python PATH]
"""

from __future__ import annotations

import argparse
import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import opgauge

ROOT = Path(__file__).resolve().parents[1]
COMMAND = str(Path(sys.executable).parent / "opgauge")

TORCH_CANDIDATES = """
import statistics, time, torch, opgauge

def reference(x, weight):
    return torch.nn.functional.rms_norm(x, weight.shape, weight, 1e-6)

def candidate(factor):
    def kernel(x, weight):
        scaled = x * factor
        return scaled * torch.rsqrt((x * x).mean(-1, keepdim=True) + 1e-6) * weight / factor
    return kernel

arguments = (torch.randn(16, 256), torch.randn(256))
seconds = []
with opgauge.Session() as session:
    for number in range(31):
        start = time.perf_counter()
        assert session.check(candidate(2.0 ** (number % 4)), reference, arguments)
        seconds.append(time.perf_counter() - start)
print(f"PyTorch candidate: the first {seconds[0]:.2f} s, then a median of "
      f"{statistics.median(seconds[1:]):.3f} s of 30")
"""


def run(folder: Path, *words: str) -> dict[str, Any]:
    done = subprocess.run(
        [COMMAND, *words, "--json=-"], cwd=folder, check=True, capture_output=True, text=True
    )
    return dict(json.loads(done.stdout))


def seconds_of(step: Callable[[], object]) -> float:
    start = time.perf_counter()
    step()
    return time.perf_counter() - start


def torch_candidates(folder: Path, options: argparse.Namespace) -> None:
    (folder / "candidates.py").write_text(TORCH_CANDIDATES)
    variables = {**os.environ, "PYTHONPATH": str(Path(opgauge.__file__).parents[1])}
    subprocess.run([options.torch_python, "candidates.py"], cwd=folder, env=variables, check=True)


def watching(folder: Path, _: argparse.Namespace) -> None:
    subprocess.run([COMMAND, "init", "--op", "Softmax", folder], check=True, capture_output=True)
    source = (folder / "kernel.c").read_text()
    for verb in ("test", "bench"):
        words = [COMMAND, verb, "cases.json", "--engine", "kernel.c", "--watch"]
        with subprocess.Popen(
            words, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        ) as process:

            def read_run(process: Any = process) -> str:
                said = ""
                while not said.endswith("ends this.\n"):
                    said += next(process.stdout)
                assert "3 cases: 3 passed" in said, said
                return said

            read_run()
            seconds = []
            for edit in range(9):
                (folder / "kernel.c").write_text(f"{source}// {verb} {edit}\n")
                start = time.perf_counter()
                said = read_run()
                whole = time.perf_counter() - start
                command = re.findall(r"Compiling: (.*)", said)[0] + " -o timed.so"
                compiling = seconds_of(lambda: subprocess.run(command, shell=True, cwd=folder))  # noqa: B023
                seconds.append(whole - compiling)
            process.terminate()
        print(f"--watch, {verb}: a median of {statistics.median(seconds):.3f} s beyond one compile")


def memory_in_use() -> int:
    fields = dict(line.split(":") for line in Path("/proc/meminfo").read_text().splitlines())
    return sum(int(fields[name].split()[0]) for name in ("AnonPages", "Shmem")) * 1024


def large_add(folder: Path, _: argparse.Namespace) -> None:
    tensor = {"dtype": "float32", "shape": [8192, 8192]}
    case = {"name": "large", "inputs": {"a": tensor, "b": tensor}}
    (folder / "add.json").write_text(json.dumps({"op": "ai.onnx.Add", "cases": [case]}))
    words = ["bench", "add.json", "--engine=numpy", "--baseline=onnxruntime", "--json=out.json"]
    before = peak = memory_in_use()
    start = time.perf_counter()
    with subprocess.Popen([COMMAND, *words], cwd=folder, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, memory_in_use())
            time.sleep(0.02)
    seconds = time.perf_counter() - start
    (result,) = opgauge.Results.load(folder / "out.json")
    assert result.speedup, result
    assert result.latency_ms
    tensors = 3 * 4 * 8192**2
    print(
        f"8192 x 8192 Add: {seconds:.1f} s, which is {1000 * seconds / result.latency_ms:.0f} "
        f"calls of {result.latency_ms:.1f} ms; all processes held {(peak - before) / 2**30:.1f} "
        f"GiB, {(peak - before) / tensors:.1f} times its tensors"
    )


def tuning(folder: Path, _: argparse.Namespace) -> None:
    shutil.copytree(ROOT / "examples/packed_gemm", folder, dirs_exist_ok=True)
    chosen = ["cases.json", "--filter=*M=128", "--baseline=none"]
    tuned = run(folder, "tune", *chosen, "--engine=gemm.c", "--max-time=600")
    names = [
        ",".join(f"{name}={value}" for name, value in one["parameters"].items())
        for one in tuned["cases"][0]["tuning"]["tried"]
    ]
    shutil.rmtree(folder / "cache")
    each = {name: run(folder, "bench", *chosen, f"--engine=gemm.c:{name}") for name in names}
    whole = sum(one["elapsed_s"] for one in each.values())
    # Separate runs drift, so their leaders meet the winner in one.
    leaders = sorted(names, key=lambda name: each[name]["cases"][0]["latency_ms"])[:5]
    rivals = [f"--baseline=gemm.c:{name}" for name in leaders]
    final = run(
        folder, "bench", *chosen[:2], f"--engine=gemm.c:{names[0]}", *rivals, "--max-time=5"
    )
    print(
        f"tune, {len(names)} configurations: {tuned['elapsed_s']:.1f} s against {whole:.1f} s; its "
        f"winner takes {1 / final['cases'][0]['speedup'] - 1:+.1%} beside the best of those"
    )


def descendants(parent: int) -> Iterator[Path]:
    for process in Path("/proc").glob("[0-9]*"):
        try:
            is_child = int((process / "stat").read_text().rpartition(")")[2].split()[1]) == parent
        except OSError:
            continue
        if is_child:
            yield process
            yield from descendants(int(process.name))


def holdings() -> str:
    processes = [Path("/proc/self"), *descendants(os.getpid())]
    pages = sum(int((process / "statm").read_text().split()[1]) for process in processes)
    descriptors = sum(len(os.listdir(process / "fd")) for process in processes)
    megabytes = pages * os.sysconf("SC_PAGESIZE") / 2**20
    return f"{len(processes)} processes, {descriptors} descriptors, {megabytes:.1f} MiB"


def candidate(number: int) -> Callable[[Any], Any]:
    def kernel(x: Any) -> Any:
        if number % 10 == 3:
            os.abort()
        if number % 100 == 7:
            time.sleep(60)
        if number % 100 == 8 and os.fork() == 0:
            os.setsid()
            time.sleep(60)
        return np.abs(x) + (number % 10 == 5)

    return kernel


def many_verdicts(_: Path, __: argparse.Namespace) -> None:
    x = np.linspace(-1, 1, 100, dtype=np.float32)
    with opgauge.Session() as session:
        for number in range(1, 1001):
            result = session.check(candidate(number), np.abs, (x,), timeout=0.5)
            expected = (
                "timeout" if number % 100 == 7 else {3: "crashed", 5: "wrong"}.get(number % 10)
            )
            assert result.status == (expected or "passed"), (number, result)
            if number in (100, 500, 1000):
                print(f"after {number} verdicts: {holdings()}")


PARTS = {
    "torch": torch_candidates,
    "watch": watching,
    "add": large_add,
    "tune": tuning,
    "verdicts": many_verdicts,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}")
    parser.add_argument(
        "--torch-python", default=os.environ.get("OPGAUGE_TORCH_PYTHON", sys.executable)
    )
    options = parser.parse_args()
    for name in options.parts or PARTS:
        with tempfile.TemporaryDirectory() as folder:
            os.environ["XDG_CACHE_HOME"] = f"{folder}/cache"
            tempfile.tempdir = folder  # for the files that failures leave
            PARTS[name](Path(folder), options)
            tempfile.tempdir = None


if __name__ == "__main__":
    main()
