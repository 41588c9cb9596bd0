"""Prints the kernels' tables in docs/figures.md. Exits 1 if a case fails."""

from __future__ import annotations

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from checks import CHECKS
from suites import PLAIN, SUITES, engine_of, large_transposes


class Race(NamedTuple):
    case: str
    own_ms: float
    peer: str
    peer_ms: float

    @property
    def speedup(self) -> float:
        return self.peer_ms / self.own_ms


def print_table(title: str, header: list[str], rows: Iterable[list[str]]) -> None:
    print(f"\n{title}\n")
    for cells in [header, ["---"] * len(header), *rows]:
        print("| " + " | ".join(cells) + " |", flush=True)


def bench(name: str, folder: Path, arguments: argparse.Namespace) -> Iterator[list[Any]]:
    """The cases of each of the suite's runs."""
    suite = SUITES[name]
    path = arguments.public if name == "public" and arguments.public else suite.path
    if path is None:
        path = folder / f"{name}-cases.json"
        path.write_text(json.dumps(large_transposes(arguments.hptt if name == "hptt" else None)))
    peers = arguments.peers.split(",") if arguments.peers else suite.peers
    for run, environment in enumerate(suite.environments):
        results = folder / f"{name}-{run}.json"
        command = [arguments.opgauge, "bench", str(path), "--engine=tuned", *suite.flags]
        command += [f"--baseline={','.join(map(engine_of, peers))}", f"--json={results}"]
        command += [f"--timeout={arguments.timeout or suite.timeout_s}"]
        command += [f"--max-time={arguments.max_time}", *arguments.bench_options]
        environment = {"LDLIBS": "-lhwy_contrib -lhwy", **os.environ, **environment}
        if subprocess.run(command, stdout=sys.stderr, env=environment).returncode:
            sys.exit(f"failed: {' '.join(command)}")
        document = json.loads(results.read_bytes())
        for peer in document["baselines"]:
            if peer["unavailable"]:
                sys.exit(f"{peer['engine']} is unavailable; see --peers. {peer['unavailable']}")
        yield document["cases"]


def races_in(cases: list[Any], timeout_s: float) -> Iterator[Race]:
    by_name = {case["name"]: case for case in cases}
    for name, case in by_name.items():
        if twin := by_name.get(name + PLAIN):
            plain = [(twin["latency_ms"], "our dense copy")]
            plain += [(p["latency_ms"], p["engine"]) for p in twin["baselines"] if p["latency_ms"]]
            yield Race(name, case["latency_ms"], min(plain)[1], min(plain)[0])
        elif case["speedup"] and not name.endswith(PLAIN):
            # A peer that was stopped may have been the fastest, unless another was far quicker.
            stopped = any(peer["status"] == "timeout" for peer in case["baselines"])
            if stopped and case["native_latency_ms"] > 1e3 * timeout_s / 2:
                print(f"{name} is left out: raise --timeout", file=sys.stderr)
                continue
            own_ms = case["latency_ms"]
            yield Race(name, own_ms, case["fastest_baseline"], case["speedup"] * own_ms)


def closest_races(name: str, folder: Path, arguments: argparse.Namespace) -> list[Race]:
    closest: dict[str, Race] = {}
    for cases in bench(name, folder, arguments):
        for race in races_in(cases, arguments.timeout or SUITES[name].timeout_s):
            closest[race.case] = min(race, closest.get(race.case, race), key=lambda r: r.speedup)
    return list(closest.values())


def summary_of(name: str, races: list[Race]) -> list[str]:
    speedups = [race.speedup for race in races]
    peers = Counter(race.peer for race in races).most_common()
    return [
        name,
        str(len(races)),
        f"{statistics.geometric_mean(speedups):.2f}x",
        f"{min(speedups):.2f}x",
        ", ".join(f"{peer} {count}" for peer, count in peers),
    ]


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
    parser.add_argument("--hptt", type=Path, help="a JSON file of HPTT's cases, for the part hptt")
    parser.add_argument("--peers", help="comma-separated; default: by suite")
    parser.add_argument("--timeout", type=float, help="seconds a call; default: by suite")
    parser.add_argument("--max-time", type=float, default=1, help="seconds of timing a case")
    parser.add_argument("--keep", type=Path, help="a folder for the result files")
    arguments, others = parser.parse_known_args()
    arguments.bench_options = others
    for part in set(arguments.parts) - set(parts):
        parser.error(f"{part} is none of {', '.join(parts)}")
    if "hptt" in arguments.parts and not arguments.hptt:
        parser.error("the part hptt needs --hptt FILE")
    arguments.parts = arguments.parts or [p for p in parts if p != "hptt" or arguments.hptt]
    return arguments


def main() -> None:
    arguments = parse_arguments()
    summary = []
    with tempfile.TemporaryDirectory() as temporary:
        folder = arguments.keep or Path(temporary)
        folder.mkdir(parents=True, exist_ok=True)
        for name in filter(SUITES.__contains__, arguments.parts):
            races = closest_races(name, folder, arguments)
            rows = (
                [r.case, f"{r.own_ms:.4g}", r.peer, f"{r.peer_ms:.4g}", f"{r.speedup:.2f}x"]
                for r in races
            )
            print_table(name, ["Case", "Ours, ms", "Fastest peer", "Its ms", "Speed-up"], rows)
            summary += [summary_of(name, races)] if races else []
    if summary:
        header = ["Suite", "Cases", "Geometric mean", "Worst case", "Fastest peer, by cases"]
        print_table("Speed-up over the fastest correct peer", header, summary)
    for name in filter(CHECKS.__contains__, arguments.parts):
        figures = ([label, f"{figure:.2f}"] for label, figure in CHECKS[name]())
        print_table(f"{name}: {CHECKS[name].__doc__}", ["Input", "Measured"], figures)


if __name__ == "__main__":
    main()
