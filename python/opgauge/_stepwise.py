"""One run, whose cases are asked for one by one."""

from __future__ import annotations

import contextlib
import fcntl
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from opgauge._link import Link

# Not under TMPDIR, which a batch system sets for each job.
_HOST_LOCK = "/tmp/opgauge-host.lock"


def _open_host_lock() -> int:
    # Linux refuses O_CREAT on another user's file in /tmp, even for reading.
    with contextlib.suppress(FileExistsError):
        created = os.open(_HOST_LOCK, os.O_RDONLY | os.O_CREAT | os.O_EXCL)
        os.fchmod(created, 0o444)
        return created
    return os.open(_HOST_LOCK, os.O_RDONLY)


@contextlib.contextmanager
def turn_on_host(timed: bool) -> Iterator[None]:
    """Timed work has the host to itself, among all stepwise runs."""
    lock = _open_host_lock()
    try:
        fcntl.flock(lock, fcntl.LOCK_EX if timed else fcntl.LOCK_SH)
        yield
    finally:
        os.close(lock)


class StepwiseRun(Link):
    def __init__(self, words: Sequence[str], timed: bool, folder: str, **settings: Any) -> None:
        super().__init__(**settings)
        self._timed = timed
        try:
            greeting = self._ask_in_turn({"arguments": words, "folder": folder, "stepwise": True})
        except BaseException:
            self.close()
            raise
        self.heading: dict[str, Any] = greeting["run"]
        self.names: list[str] = greeting["names"]

    def run(self, position: int) -> dict[str, Any]:
        return dict(self._ask_in_turn({"position": position})["case"])

    def finish(self) -> dict[str, Any]:
        """Gives the heading as it stands at the end."""
        return dict(self._ask_in_turn({})["results"])

    def _ask_in_turn(self, message: Mapping[str, Any]) -> dict[str, Any]:
        with turn_on_host(self._timed):
            return self.ask(message)
