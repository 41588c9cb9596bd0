"""opgauge.test and opgauge.bench."""

from __future__ import annotations

import json
import sys
from typing import Any

from opgauge import _command
from opgauge._arguments import Arguments, Cases, EngineLike
from opgauge._results import Results

_INTERRUPTED = 130


def _run(subcommand: str, cases: tuple[Cases, ...], options: dict[str, Any]) -> Results:
    if "json" in options or "resume" in options:
        raise TypeError("json and resume are for the command; keep results with Results.save")
    arguments = Arguments(cases, options)
    done = _command.run([subcommand, "--json=-", *arguments.words()])
    if done.returncode == _INTERRUPTED:
        raise KeyboardInterrupt
    if not done.stdout:
        raise _command.complaint(done.stderr, done.returncode)
    sys.stderr.write(done.stderr)
    results = Results(json.loads(done.stdout))
    if results.failures:
        arguments.keep_for_replay()
    return results


def test(*cases: Cases, engine: EngineLike = "tuned", **options: Any) -> Results:  # noqa: PT028
    """Verifies an engine, as `opgauge test` does.

    Cases are paths, dictionaries like those of a case file, or lists of these; with none, the
    smoke suite runs. Options are the command's: `timeout=5`, `no_guards=True`.
    """
    return _run("test", cases, {"engine": engine, **options})


def bench(*cases: Cases, engine: EngineLike = "tuned", **options: Any) -> Results:
    """As `test`, and times what passes beside the baselines."""
    return _run("bench", cases, {"engine": engine, **options})


# Or pytest would collect it from a module that imports it by name.
test.__test__ = False  # type: ignore[attr-defined]
