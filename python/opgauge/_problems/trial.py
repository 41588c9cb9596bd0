"""What the formats have in common: a request, and the trials that it comes to."""

from __future__ import annotations

import traceback
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Optional

Json = dict[str, Any]
Fault = Optional[str]  # why a benchmark rejects a solution, or None if it accepts it


class BadInput(Exception):
    """Ends the command. Its text names the place and the cause."""


class Declined(Exception):
    """No verdict can be given, through no fault of the solution."""


@dataclass(frozen=True)
class Request:
    problem: Path
    solution: Path
    workloads: Path | None
    sizes: Mapping[str, int]
    max_elements: int | None
    benchmark: bool
    folder: Path  # for modules that workers import


@dataclass
class Contest:
    """A solution that has loaded, and all that both verdicts need."""

    kernel: Any
    reference: Any
    arguments: Sequence[Any]
    own_check: Callable[[], Fault]
    keep_weights: bool = False


@dataclass
class Trial:
    """A problem at one set of sizes. Its functions run in a process that may die."""

    op: str
    name: str
    benchmark_name: str
    # Takes the device, and gives what loads the solution. Only that runs the solution's code.
    set_up: Callable[[Trial, str], Callable[[], Contest]]
    resized: dict[str, tuple[Any, Any]] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)


def described(error: BaseException, file: Path | None = None) -> str:
    """On one line, and with the last line of `file` that led to it."""
    frames = [one for one in traceback.extract_tb(error.__traceback__) if one.filename == str(file)]
    text = " ".join(str(error).split())
    if not text and frames:
        text = frames[-1].line or ""
    place = f"line {frames[-1].lineno}: " if frames else ""
    return f"{place}{type(error).__name__}: {text[:1000]}"
