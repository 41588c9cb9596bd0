"""The Python end of src/run/fleet.cpp: lines of JSON, over the socket that is standard input."""

from __future__ import annotations

import contextlib
import importlib.util
import json
import logging
import os
import socket
import sys
import threading
import warnings
from typing import Any, NoReturn

from opgauge._command import Error


def main() -> NoReturn:
    link = socket.socket(fileno=0)
    lines = link.makefile("rb")
    request = json.loads(lines.readline())
    sending, ended = threading.Lock(), threading.Event()

    def send(**message: Any) -> None:
        with sending, contextlib.suppress(OSError):  # the command has stopped listening
            link.sendall(json.dumps(message).encode() + b"\n")

    def wait_for_end() -> None:
        with contextlib.suppress(OSError):
            lines.read()
        ended.set()

    threading.Thread(target=wait_for_end, daemon=True).start()
    try:
        if importlib.util.find_spec("distributed") is None:
            raise Error(
                f"Dask is not installed; add it with: {sys.executable} -m pip install distributed"
            )
        from opgauge._fleet.dispatcher import Dispatcher

        # Dask would report each lost worker and each large file in the middle of the table.
        logging.disable()
        warnings.simplefilter("ignore")
        Dispatcher(request, send).run(ended)
    except (Error, OSError) as error:
        send(error=str(error))
    sys.stderr.flush()
    os._exit(0)  # Dask's exit handlers would wait for a scheduler that may be gone
