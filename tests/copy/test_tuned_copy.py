from pathlib import Path

import pytest

CASES = Path(__file__).resolve().parents[2] / "cases"


@pytest.mark.parametrize("op", ["Transpose", "Slice", "Expand"])
def test_tuned_passes_every_edge_case(opgauge, op):
    run = opgauge("test", CASES / f"ai.onnx.{op}" / "test.json")
    assert {case["status"] for case in run.cases.values()} == {"passed"}
