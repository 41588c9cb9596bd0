"""What each suite runs, and beside which peers."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

HERE = Path(__file__).resolve().parent
UNIQUE = HERE.parents[1] / "cases" / "ai.onnx.Unique"
FRAMEWORKS = ("numpy", "onnxruntime", "torch")
SORTS = ("sort", "vqsort")
ALL_PEERS = (*SORTS, "pandas", "polars", *FRAMEWORKS)
# On Zen 4 NumPy's AVX2 sort is the quicker by far.
BOTH_SORTS: tuple[dict[str, str], ...] = (
    {},
    {"NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR"},
)
PLAIN = "-plain"


class Suite(NamedTuple):
    path: Path | None  # None for large transposes, whose file is written for the run
    peers: Sequence[str]
    timeout_s: float  # ends peers that are far from the fastest, which would take most of the run
    flags: Sequence[str] = ()
    # It runs once in each, and each case counts with its least speed-up.
    environments: Sequence[Mapping[str, str]] = ({},)


SUITES = {
    "public": Suite(UNIQUE / "bench.json", ALL_PEERS, 10),
    "wide": Suite(HERE / "cases/wide.json", ALL_PEERS, 1.5),
    "distinct": Suite(HERE / "cases/distinct.json", SORTS, 10, ["--threads=1"], BOTH_SORTS),
    "unique_dim": Suite(UNIQUE / "unique_dim.json", ALL_PEERS, 6),
    "rows": Suite(HERE / "cases/rows.json", ALL_PEERS, 3),
    "strings": Suite(
        HERE / "cases/strings.json",
        ["strings"],
        10,
        environments=[{"OPGAUGE_STRINGS": name} for name in ("numpy", "pandas", "polars")],
    ),
    "layouts": Suite(HERE / "cases/layouts.json", FRAMEWORKS, 10),
    "large": Suite(None, ["memcpy"], 60),
    "hptt": Suite(None, ["memcpy"], 60),
}

# Of 100 MB or more, in each width: sides that are powers of two, and odd ones.
LARGE_MATRICES = {
    "uint8": [[16384, 8192], [11001, 11003]],
    "float16": [[8192, 8192], [7777, 7779]],
    "float32": [[8192, 4096], [5501, 5503]],
    "float64": [[4096, 4096], [3889, 3891]],
}


def engine_of(peer: str) -> str:
    return str(next((HERE / "peers").glob(f"with_{peer}.*"), peer))


def with_plain_twin(name: str, dtype: str, shape: list[int], perm: list[int]) -> list[Any]:
    """A plain copy would be wrong as a transpose's baseline, so it gets the next case."""
    return [
        {"name": name + end, "attrs": {"perm": axes}, "inputs": {"x": {"dtype": dtype, "shape": s}}}
        for end, s, axes in [("", shape, perm), (PLAIN, [math.prod(shape)], [0])]
    ]


def large_transposes(hptt: Path | None) -> dict[str, Any]:
    """The transposes in `hptt`, which are by Paul Springer; without it, the large matrices."""
    if hptt is None:
        rows = [
            (f"{dtype}-{shape[0]}x{shape[1]}", dtype, shape, [1, 0])
            for dtype, shapes in LARGE_MATRICES.items()
            for shape in shapes
        ]
    else:
        rows = [
            (f"hptt-{case['id']}", "float32", case["row_major_shape"], case["row_major_axes"])
            for case in json.loads(hptt.read_bytes())["cases"]
        ]
    return {"op": "ai.onnx.Transpose", "cases": [c for row in rows for c in with_plain_twin(*row)]}
