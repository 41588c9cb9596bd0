"""Prints the figures of docs/copy.md. Exits 1 if a result is wrong; a missed target is marked."""

from __future__ import annotations

import argparse
import json
import math
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

from contenders import installed_frameworks, race

PARTS = ["hptt", "layouts", "model"]


class Transpose(NamedTuple):
    name: str
    shape: list[int]
    axes: list[int]
    dtype: str = "float32"


def hptt_cases(path: Path) -> Iterator[Transpose]:
    """The 57 transposes of the benchmark of HPTT, by Paul Springer."""
    for case in json.loads(path.read_text())["cases"]:
        yield Transpose(f"hptt {case['id']}", case["row_major_shape"], case["row_major_axes"])


def layout_cases() -> Iterator[Transpose]:
    for dtype in ["uint8", "float16", "float32", "float64"]:
        for channels, side in [(3, 224), (64, 56)]:
            yield Transpose("to NHWC", [8, channels, side, side], [0, 2, 3, 1], dtype)
            yield Transpose("to NCHW", [8, side, side, channels], [0, 3, 1, 2], dtype)
        for shape in [[8, 512, 12, 64], [1, 2048, 32, 128]]:
            yield Transpose("head split", shape, [0, 2, 1, 3], dtype)
        for side in [64, 256, 1024, 4096]:
            yield Transpose("square", [side, side], [1, 0], dtype)


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(*cells: str) -> None:
    print()
    print_row(*cells)
    print_row(*["---"] * len(cells))


def target_row(measure: str, figure: float, form: str, bound: str, target: float) -> list[str]:
    met = figure >= target if bound == "at least" else figure <= target
    return [measure, form.format(figure), f"{bound} {form.format(target)}", "" if met else "MISSED"]


def race_all(
    cases: list[Transpose], rivals: list[str], arguments: argparse.Namespace
) -> list[dict[str, float]]:
    print_header("case", "dtype", "shape", "axes", "opgauge GB/s", *(f"over {r}" for r in rivals))
    results = []
    for name, shape, axes, dtype in cases[:: arguments.every]:
        times = race(shape, axes, dtype, ["opgauge", *rivals], arguments.threads, arguments.rounds)
        bits = int("".join(filter(str.isdigit, dtype)))
        rate = 2 * math.prod(shape) * bits / 8 / times["opgauge"] / 1e9
        ratios = {rival: times[rival] / times["opgauge"] for rival in rivals}
        print_row(name, dtype, shape, axes, f"{rate:.1f}", *(f"{r:.2f}x" for r in ratios.values()))
        results.append(ratios)
    return results


def speedup_rows(title: str, results: list[dict[str, float]]) -> Iterator[list[str]]:
    speedups = [min(r for name, r in ratios.items() if name != "memcpy") for ratios in results]
    title = f"{len(results)} {title} against the fastest framework"
    yield target_row(f"{title}, mean", geometric_mean(speedups), "{:.2f}x", "at least", 3)
    yield target_row(f"{title}, worst", min(speedups), "{:.2f}x", "at least", 1)


def model_rows(arguments: argparse.Namespace) -> Iterator[list[str]]:
    """Calibrates into a temporary file, so the user's own profile stays as it is."""
    command = [arguments.opgauge, "calibrate", "--threads", str(arguments.threads), "--json", "-"]
    with tempfile.TemporaryDirectory() as folder:
        profile = str(Path(folder, "host.json"))
        subprocess.run([*command, "--output", profile], stdout=subprocess.DEVNULL, check=True)
        check = json.loads(subprocess.check_output([*command, "--check", "--profile", profile]))
    error, planner = check["unseen_error"], check["planner"]
    title = f"host model on {error['samples']} unseen copies"
    yield target_row(f"{title}, median error", error["median"], "{:.1%}", "at most", 0.15)
    yield target_row(f"{title}, 90th percentile", error["percentile_90"], "{:.1%}", "at most", 0.4)
    excess = planner["time_over_best"] - 1
    yield target_row("planned over best candidate, mean", excess, "{:+.1%}", "at most", 0.07)
    for kind in ["median", "worst"]:
        time = planner[f"{kind}_planning_us"]
        yield target_row(f"planning time, {kind}", time, "{:.1f} us", "at most", 10)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; default: all")
    parser.add_argument("--hptt", type=Path, help="JSON file of HPTT's cases; see docs/copy.md")
    parser.add_argument("--opgauge", default=str(Path(sys.executable).with_name("opgauge")))
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--every", type=int, default=1, metavar="N", help="run every Nth case")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"unknown part {unknown.pop()}; choose from {', '.join(PARTS)}")
    if "hptt" in arguments.parts and not arguments.hptt:
        parser.error("the part hptt needs --hptt FILE")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    # LLVM's OpenMP would spin for 200 ms after each of PyTorch's turns; within one, this is ample.
    os.environ.setdefault("KMP_BLOCKTIME", "10")
    parts = arguments.parts or PARTS
    frameworks = installed_frameworks()
    print(f"{arguments.threads} threads; frameworks found: {', '.join(frameworks)}")
    rows: list[list[str]] = []
    large, layouts = [], []
    if "hptt" in parts and not arguments.hptt:
        print("HPTT's transposes are left out: pass --hptt FILE")
    elif "hptt" in parts:
        large = race_all(list(hptt_cases(arguments.hptt)), ["memcpy", *frameworks], arguments)
        shares = [ratios["memcpy"] for ratios in large]
        title = f"{len(large)} HPTT transposes against memcpy"
        rows.append(target_row(f"{title}, mean", geometric_mean(shares), "{:.0%}", "at least", 0.7))
        rows.append(target_row(f"{title}, worst", min(shares), "{:.0%}", "at least", 0.4))
        rows += speedup_rows("HPTT transposes", large)
    if "layouts" in parts:
        layouts = race_all(list(layout_cases()), frameworks, arguments)
        rows += speedup_rows("layout changes", layouts)
    if large and layouts:
        rows += speedup_rows("cases in all", large + layouts)
    if "model" in parts:
        rows += model_rows(arguments)
    print_header("measure (means are geometric)", "figure", "target", "")
    for row in rows:
        print_row(*row)


if __name__ == "__main__":
    main()
