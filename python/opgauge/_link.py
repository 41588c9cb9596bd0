"""The link to a native session; src/cli/session.hpp describes the messages."""

from __future__ import annotations

import contextlib
import json
import os
import subprocess
import tempfile
from collections.abc import Mapping
from typing import Any

from opgauge import _command


class Link:
    def __init__(self, **settings: Any) -> None:
        self._printed = tempfile.TemporaryFile("a+b")  # noqa: SIM115
        self._process = _command.start(
            ["session"], stdin=subprocess.PIPE, stderr=self._printed, **settings
        )

    @property
    def is_running(self) -> bool:
        return self._process.poll() is None

    def ask(self, message: Mapping[str, Any]) -> dict[str, Any]:
        """Raises what the command would complain of, and Error if the session has ended."""
        assert self._process.stdin is not None
        assert self._process.stdout is not None
        try:
            with contextlib.suppress(BrokenPipeError):  # then the answer tells
                print(json.dumps(message), file=self._process.stdin, flush=True)
            line = self._process.stdout.readline()
        except BaseException:  # Ctrl-C or a test's time limit: the answer must not come later
            self.stop()
            raise
        if not line.endswith("\n"):
            status = self._process.wait()
            raise _command.complaint(self.take_printed(), status)
        answer = dict(json.loads(line))
        if "error" in answer:
            raise _command.complaint(self.take_printed() + answer["error"], 1)
        return answer

    def take_printed(self) -> str:
        """What the session and its engines have printed since the last time."""
        file = self._printed.fileno()
        text = os.pread(file, os.fstat(file).st_size, 0)
        os.ftruncate(file, 0)
        return text.decode(errors="replace")

    def stop(self) -> None:
        _command.stop(self._process)

    def close(self) -> None:
        assert self._process.stdin is not None
        with contextlib.suppress(BrokenPipeError), self._process, self._printed:
            try:
                self._process.stdin.close()
                with contextlib.suppress(subprocess.TimeoutExpired):
                    self._process.wait(5)
            finally:
                self.stop()
