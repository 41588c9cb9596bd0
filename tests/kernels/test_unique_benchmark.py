"""A peer that is wrong gives no figure, which would flatter the kernel; so each must be right."""

from pathlib import Path

import pytest

PEERS = Path(__file__).parents[2] / "benchmarks" / "unique" / "peers"
ASKED = {"values": {}, "all": {"outputs": {"inverse_indices": {}, "counts": {}}}}


@pytest.mark.parametrize(
    ("peer", "module"), [("sort", "numpy"), ("pandas", "pandas"), ("polars", "polars")]
)
def test_peer_is_right(opgauge, write_cases, peer, module):
    pytest.importorskip(module)
    case = {
        "name": "peer",
        "inputs": {"x": {"dist": "distinct", "repeats": 2}},
        "outputs": {"y": {}},
        "sweep": {
            "dtype": ["int16", "float32"],
            "shape": [[40, 2], [12, 20]],
            "attrs.axis": [None, 0, 1],
            "asked": ASKED,
        },
    }
    cases = write_cases("ai.onnx.Unique", case)
    run = opgauge("test", cases, "--engine", PEERS / f"with_{peer}.py", "--no-guards")
    assert {case["status"] for case in run.results["cases"]} == {"passed"}, run.stdout
