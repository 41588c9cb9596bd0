"""The NDDMA cost model: the cycles of a strided copy on an Ascend accelerator.

Lists have an entry per axis, outermost first, and strides count elements. An extent, a stride or
the core count may be a formula over symbols, such as "n" or "64 * n".
"""

from __future__ import annotations

import json
import operator
import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Union

from opgauge import _kernels

__all__ = ["Level", "Prediction", "TileCall", "Tiling", "View", "evaluate", "plan", "predict"]

Quantity = Union[int, str]
ProfileName = Union[str, "os.PathLike[str]"]


@dataclass(frozen=True)
class View:
    dims: list[Quantity]
    src_strides: list[Quantity]
    dst_strides: list[Quantity]


@dataclass(frozen=True)
class Level:
    """What one axis of the effective view adds."""

    bytes: float
    source_step: float
    destination_gap: bool
    cycles: float


@dataclass(frozen=True)
class Prediction:
    """On a fall-back, `cycles` or `formula` is the legacy model's where that has one."""

    cycles: float | None
    formula: str | None
    model: str | None
    fallback_reason: str
    raw_rank: int
    effective: View | None
    effective_ids: list[int] | None
    startup_cycles: float | None
    transfer_cycles: float | None
    levels: list[Level]

    def emit_c(self, function: str = "nddma_cycles") -> str:
        """A C99 file with one function, whose parameters are the symbols in alphabetical order."""
        return _kernels.nddma_emit_c(self.model, self.cycles, self.formula, function)


@dataclass(frozen=True)
class TileCall:
    """Tiles of one shape, the whole ones or one kind of tail. `cycles` is that of one call."""

    dims: list[int]
    src_strides: list[int]
    dst_strides: list[int]
    full: list[int]
    tile: list[bool]
    calls: int
    calls_per_core: int
    cycles: float
    fallback_reason: str


@dataclass(frozen=True)
class Tiling:
    """`cycles` is that of the busiest core."""

    cycles: float
    cores: int
    tile: list[int]
    tile_bytes: int
    calls: list[TileCall]


def predict(
    dtype: Any,
    dims: Sequence[Quantity],
    src_strides: Sequence[Quantity],
    dst_strides: Sequence[Quantity],
    cores: Quantity = 1,
    *,
    full: Sequence[Quantity] = (),
    tile: Sequence[bool] = (),
    ids: Sequence[int] | None = None,
    declared_width: int | None = None,
    cv_fusion: bool = False,
    profile: ProfileName = "ascend-v35",
) -> Prediction:
    """Drops idle axes and merges contiguous ones, then prices the result."""
    fields = _fields(dtype, dims, src_strides, dst_strides, cores)
    fields.update(
        full=_quantities(full, "full"),
        tile=[bool(flag) for flag in tile],
        ids=ids,
        declared_width=declared_width,
        cv_fusion=bool(cv_fusion),
    )
    return _prediction(_kernels.nddma_price(fields, os.fspath(profile), True))


def evaluate(
    dtype: Any,
    dims: Sequence[Quantity],
    src_strides: Sequence[Quantity],
    dst_strides: Sequence[Quantity],
    cores: Quantity = 1,
    *,
    ids: Sequence[int] | None = None,
    profile: ProfileName = "ascend-v35",
) -> Prediction:
    """Prices the axes as they stand."""
    fields = {**_fields(dtype, dims, src_strides, dst_strides, cores), "ids": ids}
    return _prediction(_kernels.nddma_price(fields, os.fspath(profile), False))


def plan(
    dtype: Any,
    dims: Sequence[int],
    src_strides: Sequence[int],
    dst_strides: Sequence[int],
    cores: int = 1,
    *,
    buffer_bytes: int,
    profile: ProfileName = "ascend-v35",
) -> Tiling:
    """The cheapest tiling that fits the local buffer, on at most `cores` cores."""
    fields = _fields(dtype, dims, src_strides, dst_strides, cores)
    result = _loaded(_kernels.nddma_plan(fields, os.fspath(profile), operator.index(buffer_bytes)))
    result["calls"] = [TileCall(**call) for call in result["calls"]]
    return Tiling(**result)


def _quantity(value: Quantity, name: str) -> str:
    try:
        return value if isinstance(value, str) else str(operator.index(value))
    except TypeError:
        raise TypeError(f"{name}: {value!r} is neither an integer nor a formula") from None


def _quantities(values: Sequence[Quantity], name: str) -> list[str]:
    if isinstance(values, str):
        raise TypeError(f"{name} must be a list with an entry per axis, not the string {values!r}")
    return [_quantity(value, name) for value in values]


def _fields(
    dtype: Any,
    dims: Sequence[Quantity],
    src_strides: Sequence[Quantity],
    dst_strides: Sequence[Quantity],
    cores: Quantity,
) -> dict[str, Any]:
    return {
        # Also takes numpy.float32, numpy.dtype("float32") and torch.float32.
        "dtype": getattr(dtype, "__name__", str(dtype)).removeprefix("torch."),
        "dims": _quantities(dims, "dims"),
        "src_strides": _quantities(src_strides, "src_strides"),
        "dst_strides": _quantities(dst_strides, "dst_strides"),
        "cores": _quantity(cores, "cores"),
    }


def _loaded(text: str) -> dict[str, Any]:
    return {key: value for key, value in json.loads(text).items() if key != "schema"}


def _prediction(text: str) -> Prediction:
    result = _loaded(text)
    result["effective"] = result["effective"] and View(**result["effective"])
    result["levels"] = [Level(**level) for level in result["levels"]]
    return Prediction(**result)
