"""What must hold however a run is started, and however long it goes on."""

import subprocess
import tempfile

import opgauge as package
import pytest
from opgauge import _scratch

X = {"x": {"dtype": "float32", "shape": [4]}}


@pytest.mark.parametrize("closed", [">&-", "2>&-", "<&- >&- 2>&-"])
def test_closed_streams_leave_the_verdict(binary, write_cases, closed):
    cases = write_cases("ai.onnx.Abs", {"inputs": X})
    for path, code in (cases, 0), (cases.with_name("absent.json"), 1):
        script = f'"$0" test "$1" --engine reference-cpu {closed}'
        assert subprocess.run(["sh", "-c", script, binary, path]).returncode == code


def test_the_memory_limit_holds_on_quick_steps(opgauge, write_cases, python_engine):
    engine = python_engine("""
        leaked = []

        @engine.prepare("ai.onnx.Abs")
        def prepare(x):
            leaked.append(np.ones(8 << 20, np.uint8))
            return np.abs
    """)
    cases = write_cases("ai.onnx.Abs", *({"name": f"c{n}", "inputs": X} for n in range(30)))
    run = opgauge("test", cases, "--engine", engine, "--no-guards", "--memory-limit", 200)
    reasons = {case["reason"] for case in run.results["cases"] if case["status"] != "passed"}
    assert (run.code, len(reasons)) == (1, 1)
    assert "exhausted memory" in reasons.pop()


def test_an_input_never_lands_in_the_parameter_of_an_attribute(opgauge, write_cases, python_engine):
    engine = python_engine("""
        @engine.kernel("ai.onnx.Attention")
        def attention(q, k, v, mask=None, past_key=None, past_value=None, is_causal=0):
            return q
    """)
    inputs = {name: {"dtype": "float32", "shape": [1, 1, 2, 4]} for name in "QKV"}
    inputs["nonpad_kv_seqlen"] = {"dtype": "int64", "shape": [1], "dist": "values", "values": [1]}
    cases = [
        {"name": f"c{n}", "inputs": inputs, "attrs": a}
        for n, a in enumerate([{}, {"is_causal": 1}])
    ]
    run = opgauge("test", write_cases("ai.onnx.Attention", *cases, opset=24), "--engine", engine)
    for case in run.cases["c0"], run.cases["c1"]:
        assert case["status"] == "declined"
        assert "'nonpad_kv_seqlen', which would land in 'is_causal'" in case["reason"]


def test_only_the_latest_failures_keep_their_files(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(_scratch, "MOST_KEPT", 2)
    in_use = _scratch.new_folder()
    engine = package.Engine("wrong")
    engine.kernel("ai.onnx.Abs")(lambda x: x + 1)
    replays = [
        package.test({"op": "ai.onnx.Abs", "inputs": X}, engine=engine)[0].replay for _ in range(4)
    ]
    kept = set(tmp_path.glob("opgauge-*")) - {in_use}
    assert [any(folder.name in line for folder in kept) for line in replays] == [0, 0, 1, 1]

    monkeypatch.setattr(_scratch, "MOST_KEPT_BYTES", 10)
    (in_use / "large").write_bytes(bytes(100))
    _scratch.release(in_use, keep=True)
    assert list(tmp_path.glob("opgauge-*")) == [in_use]
