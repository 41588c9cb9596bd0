"""Both verdicts on one trial, from a process that the solution may crash."""

from __future__ import annotations

import contextlib
import json
import os
import re
import signal
import sys
import traceback
from collections.abc import Callable, Iterator
from typing import NoReturn

import torch

from opgauge._check.checking import RandomReference, check
from opgauge._command import Error
from opgauge._problems.trial import BadInput, Contest, Declined, Json, Request, Trial, described

_LOAD_LIMIT_S = 900  # a solution may compile an extension
_OWN_CHECK_LIMIT_S = 300
_WANTS_GPU = re.compile(
    r"\b(?:is_)?cuda(?:_home)?\b|\bnvidia\b|\bgpus?\b|active drivers", re.IGNORECASE
)
Send = Callable[[str, object], None]


def _outcome(status: str, reason: str | None = None) -> Json:
    return {"status": status, "reason": reason}


def _excused(outcome: Json, device: str) -> Json:
    """An error for want of a GPU says nothing about the solution."""
    last_lines = ((outcome.get("failure") or {}).get("traceback") or "").splitlines()[-3:]
    said = "\n".join([outcome["reason"] or "", *last_lines])
    # A file's name is no evidence.
    said = re.sub(r"[^\s'\"]*(/[^\s'\"]*|\.py\b)", "", said)
    if (
        device != "cpu"
        or outcome["status"] not in ("error", "invalid")
        or not _WANTS_GPU.search(said)
    ):
        return outcome
    hint = "; TRITON_INTERPRET=1 runs Triton on a CPU" if "active drivers" in said else ""
    return _outcome("declined", f"needs a GPU, and PyTorch finds none{hint}: {outcome['reason']}")


@contextlib.contextmanager
def _time_limit(seconds: int) -> Iterator[None]:
    """The signal has no handler, so it ends the process even inside native code."""
    signal.alarm(seconds)
    try:
        yield
    finally:
        signal.alarm(0)


def _our_verdict(contest: Contest, benchmark: bool) -> Json:
    try:
        result = check(
            contest.kernel,
            contest.reference,
            contest.arguments,
            keep_weights=contest.keep_weights,
            benchmark=benchmark,
        )
    except RandomReference:
        return _outcome("declined", "the reference gives other results in each call")
    except (Error, OSError) as error:
        return _outcome("declined", str(error))
    except Exception as error:  # only the reference runs in this process
        return _outcome("invalid", f"the reference fails at these sizes: {described(error)}")
    return dict(result.document)


def _own_verdict(contest: Contest) -> Json:
    try:
        with _time_limit(_OWN_CHECK_LIMIT_S):
            fault = contest.own_check()
    except Declined as why:
        return _outcome("skipped", str(why))
    except (Exception, SystemExit) as error:
        return _outcome("failed", described(error))
    return _outcome("failed" if fault else "passed", fault)


def _judge(trial: Trial, request: Request, send: Send) -> None:
    def send_notes() -> None:
        send("notes", {"resized": trial.resized, "warnings": trial.warnings})

    torch.set_grad_enabled(False)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        load = trial.set_up(trial, device)
    except Declined as why:
        return send("ours", _outcome("declined", str(why)))
    except BadInput as error:
        return send("bad input", str(error))
    send_notes()
    try:
        with _time_limit(_LOAD_LIMIT_S):
            contest = load()
    except (Exception, SystemExit) as error:
        reason = f"the solution does not load: {described(error, request.solution.absolute())}"
        ours = _excused(_outcome("error", reason), device)
        send("ours", ours)
        if ours["status"] == "error":
            send("own", _outcome("failed", "does not load"))
        return None
    send_notes()
    ours = _excused(_our_verdict(contest, request.benchmark), device)
    send("ours", ours)
    if ours["status"] not in ("declined", "invalid", "timeout"):
        send("own", _own_verdict(contest))
    return None


def _be_child(trial: Trial, request: Request, pipe: int) -> NoReturn:
    def send(kind: str, value: object) -> None:
        stream.write(json.dumps([kind, value]) + "\n")
        stream.flush()

    status = 1
    try:
        stream = os.fdopen(pipe, "w")
        os.dup2(2, 1)  # what a solution prints is no part of the report
        _judge(trial, request, send)
        send("done", None)
        status = 0
    except Exception:
        traceback.print_exc()
    finally:
        with contextlib.suppress(Exception):
            sys.stdout.flush()
        os._exit(status)


def _death(status: int, doing: str) -> Json:
    code = os.waitstatus_to_exitcode(status)
    if code == -signal.SIGALRM:
        return _outcome("timeout", f"ran out of time {doing}")
    how = signal.strsignal(-code) if code < 0 else f"exit status {code}"
    hint = "; if memory ran out, try --max-elements" if code == -signal.SIGKILL else ""
    return _outcome("crashed", f"{how} {doing}{hint}")


def verdicts(trial: Trial, request: Request) -> Iterator[Json]:
    """Ours, as a case of a result file, and then the benchmark's own."""

    def as_case(outcome: Json) -> Json:
        case = {"verified": False, **outcome, "resized": notes["resized"]}
        case |= {"op": trial.op, "name": trial.name, "full_name": f"{trial.op}.{trial.name}"}
        case["failed"] = case["status"] not in ("passed", "declined", "skipped")
        return case | {"warnings": notes["warnings"] + outcome.get("warnings", [])}

    notes: Json = {"resized": {}, "warnings": []}
    received: Json = {}
    reading, writing = os.pipe()
    sys.stdout.flush()
    # This process has computed nothing, so it has no threads and no CUDA context to lose.
    child = os.fork()
    if child == 0:
        _be_child(trial, request, writing)
    os.close(writing)
    try:
        with os.fdopen(reading) as stream:
            for line in stream:
                kind, value = json.loads(line)
                received[kind] = value
                if kind == "notes":
                    notes = value
                elif kind == "ours":
                    yield as_case(value)
                elif kind == "done":
                    break  # a process that the solution has started may hold the pipe open
    except BaseException:
        os.kill(child, signal.SIGINT)  # so that it stops its workers
        raise
    finally:
        _, status = os.waitpid(child, 0)
    if "bad input" in received:
        raise BadInput(received["bad input"])
    if "ours" not in received:
        if "notes" not in received:
            yield as_case(_death(status, "in setting up the problem") | {"status": "invalid"})
        else:
            yield as_case(_death(status, "in loading the solution or calling the reference"))
    elif "done" not in received:
        received.setdefault("own", _outcome("failed", _death(status, "in its check")["reason"]))
    yield {"benchmark": trial.benchmark_name, **received.get("own", _outcome("skipped"))}
