"""The tuned-gpu engine through the command, on whichever device the machine has."""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
OPS = ["Unique", "Transpose", "Slice", "Expand"]
TESTS = [ROOT / "cases" / f"ai.onnx.{op}" / "test.json" for op in OPS]


def statuses(run):
    # Whether offsets past 2^31 can be tried depends on the device's memory.
    fitting = [c for c in run.results["cases"] if "its strides span" not in (c["reason"] or "")]
    return {case["status"] for case in fitting}


def test_passes_the_cases_of_its_ops(opgauge):
    strided = ROOT / "cases" / "ai.onnx.Unique" / "strided.json"
    run = opgauge("test", *TESTS, strided, "--engine", "tuned-gpu")
    assert statuses(run) == {"passed"}, run.stdout


def test_reads_and_writes_rows_that_lie_far_apart(opgauge, write_cases):
    x = {"dtype": "int8", "shape": [3, 5], "strides": [1 << 27, 2]}
    case = {"name": "far", "inputs": {"x": x}, "outputs": {"y": {"strides": [1 << 26, 1]}}}
    run = opgauge("test", write_cases("ai.onnx.Transpose", case), "--engine", "tuned-gpu")
    assert statuses(run) == {"passed"}, run.stdout


def test_passes_random_cases(opgauge):
    run = opgauge("test", *TESTS, "--engine", "tuned-gpu", "--fuzz", 120, "--seed", 1)
    declined = [case for case in run.results["cases"] if case["status"] == "declined"]
    assert all("Unique gives dense outputs only" in case["reason"] for case in declined)
    assert statuses(run) - {"declined"} == {"passed"}, run.stdout


def test_runs_on_cuda_before_opencl(opgauge, write_cases, mock_cuda):
    x = {"dtype": "int32", "shape": [40, 50], "strides": [1, 41], "dist": "distinct", "count": 9}
    case = {"name": "a", "inputs": {"x": x}, "outputs": {"inverse_indices": {}, "counts": {}}}
    cases = write_cases("ai.onnx.Unique", case)
    run = opgauge("test", cases, "--engine", "tuned-gpu", env=mock_cuda)
    assert (run.only["variant"], run.only["verified"]) == ("cuda", True), run.only["reason"]


def test_a_baseline_keeps_to_the_device_of_the_engine(
    opgauge, python_engine, write_cases, mock_cuda
):
    baseline = python_engine("""
        @engine.kernel("ai.onnx.Transpose")
        def on_host(x):
            return x.T.copy()

        @engine.kernel("ai.onnx.Transpose", device="cuda")
        def on_device(x):
            raise opgauge.Decline("not on this card")
    """)
    case = {"name": "a", "inputs": {"x": {"dtype": "int32", "shape": [3, 5]}}}
    flags = [write_cases("ai.onnx.Transpose", case), "--baseline", baseline, "--max-time", 0.01]
    for engine, status in [("tuned", "passed"), ("tuned-gpu", "declined")]:
        run = opgauge("bench", *flags, "--engine", engine, env=mock_cuda)
        assert [rival["status"] for rival in run.only["baselines"]] == [status], run.stdout
