"""The `opgauge check` command, whose flags src/cli/check.cpp has parsed."""

from __future__ import annotations

import importlib
import importlib.util
import json
import sys
import time
from pathlib import Path
from typing import TextIO

from opgauge import _command, _scratch
from opgauge._problems.trial import BadInput, Json, Request, Trial
from opgauge._results import Results

_INTERRUPTED = 130


def _sizes(words: list[str]) -> dict[str, int]:
    sizes = {}
    for word in words:
        name, _, value = word.partition("=")
        if not name or not value.isdecimal() or int(value) < 1:
            raise BadInput(f"--size {word}: expected NAME=N, with N at least 1")
        sizes[name] = int(value)
    return sizes


def _trials(request: Request) -> list[Trial]:
    for package in ("torch", "cloudpickle"):
        if importlib.util.find_spec(package) is None:
            raise BadInput(f"{sys.executable} lacks {package}; name one that has it with --python")
    reader = "kernelbench" if request.problem.suffix == ".py" else "workloads"
    trials: list[Trial] = importlib.import_module(f"opgauge._problems.{reader}").trials(request)
    return trials


def _row(label: str, text: str, stream: TextIO) -> None:
    print(f"  {label:<17}" + text.replace("\n", "\n" + " " * 19), file=stream, flush=True)


def _verdict_text(outcome: Json) -> str:
    return ": ".join(filter(None, (outcome["status"], outcome["reason"])))


def _print_ours(case: Json, stream: TextIO) -> None:
    print(case["full_name"], file=stream)
    if case["resized"]:
        changes = (
            f"{name}={new}" + ("" if old is None else f" (was {old})")
            for name, (old, new) in case["resized"].items()
        )
        _row("sizes", ", ".join(changes), stream)
    _row("opgauge", _verdict_text(case), stream)


def _print_details(case: Json, stream: TextIO) -> None:
    if case.get("latency_ms"):
        _row("time", f"{case['latency_ms']:.4g} ms", stream)
    for baseline in case.get("baselines") or ():
        if baseline["speedup"]:
            text = f"{baseline['latency_ms']:.4g} ms, speed-up {baseline['speedup']:.2f}x"
        else:
            text = _verdict_text(baseline)
        _row(baseline["engine"], text, stream)
    for warning in case["warnings"]:
        _row("warning", warning, stream)
    if case.get("replay"):
        _row("replay", case["replay"], stream)


def _judge_all(request: Request, document: Json, stream: TextIO) -> None:
    trials = _trials(request)
    verdicts = importlib.import_module("opgauge._problems.judging").verdicts
    for trial in trials:
        both = verdicts(trial, request)
        case = next(both)
        document |= case.pop("run", {})
        document["cases"].append(case)
        if case["failed"] and case["resized"]:
            case["warnings"].append("a solution that is written for the full sizes may fail others")
        _print_ours(case, stream)
        (case["own_verdict"],) = both
        _row(trial.benchmark_name, _verdict_text(case["own_verdict"]), stream)
        _print_details(case, stream)


def _save(document: Json, path: str) -> None:
    if "machine" not in document:  # no solution came as far as a run
        document["machine"] = json.loads(_command.output_of(["info", "--json=-"]))["machine"]
    if path == "-":
        print(json.dumps(document))
    else:
        Results(document).save(path)


def main(json_text: str) -> int:
    options = json.loads(json_text)
    started = time.monotonic()
    document: Json = {"schema": 1, "cases": []}
    folder = _scratch.new_folder()
    sys.path.append(str(folder))
    sys.dont_write_bytecode = True
    try:
        request = Request(
            Path(options["problem"]),
            Path(options["solution"]),
            Path(options["workloads"]) if options["workloads"] else None,
            _sizes(options["sizes"]),
            options["max_elements"] or None,
            options["benchmark"],
            folder,
        )
        _judge_all(request, document, sys.stderr if options["json"] == "-" else sys.stdout)
        if options["json"]:
            _save(document | {"elapsed_s": time.monotonic() - started}, options["json"])
    except (BadInput, _command.Error) as error:
        print(f"opgauge: {error}", file=sys.stderr)
        return 1
    except OSError as error:
        print(f"opgauge: {error.filename or 'check'}: {error.strerror}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return _INTERRUPTED
    finally:
        sys.path.remove(str(folder))
        _scratch.release(folder, keep=any(case.get("replay") for case in document["cases"]))
    return 0 if all(case["status"] == "passed" for case in document["cases"]) else 1
