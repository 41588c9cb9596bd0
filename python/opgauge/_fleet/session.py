"""What a Dask worker does for one run. The dispatcher calls these functions by name."""

from __future__ import annotations

import json
import os
import shutil
import sys
import tempfile
import weakref
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from distributed import get_worker

from opgauge import _command
from opgauge._fleet.files import Piece, mirrored_words, write_pieces
from opgauge._stepwise import StepwiseRun, turn_on_host


@dataclass
class _Session:
    root: str
    server: StepwiseRun | None = None

    def local(self, answer: Any) -> Any:
        """With the files named as on the client."""
        return json.loads(json.dumps(answer).replace(json.dumps(self.root)[1:-1], ""))


_sessions: dict[str, _Session] = {}


class Lease:
    """A task's result, which Dask drops when the client is gone, however that ended."""


def identify() -> str:
    """The same for all processes and containers under one kernel."""
    return Path("/proc/sys/kernel/random/boot_id").read_text()


def open_session(key: str, version: str) -> Lease:
    own = _command.output_of(["--version"]).split()[-1]
    if own != version:
        raise _command.Error(f"it has opgauge {own}, and this is {version}; install the same")
    root = tempfile.mkdtemp(prefix="opgauge-", dir=get_worker().local_directory)
    _sessions[key] = _Session(os.path.realpath(root))
    lease = Lease()
    weakref.finalize(lease, close_session, key)
    return lease


def store(key: str, pieces: list[Piece]) -> None:
    with turn_on_host(timed=False):
        write_pieces(_sessions[key].root, pieces)


def start(key: str, request: dict[str, Any]) -> Any:
    session = _sessions[key]
    words = ["test", *mirrored_words(session.root, request["arguments"])]
    if request["benchmark"]:
        words.append("--benchmark")
    variables = {**os.environ, **request["variables"], "OPGAUGE_PYTHON": sys.executable}
    try:
        server = StepwiseRun(
            words, request["timed"], session.root + request["folder"], env=variables
        )
    except _command.Error as error:
        raise _command.Error(session.local(str(error))) from None
    session.server = server
    if key not in _sessions:  # the run ended while this was loading
        server.close()
    return session.local({"run": server.heading, "names": server.names})


def run(key: str, position: int) -> Any:
    session = _sessions[key]
    assert session.server is not None
    return session.local(
        {"case": session.server.run(position), "printed": session.server.take_printed()}
    )


def finish(key: str) -> Any:
    session = _sessions[key]
    assert session.server is not None
    return session.local({"run": session.server.finish()})


def close_session(key: str) -> None:
    if session := _sessions.pop(key, None):
        if session.server is not None:
            session.server.stop()  # not closed, since a task may still be reading from it
        shutil.rmtree(session.root, ignore_errors=True)
