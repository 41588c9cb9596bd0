"""A fork server: imports frameworks once, and forks a worker for each engine.

It never runs a user's code. src/worker/parent/fork_servers.cpp is the other end.
"""

from __future__ import annotations

import contextlib
import gc
import importlib
import json
import os
import socket
import sys
import threading
import traceback
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from opgauge._hosting import run_command_line

_SOCKET = 3  # the native worker_socket_number
_DESCRIPTORS = 6  # those of a worker; its working folder comes after them
_OURS = ("_host", "_conduct", "_check.calling")
_ALWAYS = ("numpy.random", "cloudpickle", *(f"opgauge.{name}" for name in _OURS))


def _can_fork() -> bool:
    """A child would have neither the other threads nor a working CUDA context."""
    torch = sys.modules.get("torch")
    has_cuda = torch is not None and torch.cuda.is_initialized()
    has_driver = any(
        str(file.resolve()).startswith(("/dev/nvidia", "/dev/kfd", "/dev/dxg"))
        for file in Path("/proc/self/fd").iterdir()
    )
    return not has_cuda and not has_driver and threading.active_count() == 1


def _answer(link: socket.socket, header: dict[str, Any]) -> None:
    text = json.dumps([header, []]).encode()
    link.sendall(len(text).to_bytes(8, sys.byteorder) + text)


def _be_worker(descriptors: Sequence[int]) -> NoReturn:
    status = 1
    try:
        os.fchdir(descriptors[-1])
        for target, descriptor in enumerate(descriptors[:_DESCRIPTORS]):
            os.dup2(descriptor, target)
        for descriptor in descriptors:
            os.close(descriptor)
        np.random.seed()
        importlib.invalidate_caches()
        sys.argv[1:] = ["worker"]
        status = run_command_line(["worker"])
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(status)


def _fork_orphan(descriptors: Sequence[int]) -> int:
    """Through a process that ends at once, so that the worker becomes the session's child."""
    reading, writing = os.pipe()
    if (middle := os.fork()) == 0:
        try:
            if (worker := os.fork()) == 0:
                os.close(reading)
                os.close(writing)
                _be_worker(descriptors)
            os.setpgid(worker, worker)
            os.write(writing, b"%d" % worker)
        finally:
            os._exit(0)
    os.close(writing)
    os.waitpid(middle, 0)
    with open(reading, "rb", buffering=0) as told:
        return int(told.read(32) or 0)


def _preload(*names: str) -> None:
    for name in names:
        with contextlib.suppress(Exception):  # the engine that needs it will say so
            importlib.import_module(name)


def main(packages: Sequence[str]) -> int:
    # Ours come last, so that a package with a C++ runtime of its own has loaded that one.
    _preload(*packages, *_ALWAYS)
    link = socket.socket(fileno=_SOCKET)
    _answer(link, {"forks": _can_fork()})
    gc.freeze()  # or each worker's collector would copy every page of ours
    while True:
        wants_more_dtypes, descriptors, *_ = socket.recv_fds(link, 1, _DESCRIPTORS + 1)
        if not descriptors:
            return 0
        if wants_more_dtypes == b"\1":
            _preload("ml_dtypes")
        worker = _fork_orphan(descriptors)
        for descriptor in descriptors:
            os.close(descriptor)
        _answer(link, {"pid": worker})
