"""The markers `requires_cpu_features` and `skip_native`, the fixture `opgauge_bench`, the table.

Every pytest in the environment loads this, so native code and NumPy wait until they are used.
"""

from __future__ import annotations

import dataclasses
import importlib
import json
import os
import re
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from opgauge import testing

_PROPERTIES = ("latency_ms", "native_latency_ms", "native_gb_per_s", "speedup")
_CASES = pytest.StashKey[list[dict[str, Any]]]()


def _native() -> Any:
    return importlib.import_module("opgauge._testing")


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("opgauge")
    group.addoption(
        "--opgauge-vendor",
        metavar="NAME",
        help="the vendor for skip_native; default: OPGAUGE_VENDOR, else the CPU's",
    )
    group.addoption(
        "--opgauge-json", metavar="FILE", help="write case_tests' and opgauge_bench's results"
    )


def pytest_configure(config: pytest.Config) -> None:
    for marker in (
        "requires_cpu_features(*names): skip unless the CPU has all of these",
        "skip_native(vendors, reason): on these vendors, opgauge_bench runs no baseline",
    ):
        config.addinivalue_line("markers", marker)
    config.pluginmanager.register(_Results(config))


def _is_ours(item: pytest.Item, name: str) -> bool:
    """A marker that the project registers too is its own, except on tests that use our fixture."""
    registered = [re.split("[(:]", line)[0].strip() for line in item.config.getini("markers")]
    return registered.count(name) == 1 or "opgauge_bench" in getattr(item, "fixturenames", ())


def _vendor(config: pytest.Config) -> str:
    chosen = config.getoption("opgauge_vendor") or os.environ.get("OPGAUGE_VENDOR")
    return str(chosen or _native().host()["vendor"])


def _skip_reason(marker: pytest.Mark, vendor: str) -> str | None:
    """None if the marker is inactive. Raises ValueError if it is malformed."""
    if marker.args or set(marker.kwargs) != {"vendors", "reason"}:
        raise ValueError("it takes the keywords 'vendors' and 'reason', and nothing else")
    vendors, reason = marker.kwargs["vendors"], marker.kwargs["reason"]
    names = list(vendors) if isinstance(vendors, (list, tuple, set, frozenset)) else [vendors]
    if not all(isinstance(word, str) for word in (*names, reason)):
        raise ValueError("'vendors' must be a string or a list of them, and 'reason' a string")
    found: str | None = _native().native_skip_reason(names, reason, vendor)
    return found


def _is_inactive(marker: pytest.Mark, vendor: str) -> bool:
    try:
        return marker.name == "skip_native" and _skip_reason(marker, vendor) is None
    except ValueError:
        return False  # It stays, to fail its test at set-up.


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    """Removes inactive markers before -m and -k see them."""
    for item in items:
        if item.get_closest_marker("skip_native") is None and "skip_native" not in item.keywords:
            continue
        if not _is_ours(item, "skip_native"):
            continue
        vendor = _vendor(config)
        for node in item.listchain():
            node.own_markers[:] = [m for m in node.own_markers if not _is_inactive(m, vendor)]
            if all(marker.name != "skip_native" for marker in node.own_markers):
                # pytest has no public way to remove a keyword.
                getattr(node.keywords, "_markers", {}).pop("skip_native", None)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item: pytest.Item) -> None:
    missing: list[str] = []
    for marker in item.iter_markers():
        try:
            if marker.name == "skip_native" and _is_ours(item, marker.name):
                _skip_reason(marker, "")
            elif marker.name == "requires_cpu_features" and _is_ours(item, marker.name):
                names = marker.args
                if marker.kwargs or not names or not all(isinstance(n, str) for n in names):
                    raise ValueError("it takes one or more names, each as an argument")
                missing += _native().missing_cpu_features(names)
        except ValueError as error:
            raise pytest.fail.Exception(f"{marker.name}: {error}", pytrace=False) from None
    if missing:
        pytest.skip(f"the CPU lacks {', '.join(missing)}")


def record_case(item: pytest.Item, case: Mapping[str, Any]) -> None:
    """Adds a result to the table, under the test's name, and its figures to its properties."""
    cases = item.stash.setdefault(_CASES, [])
    suffix = f"#{len(cases) + 1}" if cases else ""
    file, _, name = (item.nodeid + suffix).partition("::")
    cases.append({**case, "name": name, "op": file, "full_name": item.nodeid + suffix})
    reason = case.get("native_baseline_skip_reason")
    for key in _PROPERTIES:
        if (value := case[key]) is not None or reason:
            item.user_properties.append((key + suffix, "N/A" if value is None else value))
    if reason:
        item.user_properties.append(("native_baseline_skip_reason" + suffix, reason))


@pytest.fixture
def opgauge_bench(request: pytest.FixtureRequest) -> Callable[..., testing.Measurement]:
    """opgauge.testing.measure, which here obeys skip_native and records its figures."""
    from opgauge import testing

    item = request.node
    markers = item.iter_markers("skip_native")
    reason = next((_skip_reason(marker, _vendor(request.config)) for marker in markers), None)

    def bench(
        kernel: Callable[[], object], baseline: Callable[[], object] | None = None, **options: Any
    ) -> testing.Measurement:
        baseline = None if reason else baseline
        try:
            measured = testing.measure(kernel, baseline, **options)
        except Exception as error:
            status = "wrong" if isinstance(error, AssertionError) else "error"
            failure = {"status": status, "verified": False, "reason": str(error) or repr(error)}
            record_case(item, {**dict.fromkeys(_PROPERTIES), **failure})
            raise
        measured = dataclasses.replace(measured, native_baseline_skip_reason=reason)
        figures = dataclasses.asdict(measured)
        if reason is None:
            del figures["native_baseline_skip_reason"]
        record_case(item, {"status": "passed", **figures})
        return measured

    return bench


class _Results:
    """Gathers the figures from the tests' reports, as those also come from pytest-xdist."""

    def __init__(self, config: pytest.Config) -> None:
        self.config = config
        self.cases: list[dict[str, Any]] = []

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Any:
        report = (yield).get_result()
        if report.when == "call" and _CASES in item.stash:
            report.opgauge_cases = item.stash[_CASES]

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self.cases += getattr(report, "opgauge_cases", [])

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self._is_timed():
            terminalreporter.section("opgauge")
            terminalreporter.write(_native().text_report(self._document()))

    def pytest_sessionfinish(self) -> None:
        path = self.config.getoption("opgauge_json")
        if path and not hasattr(self.config, "workerinput"):
            _native().write_atomically(path, self._document())

    def _is_timed(self) -> bool:
        return any(case["latency_ms"] is not None for case in self.cases)

    def _document(self) -> str:
        results = {
            "schema": 1,
            "settings": {"benchmark": self._is_timed()},
            "machine": {**_native().host(), "vendor": _vendor(self.config)},
            "engine": {"name": "pytest"},
            "cases": self.cases,
        }
        return json.dumps(results, indent=2) + "\n"
