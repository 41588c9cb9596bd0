"""CPU-feature gating and paired timing for other test suites."""

from __future__ import annotations

import copy
import json
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np

from opgauge import _testing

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
    """Shapes and dtypes must agree, and values too: floats to 32 ulp of the largest finite one."""
    if isinstance(want, (tuple, list)):
        assert len(got) == len(want), f"{len(got)} outputs, where {len(want)} were expected"
        for one_got, one_want in zip(got, want):
            assert_same(one_got, one_want)
        return
    got, want = np.asarray(got), np.asarray(want)
    assert (got.dtype, got.shape) == (want.dtype, want.shape), (
        f"got {got.dtype}{list(got.shape)}, want {want.dtype}{list(want.shape)}"
    )
    if want.dtype.kind in "fc":
        largest = float(np.abs(want[np.isfinite(want)]).max(initial=0))
        allowed = 32 * float(np.finfo(want.dtype).eps) * largest
        np.testing.assert_allclose(got, want, rtol=0, atol=allowed)
    else:
        np.testing.assert_array_equal(got, want)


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
