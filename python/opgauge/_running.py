"""opgauge.test, opgauge.bench and opgauge.tune."""

from __future__ import annotations

import json
import sys
from collections.abc import Callable, Sequence
from typing import Any

from opgauge import _command
from opgauge._arguments import Arguments, Cases, EngineLike
from opgauge._results import Results

_INTERRUPTED = 130
_FOR_THE_COMMAND = ("watch", "fail_on_regression")


def document_of_command(words: Sequence[str]) -> dict[str, Any]:
    subcommand, *rest = words
    done = _command.run([subcommand, "--json=-", *rest])
    if done.returncode == _INTERRUPTED:
        raise KeyboardInterrupt
    if not done.stdout:
        raise _command.complaint(done.stderr, done.returncode)
    sys.stderr.write(done.stderr)
    return dict(json.loads(done.stdout))


def run(
    subcommand: str,
    cases: tuple[Cases, ...],
    options: dict[str, Any],
    document_of: Callable[[Sequence[str]], dict[str, Any]] = document_of_command,
) -> Results:
    if "json" in options or "resume" in options:
        raise TypeError("json and resume are for the command; keep results with Results.save")
    for name in options.keys() & _FOR_THE_COMMAND:
        raise TypeError(f"{name} is for the command")
    arguments = Arguments(cases, options)
    results = Results(document_of([subcommand, *arguments.words()]))
    if results.failures:
        arguments.keep_for_replay()
    return results


def test(*cases: Cases, engine: EngineLike = "tuned", **options: Any) -> Results:  # noqa: PT028
    """Verifies an engine, as `opgauge test` does.

    Cases are paths, dictionaries like those of a case file, or lists of these; with none, the
    smoke suite runs. Options are the command's: `timeout=5`, `no_guards=True`.
    """
    return run("test", cases, {"engine": engine, **options})


def bench(*cases: Cases, engine: EngineLike = "tuned", **options: Any) -> Results:
    """As `test`, and times what passes beside the baselines."""
    return run("bench", cases, {"engine": engine, **options})


def tune(*cases: Cases, engine: EngineLike = "tuned", **options: Any) -> Results:
    """As `bench`, with the fastest parameters for each case. `define={"MR": [4, 6]}` is -D."""
    return run("tune", cases, {"engine": engine, **options})


# Or pytest would collect it from a module that imports it by name.
test.__test__ = False  # type: ignore[attr-defined]
