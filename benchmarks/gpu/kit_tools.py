"""What each part of the kit works with: commands under one deadline, and a report's section."""

from __future__ import annotations

import argparse
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

KIT = Path(__file__).resolve().parent
CASES = KIT / "share/opgauge/cases"
GRACE_S = 15


class OutOfTime(Exception):
    pass


def find_cuda_tool(name: str) -> str | None:
    folder = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"), "bin")
    return shutil.which(name) or shutil.which(name, path=folder)


class Part:
    def __init__(self, name: str, arguments: argparse.Namespace, device: dict[str, Any]) -> None:
        self.name = name
        self.arguments = arguments
        self.is_cuda = device.get("kind") == "cuda"
        self.lines: list[str] = []
        self.failures = 0
        self._deadline = time.monotonic() + arguments.part_seconds - GRACE_S
        self._folder: Path = arguments.results

    def say(self, line: str) -> None:
        self.lines.append(f"- {line}")

    def check(self, holds: bool, claim: str) -> None:
        self.failures += not holds
        self.say(f"{'ok' if holds else '**FAILED**'}: {claim}")

    def table(self, header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
        rows = [header, ["---"] * len(header), *rows]
        self.lines += ["", *(f"| {' | '.join(cells)} |" for cells in rows), ""]

    def run(self, *command: object) -> tuple[int | None, str]:
        """Its exit status, or None if the part's time ran out; and what it printed."""
        words = [str(word) for word in command]
        if time.monotonic() > self._deadline:
            raise OutOfTime(words[0])
        print("+", *words, file=sys.stderr, flush=True)
        packages = str(KIT / "lib/opgauge/python")
        with subprocess.Popen(
            words,
            cwd=self._folder,
            env={**os.environ, "OPGAUGE_PYTHON": sys.executable, "PYTHONPATH": packages},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            start_new_session=True,
        ) as process:
            for ending, limit_s in (
                (signal.SIGINT, self._deadline - time.monotonic()),  # opgauge keeps what it has
                (signal.SIGKILL, GRACE_S),
            ):
                try:
                    output = process.communicate(timeout=limit_s)[0]
                    return process.returncode if ending == signal.SIGINT else None, output
                except subprocess.TimeoutExpired:
                    os.killpg(process.pid, ending)
        return None, ""

    def succeeds(self, claim: str, *command: object, status: int = 0) -> None:
        code, output = self.run(*command)
        if code is None:
            self.say(f"cut short: {claim}")
            return
        self.check(code == status, claim)
        if code != status:
            self.lines += ["", "```text", *output.splitlines()[-60:], "```", ""]

    def write_cases(self, name: str, op: str, cases: list[Any]) -> Path:
        path = self._folder / f"{name}.cases.json"
        path.write_text(json.dumps({"op": f"ai.onnx.{op}", "cases": cases}))
        return path

    def opgauge(self, claim: str, *words: object, status: int = 0) -> dict[str, Any]:
        """Gives the result file's document, which has no cases if none was written."""
        results = self._folder / f"{self.name}.{len(self.lines)}.json"
        results.unlink(missing_ok=True)
        brief = ["--max-time=0.01"] if self.arguments.small and words[0] == "bench" else []
        flags = ["--timeout=300", f"--json={results}", *brief]
        self.succeeds(claim, KIT / "bin/opgauge", *words, *flags, status=status)
        document = json.loads(results.read_text()) if results.exists() else {"cases": []}
        for warning in document.get("warnings", ()):
            self.say(f"warning: {warning}")
        for baseline in document.get("baselines", ()):
            if baseline["unavailable"]:
                self.check(False, f"{baseline['engine']} starts: {baseline['unavailable']}")
        return dict(document)
