"""Calls on named Dask workers, which fail when the worker is lost.

Dask would run a lost task again elsewhere, and hold a worker's death against all of its tasks. We
have to know where each case runs, and which one was running.
"""

from __future__ import annotations

import asyncio
import contextlib
import os
import threading
from collections.abc import Callable
from concurrent.futures import CancelledError
from typing import Any

from distributed import Client, Future, KilledWorker

from opgauge._command import Error

POLL_S = 0.2
_LONGEST_CONNECT_S = 10
_LONGEST_FETCH_S = 30


class Lost(Exception):
    """The worker is gone, or the run has ended."""


def _remote_call() -> Callable[..., Any]:
    # Nested, and so pickled by value: it runs where opgauge is missing, and can say so.
    def opgauge_task(name: str, *arguments: Any) -> Any:
        import importlib
        import sys

        try:
            session = importlib.import_module("opgauge._fleet.session")
        except ImportError as error:
            raise RuntimeError(f"opgauge is not installed in {sys.executable} ({error})") from None
        try:
            return getattr(session, name)(*arguments)
        except Exception as error:
            # A type that the scheduler can unpickle too.
            raise RuntimeError(str(error) or repr(error)) from None

    return opgauge_task


class Cluster:
    def __init__(self, address: str, timeout_s: float) -> None:
        is_file = address.endswith(".json") or os.path.isfile(address)
        if is_file and not os.path.isfile(address):
            raise Error(f"{address}: no such scheduler file")
        where = {"scheduler_file" if is_file else "address": address}
        try:
            self._client = Client(**where, timeout=min(timeout_s, _LONGEST_CONNECT_S))
        except Exception as error:  # an address may be malformed in many ways
            raise Error(f"cannot reach the scheduler at {address}: {error}") from error
        self.address = address
        self.workers: set[str] = set()
        self._wish: Future | None = None

    def refresh(self) -> None:
        try:
            self.workers = set(self._client.nthreads(callback_timeout=_LONGEST_FETCH_S))
        except Exception as error:
            raise Error(f"lost the scheduler at {self.address}: {error}") from error
        # An adaptive cluster starts a worker only for a task that waits.
        self._wish = (
            None if self.workers else self._wish or self._client.submit(os.getpid, pure=False)
        )

    def submit(self, worker: str, name: str, *arguments: Any) -> Future:
        """Waits for a function of session.py. Raises Lost, or Error with what it raised."""
        future = self._client.submit(_remote_call(), name, *arguments, workers=[worker], pure=False)
        done = threading.Event()
        future.add_done_callback(lambda _: done.set())
        while not done.wait(POLL_S):
            if worker not in self.workers:
                future.release()
                raise Lost
        if future.status == "error":
            self._fetch(future)
        return future

    def call(self, worker: str, name: str, *arguments: Any) -> Any:
        return self._fetch(self.submit(worker, name, *arguments))

    def _fetch(self, future: Future) -> Any:
        try:
            return future.result(timeout=_LONGEST_FETCH_S)
        except (KilledWorker, CancelledError, asyncio.TimeoutError, OSError) as error:
            raise Lost from error
        except RuntimeError as error:
            raise Error(str(error)) from None

    def close(self, sessions: dict[str, str]) -> None:
        """Stops what still runs in these workers' sessions."""
        for worker, key in sessions.items():
            if worker in self.workers and self._client.status == "running":
                with contextlib.suppress(Exception):  # its lease ends it otherwise
                    self._client.run(
                        _remote_call(),
                        "close_session",
                        key,
                        workers=[worker],
                        callback_timeout=_LONGEST_CONNECT_S,
                    )
        self.workers = set()
        self._client.close(timeout=2)
