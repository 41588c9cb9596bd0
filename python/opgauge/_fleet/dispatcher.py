"""Hands a run's cases to a Dask cluster's workers, with a thread for each worker."""

from __future__ import annotations

import contextlib
import os
import sys
import threading
import time
import uuid
from collections import defaultdict
from collections.abc import Callable
from typing import Any

from opgauge._command import Error
from opgauge._fleet.backlog import MOST_ATTEMPTS, Backlog
from opgauge._fleet.cluster import POLL_S, Cluster, Lost
from opgauge._fleet.files import Files

# What changes the meaning of a run. Programs, paths and devices are each worker's own.
_VARIABLES = (
    *("OPGAUGE_VENDOR", "OPGAUGE_ALLOW_BUNDLES", "OPGAUGE_DISABLE_CPU_FEATURES"),
    *("CPPFLAGS", "CFLAGS", "CXXFLAGS", "CUDAFLAGS", "NVCCFLAGS", "LDFLAGS", "LDLIBS"),
)


class Dispatcher:
    def __init__(self, request: dict[str, Any], send: Callable[..., None]) -> None:
        self._send = send
        self._files = Files(request["arguments"], request.pop("tensor_files"))
        variables = {name: os.environ[name] for name in _VARIABLES if name in os.environ}
        self._request = {**request, "folder": os.getcwd(), "variables": variables}
        self._cluster = Cluster(request["scheduler"], request["timeout_s"])
        self._lock = threading.Lock()
        self._host_turns: dict[str, threading.Lock] = defaultdict(threading.Lock)
        self._threads: dict[str, threading.Thread] = {}
        self._sessions: dict[str, str] = {}
        self._serving: set[str] = set()
        self._refusals: dict[str, str] = {}
        self._lost_starts = 0  # since the last one that went well
        self._names: list[str] = []
        self._backlog: Backlog | None = None

    def run(self, ended: threading.Event) -> None:
        """Until every case has a result, or `ended` is set. Raises Error if no worker is left."""
        try:
            last_staffed = time.monotonic()
            while not (self._is_done() and not self._serving):
                self._cluster.refresh()
                if self._employ_workers():
                    last_staffed = time.monotonic()
                elif not self._is_done():
                    self._check_hope(time.monotonic() - last_staffed)
                if ended.wait(POLL_S):
                    return
        finally:
            self._cluster.close(dict(self._sessions))
            with self._lock:
                for reason in sorted(set(self._refusals.values())) if self._backlog else ():
                    workers = [worker for worker, why in self._refusals.items() if why == reason]
                    self._send(warning=f"not used, {', '.join(workers)}: {reason}")

    def _is_done(self) -> bool:
        return self._backlog is not None and self._backlog.is_done

    def _employ_workers(self) -> bool:
        """True if any is at work."""
        self._threads = {name: one for name, one in self._threads.items() if one.is_alive()}
        if (
            self._lost_starts
            >= MOST_ATTEMPTS * max(len(self._host_turns), len(self._cluster.workers))
            > 0
        ):
            raise Error(f"{self._lost_starts} workers in a row were lost while the engine loaded")
        for worker in sorted(self._cluster.workers - {*self._threads, *self._refusals}):
            if not self._is_done():
                self._threads[worker] = threading.Thread(
                    target=self._use, args=[worker], daemon=True
                )
                self._threads[worker].start()
        return bool(self._threads)

    def _check_hope(self, waited_s: float) -> None:
        refused = sorted(self._cluster.workers & {*self._refusals})
        # Once a worker has served, others like it may yet come.
        if refused and self._backlog is None:
            raise Error(f"no worker can run this; {refused[0]}: {self._refusals[refused[0]]}")
        if waited_s > self._request["timeout_s"]:
            raise Error(
                f"{self._cluster.address} has had no worker for {self._request['timeout_s']:g} s; "
                "start some, or wait longer with --scheduler-timeout"
            )

    def _use(self, worker: str) -> None:
        try:
            host = self._cluster.call(worker, "identify")
            with self._lock:
                turn = self._host_turns[host]
            # In a timed run a host's other workers are spares, and load nothing.
            with turn if self._request["timed"] else contextlib.nullcontext():
                if worker in self._cluster.workers and not self._is_done():
                    self._hold_session(worker, host)
        except Lost:
            pass
        except Exception as error:  # whatever it is, the run must not wait for this worker
            with self._lock:
                self._refusals[worker] = str(error) or repr(error)

    def _hold_session(self, worker: str, host: str) -> None:
        key = self._sessions[worker] = uuid.uuid4().hex
        lease = self._cluster.submit(worker, "open_session", key, self._request["version"])
        try:
            self._serve(worker, host, key, self._start(worker, key))
        finally:
            self._serving.discard(worker)
            lease.release()

    def _start(self, worker: str, key: str) -> Backlog:
        try:
            for batch in self._files.batches():
                self._cluster.submit(worker, "store", key, batch)
            greeting = self._cluster.call(worker, "start", key, self._request)
        except Lost:
            self._lost_starts += 1
            raise
        with self._lock:
            self._lost_starts = 0
            if self._backlog is not None and greeting["names"] != self._names:
                raise Error(
                    "it selects other cases than the first worker; --vendor may settle that"
                )
            self._send(worker=worker, **greeting)
            self._serving.add(worker)
            if self._backlog is None:
                self._names, self._backlog = greeting["names"], Backlog(len(greeting["names"]))
            return self._backlog

    def _serve(self, worker: str, host: str, key: str, backlog: Backlog) -> None:
        while not backlog.is_done and worker in self._cluster.workers:
            if (position := backlog.take(host, POLL_S)) is None:
                continue
            try:
                answer = self._cluster.call(worker, "run", key, position)
            except Exception as error:
                backlog.losses[position] += 1
                again = backlog.losses[position] < MOST_ATTEMPTS
                if not again:
                    how = f"; the last time: {error}" if str(error) else ""
                    reason = f"its worker was lost in each of {MOST_ATTEMPTS} attempts{how}"
                    self._send(worker=worker, position=position, lost=reason)
                backlog.settle(position, again=again)
                raise Lost from error
            sys.stderr.write(answer.pop("printed"))
            if losses := backlog.losses[position]:
                answer["retried"] = f"this was attempt {losses + 1}, after the loss of a worker"
            self._send(worker=worker, position=position, **answer)
            backlog.settle(position)
        with contextlib.suppress(Error):
            self._send(worker=worker, **self._cluster.call(worker, "finish", key))
