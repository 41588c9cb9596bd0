"""opgauge.Session."""

from __future__ import annotations

import os
import sys
import threading
import weakref
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from opgauge import _running
from opgauge._arguments import Cases, EngineLike
from opgauge._installation import environment
from opgauge._link import Link
from opgauge._results import CaseResult, Results


def _close_if_own(link: Link, owner: int) -> None:
    if os.getpid() == owner:
        link.close()


class Session:
    """The same `check`, `test` and `bench`, with frameworks and references kept warm between them.

    Each candidate still has a process of its own. Calls from several threads take turns.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._link: Link | None = None
        self._started_for: tuple[int, dict[str, str]] | None = None
        self._end: Callable[[], Any] = lambda: None

    def __enter__(self) -> Session:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Ends its processes. A later call starts others."""
        self._end()
        self._link = None

    def test(self, *cases: Cases, engine: EngineLike = "tuned", **options: Any) -> Results:
        """As `opgauge.test`."""
        return self._run("test", cases, {"engine": engine, **options})

    def bench(self, *cases: Cases, engine: EngineLike = "tuned", **options: Any) -> Results:
        """As `opgauge.bench`."""
        return self._run("bench", cases, {"engine": engine, **options})

    def check(
        self,
        kernel: Callable[..., Any],
        reference: Callable[..., Any],
        args: Any,
        kwargs: Mapping[str, Any] | None = None,
        **options: Any,
    ) -> CaseResult:
        """As `opgauge.check`."""
        from opgauge._check.checking import check

        return check(kernel, reference, args, kwargs, session=self, **options)

    def _run(self, subcommand: str, cases: tuple[Cases, ...], options: dict[str, Any]) -> Results:
        if options.get("in_process") or options.get("scheduler"):
            return _running.run(subcommand, cases, options)  # these have no use for our workers
        return _running.run(subcommand, cases, options, self._document_of)

    def _document_of(self, words: Sequence[str]) -> dict[str, Any]:
        with self._lock:
            link = self._running_link()
            answer = link.ask({"arguments": words, "folder": os.getcwd()})
            sys.stderr.write(link.take_printed())
        return dict(answer["results"])

    def _running_link(self) -> Link:
        variables = environment()
        lasting = {name: text for name, text in variables.items() if name != "PYTEST_CURRENT_TEST"}
        # Warm workers have the variables of their start.
        if (
            self._link is None
            or not self._link.is_running
            or self._started_for != (os.getpid(), lasting)
        ):
            self.close()
            # Out of Ctrl-C's reach, which between calls is not meant for it.
            self._link = Link(env=variables, start_new_session=True)
            self._started_for = (os.getpid(), lasting)
            self._end = weakref.finalize(self, _close_if_own, self._link, os.getpid())
        return self._link
