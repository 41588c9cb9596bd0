"""Each case as a test of pytest."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from opgauge import _command
from opgauge._arguments import Arguments, Cases, EngineLike
from opgauge._results import case_result
from opgauge._stepwise import StepwiseRun

if TYPE_CHECKING:
    import pytest

# The options that `opgauge list` has too.
_SELECTING = (
    *("filter", "gtest_filter", "preset", "level", "tier", "dtypes", "tag", "shard"),
    *("shape_file", "test_config", "vendor", "no_bundles"),
)
_REFUSED = (
    "all_variants",
    "fuzz",
    "in_process",
    "scheduler",
    "json",
    "gtest_output",
    "resume",
    "watch",
)


class _Suite:
    def __init__(self, cases: tuple[Cases, ...], options: dict[str, Any]) -> None:
        self._arguments = Arguments(cases, options)
        self._timed = bool(options.get("benchmark"))
        self._folder = os.getcwd()
        self._server: StepwiseRun | None = None
        self._refusal = ""
        self._unanswered = 0

    def listing(self) -> list[dict[str, Any]]:
        done = _command.run(["list", "--json=-", *self._arguments.words(_SELECTING)])
        cases = json.loads(done.stdout)["cases"] if done.stdout else []
        if not cases:
            raise _command.complaint(done.stderr.removeprefix("warning: "), done.returncode)
        self._unanswered = len(cases)
        return list(cases)

    def _running_server(self, request: pytest.FixtureRequest) -> StepwiseRun:
        if self._refusal:
            raise _command.Error(self._refusal)
        if self._server is None or not self._server.is_running:
            self._close()
            try:
                self._server = StepwiseRun(
                    ["test", *self._arguments.words()], self._timed, self._folder
                )
            except (_command.Error, TypeError) as error:
                self._refusal = str(error)  # it would be the same for every case
                raise _command.Error(self._refusal) from None
            request.node.parent.addfinalizer(self._finish)
        return self._server

    def _finish(self) -> None:
        try:
            if self._server is not None and self._server.is_running:
                self._server.finish()
        finally:
            self._close()

    def _close(self) -> None:
        if self._server is not None:
            self._server.close()
        self._server = None

    def check(self, request: pytest.FixtureRequest, full_name: str) -> None:
        import pytest

        from opgauge.pytest_plugin import record_case

        try:
            server = self._running_server(request)
            if full_name not in server.names:
                pytest.skip("it is not selected on the engine's device")
            case = case_result(server.run(server.names.index(full_name)))
        except _command.Error as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None
        sys.stderr.write(server.take_printed())
        for warning in case.warnings:
            print("warning:", warning)
        record_case(request.node, case.document)
        if case.failed:
            self._arguments.keep_for_replay()
            replay = f"\nreplay: {case.replay}" if case.replay else ""
            pytest.fail(f"{case.status}: {case.reason}{replay}", pytrace=False)
        if not case:
            self._unanswered -= 1
            if self._unanswered == 0:
                pytest.fail(f"no case passed; this one is {case.status}: {case.reason}", False)
            pytest.skip(f"{case.status}: {case.reason}")


def case_tests(*cases: Cases, engine: EngineLike = "tuned", **options: Any) -> Callable[..., None]:
    """A test function with one test for each case; assign it to a name that begins with `test`.

    The arguments are those of `opgauge.test`. One process runs all of its cases.
    """
    import pytest

    if refused := [name for name in _REFUSED if options.get(name)]:
        raise TypeError(f"case_tests cannot take {refused[0]}; call opgauge.test in a test instead")
    suite = _Suite(cases, {"engine": engine, **options})
    names = [case["full_name"] for case in suite.listing()]

    @pytest.mark.parametrize("case", names)
    def test(request: pytest.FixtureRequest, case: str) -> None:
        suite.check(request, case)

    return test
