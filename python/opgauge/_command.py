"""Runs the opgauge command."""

from __future__ import annotations

import contextlib
import re
import subprocess
import sys
from collections.abc import Sequence
from typing import Any

from opgauge._installation import environment, executable


class Error(Exception):
    """The command refused, or could not run. A case that fails is a result, and no Error."""


def start(words: Sequence[str], **settings: Any) -> subprocess.Popen[str]:
    if "__opgauge_engine__" in sys.modules:
        # Each worker would load the file, and start another.
        raise Error(
            "an engine's file starts a run as it loads; do that under __name__ == '__main__'"
        )
    settings = {"env": environment(), "stdin": subprocess.DEVNULL, **settings}
    return subprocess.Popen(
        [executable(), *words],
        stdout=subprocess.PIPE,
        encoding="utf-8",
        errors="replace",
        **settings,
    )


def stop(process: subprocess.Popen[str]) -> None:
    """Lets it end its workers first, with all that they have started."""
    try:
        process.terminate()
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(5)
    finally:
        process.kill()
        process.wait()


def complaint(printed: str, status: int) -> Exception:
    lines = [line for line in printed.splitlines() if not line.startswith("Run with --help")]
    text = "\n".join(lines[-20:]).removeprefix("opgauge: ")
    if text.startswith("unknown flag"):
        text = re.sub(r"'--([\w-]+)'", lambda flag: repr(flag[1].replace("-", "_")), text)
        return TypeError(text.replace("unknown flag", "unknown keyword"))
    return Error(text or f"opgauge ended with status {status}")


def run(words: Sequence[str]) -> subprocess.CompletedProcess[str]:
    with start(words, stderr=subprocess.PIPE) as process:
        try:
            output, errors = process.communicate()
        finally:
            stop(process)
    return subprocess.CompletedProcess(words, process.returncode, output, errors)


def output_of(words: Sequence[str]) -> str:
    done = run(words)
    if done.returncode != 0:
        raise complaint(done.stderr, done.returncode)
    return done.stdout
