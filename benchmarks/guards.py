"""What the guards cost: failures of honest engines, a change in measured times, and a long run."""

from __future__ import annotations

import argparse
import collections
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

LONG_RUN_CASES = 10_000


def bench(command: list[str], *flags: str) -> list[Any]:
    done = subprocess.run([*command, *flags, "--json=-"], stdout=subprocess.PIPE, check=False)
    return list(json.loads(done.stdout)["cases"])


def false_alarms(command: list[str], runs: int) -> None:
    statuses: collections.Counter[str] = collections.Counter()
    for run in range(1, runs + 1):
        for case in bench(command):
            statuses[case["status"]] += 1
            if case["status"] not in ("passed", "declined"):
                print(case["full_name"], case["reason"], sep=": ")
        print(f"after {run} runs: {dict(statuses)}", flush=True)


def overhead(command: list[str], runs: int) -> None:
    """Runs with and without guards in turn, as the machine drifts."""
    ratios = collections.defaultdict(list)
    for run in range(runs):
        order = [(), ("--no-guards",)][:: 1 if run % 2 else -1]
        results = {flags: bench(command, *flags) for flags in order}
        for guarded, bare in zip(results[()], results["--no-guards",]):
            if guarded["latency_ms"] and bare["latency_ms"]:
                ratios[guarded["name"]].append(guarded["latency_ms"] / bare["latency_ms"])
    for name, values in ratios.items():
        low, median, high = statistics.quantiles(values)
        print(f"{name:40} {median:.3f}  (quartiles {low:.3f} to {high:.3f})")
    medians = map(statistics.median, ratios.values())
    print(f"guarded over unguarded time, geometric mean: {statistics.geometric_mean(medians):.3f}")


def holdings(pid: int) -> str:
    folder = Path(f"/proc/{pid}")
    status = dict(line.split(":", 1) for line in (folder / "status").read_text().splitlines())
    mappings = len((folder / "maps").read_text().splitlines())
    descriptors = len(list((folder / "fd").iterdir()))
    return f"{int(status['VmRSS'].split()[0]) >> 10} MiB, {descriptors} files, {mappings} mappings"


def workers_of(pid: int) -> list[int]:
    found = subprocess.run(["pgrep", "-P", str(pid)], stdout=subprocess.PIPE, check=False)
    return [int(word) for word in found.stdout.split()]


def long_run(command: list[str]) -> None:
    keys = ({"dtype": "int32", "shape": [1 + i % 1000]} for i in range(LONG_RUN_CASES))
    cases = [{"name": f"small{i}", "inputs": {"x": x}} for i, x in enumerate(keys)]
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "cases.json")
        file.write_text(json.dumps({"op": "ai.onnx.Unique", "cases": cases}))
        start = time.monotonic()
        words = [*command, str(file), f"--json={folder}/results.json"]
        with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as run:
            assert run.stdout is not None
            rows = (line for line in run.stdout if "small" in line)
            for count, _ in enumerate(rows, 1):
                if count in (LONG_RUN_CASES // 10, LONG_RUN_CASES * 9 // 10):
                    workers = workers_of(run.pid)
                    print(f"after {count}:", " | ".join(map(holdings, [run.pid, *workers])))
    left = sum(Path(f"/proc/{pid}").exists() for pid in workers)
    print(f"{time.monotonic() - start:.1f} s, exit status {run.returncode}, {left} workers left")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other flags go to opgauge.")
    parser.add_argument("figure", choices=["false-alarms", "overhead", "long-run"])
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--opgauge", default=str(Path(sys.executable).parent / "opgauge"))
    arguments, flags = parser.parse_known_args()
    if arguments.figure == "long-run":
        return long_run([arguments.opgauge, "test", *flags])
    command = [arguments.opgauge, "bench", "--baseline=none", "--max-time=0.05", *flags]
    measure = false_alarms if arguments.figure == "false-alarms" else overhead
    return measure(command, arguments.runs)


if __name__ == "__main__":
    main()
