"""Rows of code points as fixed-width strings, by the library that OPGAUGE_STRINGS names."""

from __future__ import annotations

import importlib
import os
from typing import Any

import numpy as np
import opgauge

LIBRARY = os.environ.get("OPGAUGE_STRINGS", "numpy")
library: Any = importlib.import_module(LIBRARY)
engine = opgauge.Engine(f"{LIBRARY} on strings", version=library.__version__, framework=True)


def values_and_inverse(strings: Any) -> tuple[Any, Any]:
    if LIBRARY == "numpy":
        return np.unique(strings, return_inverse=True)
    if LIBRARY == "pandas":
        inverse, values = library.factorize(strings, sort=True)
        return values.astype(strings.dtype), inverse
    column = library.Series(strings)
    distinct = column.unique().sort()
    codes = column.cast(library.Enum(distinct)).to_physical()
    return distinct.to_numpy().astype(strings.dtype), codes.to_numpy().astype(np.int64)


@engine.kernel("ai.onnx.Unique")
def unique(x: Any, *, outputs: tuple[bool, ...], axis: int | None = None) -> tuple[Any, ...]:
    if x.dtype != np.uint32 or x.ndim != 2 or axis != 0 or outputs[:3] != (True, False, True):
        raise opgauge.Decline("only rows of uint32, with the inverse")
    values, inverse = values_and_inverse(x.view(f"U{x.shape[1]}").ravel())
    return values.view(np.uint32).reshape(len(values), -1), None, inverse
