"""CPU-feature gating and paired timing for other test suites."""

from __future__ import annotations

import copy
import json
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np

from opgauge import _dtypes, _testing
from opgauge._case_data import storable
from opgauge._dtypes import dtype_name
from opgauge._trees import is_tensor, results_of

__all__ = ["Measurement", "assert_same", "has_cpu_feature", "measure"]


def has_cpu_feature(name: str) -> bool:
    """Whether this CPU runs a feature, named as LLVM or Linux names it.

    A masked feature, or one of another architecture, is missing. An unknown name raises ValueError.
    """
    return not _testing.missing_cpu_features([name])


@dataclass(frozen=True)
class Measurement:
    """Named as in a result file. A figure that was not measured is None."""

    verified: bool
    latency_ms: float
    latency_interval_ms: list[float] | None
    native_latency_ms: float | None
    speedup: float | None
    speedup_interval: list[float] | None
    verdict: str | None
    gb_per_s: float | None
    native_gb_per_s: float | None
    samples_ms: list[float] = field(repr=False)
    baselines: list[dict[str, Any]] = field(repr=False)
    fastest_baseline: str | None = field(repr=False)
    bytes: float | None = field(repr=False)
    native_baseline_skip_reason: str | None = None


def assert_same(got: Any, want: Any) -> None:
    """Compares as `opgauge.check` does, but has no inputs by which to measure a budget.

    Floats may be off by 32 ulp of the largest finite one, or in bfloat16 by 4, if not all one way.
    """
    gots, wants = results_of(got), results_of(want)
    assert gots.keys() == wants.keys(), f"{len(gots)} outputs, where {len(wants)} were expected"
    for path, one in wants.items():
        _assert_same_tensor(*(v if is_tensor(v) else np.asarray(v) for v in (gots[path], one)))


def _assert_same_tensor(got: Any, want: Any) -> None:
    forms = [f"{dtype_name(one.dtype)}{list(one.shape)}" for one in (got, want)]
    assert forms[0] == forms[1], f"got {forms[0]}, want {forms[1]}"
    name = dtype_name(want.dtype)
    got, want = storable(got), storable(want)
    if want.dtype.char in "gG":  # opgauge has nothing wider than a double
        got, want = (one.astype(complex if one.dtype.kind == "c" else float) for one in (got, want))
        name = want.dtype.name
    if name not in _dtypes.table():
        np.testing.assert_array_equal(got, want)
    elif mismatch := _testing.mismatch(
        name, want.dtype.name, want.shape, got.tobytes(), want.tobytes()
    ):
        raise AssertionError(mismatch)


def measure(
    kernel: Callable[[], object],
    baseline: Callable[[], object] | None = None,
    *,
    expected: object = None,
    check: Callable[[Any, Any], object] = assert_same,
    bytes_moved: float | None = None,
) -> Measurement:
    """Checks the kernel's result, then times it in rounds interleaved with the baseline's.

    `check(got, want)` must raise on a mismatch. It gets `expected`, or else the baseline's result.
    """
    # A copy, since the two may write into the same buffer.
    want = copy.deepcopy(baseline()) if expected is None and baseline is not None else expected
    if want is not None:
        check(kernel(), want)
    case = json.loads(_testing.time_interleaved(kernel, baseline, bytes_moved))
    case["verified"] = want is not None
    return Measurement(**{key.name: case.get(key.name) for key in fields(Measurement)})
