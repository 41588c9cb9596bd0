"""Verify tensor kernels, and time them beside real frameworks."""

from __future__ import annotations

import importlib
from types import ModuleType

from opgauge.engine import Decline, Descriptor, Engine, Node, Problem

__all__ = ["Decline", "Descriptor", "Engine", "Node", "Problem"]


def __getattr__(name: str) -> ModuleType:
    # These hold native code for one version of Python, and an engine may run in any.
    if name in ("kernels", "model", "testing"):
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
