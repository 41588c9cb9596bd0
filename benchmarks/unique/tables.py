"""Prints the tables of docs/unique.md. Exits 1 if a case fails; a missed target is only marked."""

from __future__ import annotations

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from checks import CHECKS

HERE = Path(__file__).resolve().parent
CASES = HERE.parents[1] / "cases" / "ai.onnx.Unique"
PEERS = {name: str(HERE / "peers" / f"with_{name}.py") for name in ("sort", "pandas", "polars")}
PEERS.update({name: name for name in ("numpy", "onnxruntime", "torch")})


class Suite(NamedTuple):
    path: Path
    mean_target: float | None
    worst_target: float | dict[str, float]
    timeout_s: float  # ends peers that are far from the fastest, which would take most of the run


SUITES = {
    "public": Suite(CASES / "bench.json", 12, 2, 10),
    "unique_dim": Suite(CASES / "unique_dim.json", 5, 1.5, 6),
    "wide": Suite(HERE / "wide.json", 4, 1.1, 1.5),
    "rows": Suite(HERE / "rows.json", None, {"voxels": 100, "edges": 20, "embeddings": 5}, 3),
}


def print_table(title: str, header: list[str], rows: Iterable[list[str]]) -> None:
    print(f"\n{title}\n")
    for cells in [header, ["---"] * len(header), *rows]:
        print("| " + " | ".join(cells) + " |", flush=True)


def bench(name: str, arguments: argparse.Namespace) -> list[Any]:
    suite = SUITES[name]
    path = arguments.public if name == "public" and arguments.public else suite.path
    timeout_s = arguments.timeout or suite.timeout_s
    peers = ",".join(PEERS.get(peer, peer) for peer in arguments.peers.split(","))
    with tempfile.TemporaryDirectory() as folder:
        results = Path(arguments.keep or folder) / f"{name}.json"
        results.parent.mkdir(parents=True, exist_ok=True)
        command = [arguments.opgauge, "bench", str(path), f"--baseline={peers}"]
        command += [f"--timeout={timeout_s}", f"--max-time={arguments.max_time}"]
        command += [f"--json={results}", *arguments.bench_options]
        if subprocess.run(command, stdout=sys.stderr).returncode:
            sys.exit(f"failed: {' '.join(command)}")
        document = json.loads(results.read_text())
    for peer in document["baselines"]:
        if peer["unavailable"]:
            sys.exit(f"{peer['engine']} is unavailable; see --peers. {peer['unavailable']}")
    for case in document["cases"]:
        # A peer that was stopped may have been the fastest, unless another was far quicker.
        stopped = any(peer["status"] == "timeout" for peer in case["baselines"])
        if stopped and case["speedup"] and case["native_latency_ms"] > 1e3 * timeout_s / 2:
            case["speedup"] = None
    return list(document["cases"])


def at_least(figure: float, target: float) -> str:
    return f"{figure:.1f}x ({target}x{'' if figure >= target else ', missed'})"


def summarise(name: str, suite: Suite, cases: list[Any]) -> list[list[str]]:
    timed = [case for case in cases if case["speedup"]]
    if isinstance(suite.worst_target, dict):
        return [
            [
                f"{name}: {case['name']}",
                "1",
                at_least(case["speedup"], target),
                "",
                case["fastest_baseline"],
            ]
            for case in timed
            for target in [suite.worst_target[case["name"]]]
        ]
    if not timed or suite.mean_target is None:
        return [[name, f"0 of {len(cases)}", "", "", ""]]
    speedups = [case["speedup"] for case in timed]
    peers = Counter(case["fastest_baseline"] for case in timed).most_common()
    return [
        [
            name,
            str(len(timed)) if len(timed) == len(cases) else f"{len(timed)} of {len(cases)}",
            at_least(statistics.geometric_mean(speedups), suite.mean_target),
            at_least(min(speedups), suite.worst_target),
            ", ".join(f"{peer} {count}" for peer, count in peers),
        ]
    ]


def case_row(case: Any) -> list[str]:
    if not case["speedup"]:
        return [case["name"], f"{case['latency_ms']:.4g}", "unknown: raise --timeout", "", ""]
    ours, theirs = f"{case['latency_ms']:.4g}", f"{case['native_latency_ms']:.4g}"
    return [case["name"], ours, case["fastest_baseline"], theirs, f"{case['speedup']:.1f}x"]


def parse_arguments() -> argparse.Namespace:
    parts = [*SUITES, *CHECKS]
    parser = argparse.ArgumentParser(
        description=__doc__, epilog="Other options go to opgauge bench; write them as --name=value."
    )
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; default: all")
    parser.add_argument(
        "--opgauge", default=str(Path(sys.executable).with_name("opgauge")), help="the command"
    )
    parser.add_argument("--public", type=Path, help="webgpu-kernels' bench.json, in place of ours")
    parser.add_argument("--peers", default=",".join(PEERS), help="default: %(default)s")
    parser.add_argument("--timeout", type=float, help="seconds a call; default: by suite")
    parser.add_argument("--max-time", type=float, default=0.25, help="seconds of timing a case")
    parser.add_argument("--keep", help="a folder for the result files")
    arguments, others = parser.parse_known_args()
    arguments.bench_options = others
    for part in set(arguments.parts) - set(parts):
        parser.error(f"{part} is none of {', '.join(parts)}")
    arguments.parts = arguments.parts or parts
    return arguments


def main() -> None:
    arguments = parse_arguments()
    summary = []
    for name, suite in SUITES.items():
        if name in arguments.parts:
            cases = bench(name, arguments)
            header = ["Case", "Ours, ms", "Fastest peer", "Its ms", "Speed-up"]
            print_table(name, header, map(case_row, cases))
            summary += summarise(name, suite, cases)
    if summary:
        header = ["Suite", "Cases", "Geometric mean", "Worst case", "Fastest peer, by cases"]
        print_table("Speed-up over the fastest correct peer (target)", header, summary)
    for name, check in CHECKS.items():
        if name in arguments.parts:
            rows = (
                [label, f"{figure:.2f}", f"{limit:.4g}{'' if figure <= limit else ', missed'}"]
                for label, figure, limit in check()
            )
            print_table(f"{name}: {check.__doc__}", ["Input", "Measured", "At most"], rows)


if __name__ == "__main__":
    main()
