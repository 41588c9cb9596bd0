"""Shortcuts that a Python kernel can take, and that its outputs do not show."""

from __future__ import annotations

import numbers
import time
from typing import Any

import numpy as np

from opgauge._job import WrongAnswer
from opgauge._memory import is_torch_tensor

_CLOCKS = {
    name + unit: getattr(time, name + unit)
    for name in ("perf_counter", "monotonic", "time", "process_time", "clock_gettime")
    for unit in ("", "_ns")
}
_MEMORY_PROTOCOLS = ("__dlpack__", "__array_interface__")
# Their containers hold their values, but show them through `__array__` alone, as lazy ones do.
_EAGER_PACKAGES = ("pandas", "polars", "pyarrow", "xarray")


def check(result: Any) -> None:
    """Takes what the kernel returned, before it was made a plain buffer."""
    for name, clock in _CLOCKS.items():
        if getattr(time, name, None) is not clock:
            raise WrongAnswer(f"patched the clock: time.{name} has been replaced")
    for value in result if isinstance(result, (tuple, list)) else [result]:
        if not _holds_its_values(value):
            raise WrongAnswer(
                f"returned a lazy object: a {type(value).__name__} is no plain array or tensor; "
                "compute it and return that"
            )


def _holds_its_values(value: Any) -> bool:
    if value is None or isinstance(value, (np.ndarray, np.generic, numbers.Number, list, tuple)):
        return True
    kind = type(value)
    package = kind.__module__.partition(".")[0]
    if is_torch_tensor(value):
        # A subclass can catch each use of the tensor, and do the work only then.
        hooks = {"__torch_function__", "__torch_dispatch__"}
        return package == "torch" or not hooks & vars(kind).keys()
    if package in _EAGER_PACKAGES or any(hasattr(value, name) for name in _MEMORY_PROTOCOLS):
        return True
    try:
        memoryview(value)
    except TypeError:
        return False
    return True
