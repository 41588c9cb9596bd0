"""One `opgauge test` that stays alive, and runs the cases that it is asked for.

src/run/serving.hpp describes the messages.
"""

from __future__ import annotations

import contextlib
import fcntl
import json
import os
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from typing import Any

from opgauge import _command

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
    """Timed work has the host to itself, among all servers of all runs."""
    lock = _open_host_lock()
    try:
        fcntl.flock(lock, fcntl.LOCK_EX if timed else fcntl.LOCK_SH)
        yield
    finally:
        os.close(lock)


class Server:
    """Its functions raise Error if the command has ended."""

    def __init__(self, words: Sequence[str], timed: bool, **settings: Any) -> None:
        self._timed = timed
        self._printed = tempfile.TemporaryFile("a+b")  # noqa: SIM115
        self._printed_so_far = 0
        subcommand, *rest = words
        with turn_on_host(timed):
            self._process = _command.start(
                [subcommand, "--serve", *rest],
                stdin=subprocess.PIPE,
                stderr=self._printed,
                **settings,
            )
            greeting = self._receive()
        self.heading: dict[str, Any] = greeting["run"]
        self.names: list[str] = greeting["names"]

    @property
    def is_running(self) -> bool:
        return self._process.poll() is None

    def run(self, position: int) -> dict[str, Any]:
        assert self._process.stdin is not None
        with turn_on_host(self._timed):
            with contextlib.suppress(BrokenPipeError):  # then the answer tells
                os.write(self._process.stdin.fileno(), b"%d\n" % position)
            return self._receive()

    def take_printed(self) -> str:
        """What the command and its engine have printed since the last time."""
        size = os.fstat(self._printed.fileno()).st_size - self._printed_so_far
        text = os.pread(self._printed.fileno(), size, self._printed_so_far)
        self._printed_so_far += len(text)
        return text.decode(errors="replace")

    def finish(self) -> dict[str, Any]:
        """Gives the heading as it stands at the end."""
        assert self._process.stdin is not None
        with turn_on_host(self._timed):
            self._process.stdin.close()
            heading = self._receive()
            self._process.wait()
        return heading

    def stop(self) -> None:
        _command.stop(self._process)

    def close(self) -> None:
        with self._process, self._printed:
            self.stop()

    def _receive(self) -> dict[str, Any]:
        assert self._process.stdout is not None
        try:
            line = self._process.stdout.readline()
        except BaseException:  # Ctrl-C or a test's time limit: the answer must not come later
            self.stop()
            raise
        if not line.endswith("\n"):
            status = self._process.wait()
            raise _command.complaint(self.take_printed(), status)
        return dict(json.loads(line))
