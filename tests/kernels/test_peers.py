"""A peer that is wrong gives no figure, which would flatter the kernel; so each must be right."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

PEERS = Path(__file__).parents[2] / "benchmarks" / "kernels" / "peers"
ASKED = {"values": {}, "all": {"outputs": {"inverse_indices": {}, "counts": {}}}}


@pytest.mark.parametrize("peer", ["sort", "pandas", "polars"])
def test_peer_is_right(opgauge, write_cases, peer):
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


@pytest.mark.parametrize(
    ("suite", "only", "peer"),
    [("distinct", "*2048*", "vqsort"), ("hptt", "*", "memcpy")],
)
def test_the_tables_come_from_bench(tmp_path, suite, only, peer):
    hptt = tmp_path / "hptt.json"
    hptt.write_text('{"cases": [{"id": 1, "row_major_shape": [90, 70], "row_major_axes": [1, 0]}]}')
    command = [sys.executable, PEERS.parent / "tables.py", suite, f"--hptt={hptt}"]
    command += [f"--filter={only}", "--max-time=0.01", f"--keep={tmp_path}"]
    assert f"| {suite} | " in subprocess.check_output(command, text=True)
    last = json.loads((tmp_path / f"{suite}-0.json").read_text())["cases"][-1]
    assert {one["engine"]: one["status"] for one in last["baselines"]}[peer] == "passed"
    assert last["path"] in ("avx512", "avx2", "sse4", "neon", "plain")
