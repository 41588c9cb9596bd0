"""Verifies, sanitizes and benchmarks opgauge on this machine's GPU. Exits 1 if a check fails."""

from __future__ import annotations

import argparse
import re
import sys
import time
import traceback
from pathlib import Path
from typing import Any

from kit_parts import PARTS, TUNED, vector
from kit_tools import OutOfTime, Part


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("parts", nargs="*", help=f"any of {', '.join(PARTS)}; default: all, in that order")
    add("--report", type=Path, default="gpu-report.md", help="it keeps earlier runs' other parts")
    add("--results", type=Path, default="gpu-results", help="a folder for the result files")
    add("--hptt", type=Path, help="a JSON file of other transposes; see docs/gpu-kernels.md")
    add("--part-seconds", type=float, default=450, help="a part is cut short then; default: 450")
    add("--small", action="store_true", help="tiny sizes, to try the kit out")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"unknown part {unknown.pop()}; choose from {', '.join(PARTS)}")
    arguments.results = arguments.results.absolute()
    return arguments


def find_device(arguments: argparse.Namespace) -> dict[str, Any]:
    """The one on which tuned-gpu runs."""
    probe = Part("device", arguments, {})
    cases = probe.write_cases("first", "Unique", [vector("a", 3, "int32")])
    results = probe.opgauge("tuned-gpu passes a first case", "test", cases, TUNED)
    if not results["cases"] or results["cases"][0]["status"] == "skipped":
        sys.exit("\n".join(probe.lines))
    device = dict(results["machine"]["device"])
    if results["cases"][0]["device"] not in (None, device["kind"]):
        sys.exit("\n".join(results["cases"][0]["warnings"]))
    return device


def run_part(name: str, arguments: argparse.Namespace, device: dict[str, Any]) -> Part:
    part = Part(name, arguments, device)
    start = time.monotonic()
    try:
        PARTS[name](part)
    except OutOfTime:
        part.say("the rest is left out, as its time is up")
    except Exception:  # The other parts are still worth the machine's time.
        part.check(False, "the part runs to its end")
        part.lines += ["", "```text", traceback.format_exc(), "```", ""]
    part.say(f"took {time.monotonic() - start:.0f} s")
    return part


def save_section(report: Path, title: str, part: Part) -> None:
    pieces = re.split(r"^## (\w+)\n", report.read_text() if report.exists() else "", flags=re.M)
    sections = dict(zip(pieces[1::2], pieces[2::2], strict=True))
    sections[part.name] = "\n" + "\n".join(part.lines) + "\n\n"
    report.write_text(title + "".join(f"## {n}\n{sections[n]}" for n in PARTS if n in sections))
    print(f"## {part.name}\n{sections[part.name]}", end="", flush=True)


def main() -> None:
    arguments = parse_arguments()
    for folder in (arguments.results, arguments.report.parent):
        folder.mkdir(parents=True, exist_ok=True)
    device = find_device(arguments)
    facts = ", ".join(f"{key} {value}" for key, value in device.items() if key != "name")
    title = f"# opgauge on {device['name']}\n\n{facts}; Python {sys.version.split()[0]}\n\n"
    failed = []
    for name in arguments.parts or PARTS:
        part = run_part(name, arguments, device)
        save_section(arguments.report, title, part)
        failed += [name] if part.failures else []
    if failed:
        sys.exit(f"failed: {', '.join(failed)}; see {arguments.report}")


if __name__ == "__main__":
    main()
