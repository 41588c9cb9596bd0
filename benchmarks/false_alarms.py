"""How often opgauge calls equal engines different, and how often it sees a 10% slow-down."""

from __future__ import annotations

import argparse
import collections
import json
import multiprocessing
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
CASES = 100


def load_on_and_off(seed: int) -> None:
    durations = random.Random(seed)
    while True:
        end = time.monotonic() + durations.uniform(0.05, 1)
        while time.monotonic() < end:
            bytearray(8 << 20).count(1)
        time.sleep(durations.uniform(0.05, 1))


def build(folder: Path, tenths: int) -> Path:
    plugin = folder / f"abs{tenths}.so"
    # Aligned loops, so that the two builds differ in their work and not in their code's placement.
    flags = ["-O2", "-falign-loops=64", "-shared", "-fPIC", f"-DTENTHS={tenths}"]
    source = HERE / "repeated_abs.c"
    subprocess.run(["cc", *flags, f"-I{HERE.parent / 'include'}", source, "-o", plugin], check=True)
    return plugin


def write_cases(folder: Path) -> Path:
    sizes = [round(1000 * 4000 ** (i / (CASES - 1))) for i in range(CASES)]
    cases = [
        {
            "name": str(size),
            "inputs": {"x": {"dtype": "float32", "shape": [size]}},
            "outputs": {"y": {"dtype": "float32"}},
        }
        for size in sizes
    ]
    path = folder / "cases.json"
    path.write_text(json.dumps({"op": "ai.onnx.Abs", "cases": cases}))
    return path


def bench(command: str, cases: Path, engine: Path, baseline: Path) -> list[Any]:
    words = [command, "bench", str(cases), f"--engine={engine}", f"--baseline={baseline}"]
    done = subprocess.run([*words, "--json=-"], check=True, stdout=subprocess.PIPE)
    return list(json.loads(done.stdout)["cases"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--opgauge", default=str(Path(sys.executable).parent / "opgauge"))
    command = parser.parse_args().opgauge
    for seed in range(len(os.sched_getaffinity(0))):
        multiprocessing.Process(target=load_on_and_off, args=(seed,), daemon=True).start()
    print("| Engine | faster | slower | same | inconclusive | Median speed-up |")
    print("|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        cases, baseline = write_cases(folder), build(folder, 10)
        for title, engine in (("itself", baseline), ("10% more work", build(folder, 11))):
            results = bench(command, cases, engine, baseline)
            verdicts = collections.Counter(case["verdict"] for case in results)
            counts = [str(verdicts[v]) for v in ("faster", "slower", "same", "inconclusive")]
            median = statistics.median(case["speedup"] for case in results)
            print(f"| {title} | {' | '.join(counts)} | {median:.3f} |", flush=True)


if __name__ == "__main__":
    main()
