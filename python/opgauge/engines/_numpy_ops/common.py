"""What the families of NumPy's ops share."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

import opgauge
from opgauge import _dtypes
from opgauge.engines import _settings as settings
from opgauge.engines._nodes import Kernel, Step

Array = Any


def working_dtype(step: Step) -> str:
    return "float32" if step[0].dtype == "float16" else step[0].dtype


def native_dtype(name: str) -> str:
    # ml_dtypes has arithmetic too, but that is not NumPy's.
    if not _dtypes.table()[name].is_in_numpy:
        raise opgauge.Decline(f"NumPy has no {name}")
    return name


def lowest_of(dtype: str) -> Any:
    if dtype == "bool":
        return False
    return -np.inf if settings.is_floating(dtype) else np.iinfo(dtype).min


def deliver(values: Array, dtype: str, out: Array) -> Array:
    if out is None:
        return np.asarray(values).astype(dtype, order="C", copy=False)
    if values is not out:
        np.copyto(out, values, casting="unsafe")
    return out


def scratch(out: Array, dtype: str) -> Array:
    """The output buffer, if intermediate values can go there."""
    return out if out is not None and out.dtype == dtype else None


def buffer_for(out: Array, shape: tuple[int, ...], dtype: str) -> Array:
    return np.empty(shape, dtype) if scratch(out, dtype) is None else out


def copy_of(step: Step, view: Callable[[Array], Array]) -> Kernel:
    if not step.is_final:
        return lambda x, *_: view(x)

    def kernel(x: Array, *_: Array, out: Array = None) -> Array:
        if out is None:
            return np.array(view(x), order="C")
        np.copyto(out, view(x))
        return out

    return kernel
