"""Verify tensor kernels, and time them beside real frameworks."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

from opgauge.engine import Decline, Descriptor, Engine, Node, Problem, Within

if TYPE_CHECKING:
    from opgauge._capture import Capture, capture
    from opgauge._case_tests import case_tests
    from opgauge._check.checking import check
    from opgauge._command import Error
    from opgauge._results import BaselineResult, CaseResult, Failure, Results
    from opgauge._running import bench, test, tune
    from opgauge._session import Session

__all__ = [
    "BaselineResult",
    "Capture",
    "CaseResult",
    "Decline",
    "Descriptor",
    "Engine",
    "Error",
    "Failure",
    "Node",
    "Problem",
    "Results",
    "Session",
    "Within",
    "bench",
    "capture",
    "case_tests",
    "check",
    "test",
    "tune",
]

# Every Python worker imports this package, so what an engine does not need is loaded on first use.
_HOMES = {
    "BaselineResult": "_results",
    "Capture": "_capture",
    "CaseResult": "_results",
    "Error": "_command",
    "Failure": "_results",
    "Results": "_results",
    "Session": "_session",
    "bench": "_running",
    "capture": "_capture",
    "case_tests": "_case_tests",
    "check": "_check.checking",
    "test": "_running",
    "tune": "_running",
}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
    # These hold native code for one version of Python, and an engine may run in any.
    if name in ("kernels", "model", "testing"):
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES})
