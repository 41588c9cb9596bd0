"""opgauge.test, opgauge.bench and their results."""

import os
import shlex
import signal
import subprocess
import sys
import tempfile
import threading
import time

import numpy as np
import opgauge as package
import pytest
from waiting import wait_until_gone

X = {"dtype": np.float32, "shape": (np.int64(4), 9)}
ABS = {"op": "ai.onnx.Abs", "name": "small", "inputs": {"x": X}}
RELU = {**ABS, "op": "ai.onnx.Relu"}


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    (folder := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


def engine_of(kernel):
    engine = package.Engine("mine")
    engine.kernel("ai.onnx.Abs")(kernel)
    return engine


def test_importing_the_package_loads_nothing_heavy():
    code = "import sys, opgauge; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert [name for name in loaded if name.startswith(("opgauge.", "numpy"))] == ["opgauge.engine"]


def test_results_are_typed_and_survive_saving(tmp_path, scratch):
    results = package.bench(
        ABS, [RELU], engine=engine_of(np.abs), baseline=["numpy"], max_time=0.05
    )
    assert results
    assert [case.status for case in results] == ["passed", "declined"]
    case = results["ai.onnx.Abs.small"]
    assert case == results[0]
    assert case.speedup == case.baselines[0].speedup > 0
    with pytest.raises(KeyError, match="may be any of"):
        results["small"]
    with pytest.raises(KeyError, match="did you mean 'small'"):
        results["smal"]
    assert "2 cases: 1 passed, 1 declined" in repr(results)
    results.save(tmp_path / "run.json")
    results.save(tmp_path / "run.md")
    assert package.Results.load(tmp_path / "run.json") == results
    assert "| ai.onnx.Abs.small | passed |" in (tmp_path / "run.md").read_text()
    assert list(scratch.iterdir()) == []


def test_a_failure_is_a_result_whose_replay_line_works(opgauge):
    results = package.test({**ABS, "name": "<b>"}, engine=engine_of(lambda x: x + 0))
    (case,) = results.failures
    assert (bool(results), case.status) == (False, "wrong")
    assert "Abs.&lt;b&gt;</td>" in results._repr_html_()
    assert opgauge(*shlex.split(case.replay)[1:]).only["reason"] == case.reason


def test_arrays_give_values_strides_and_expected_outputs():
    x = np.arange(-20.0, 20).reshape(5, 8).T[::-1]

    def kernel(got):
        assert got.strides == (-8, 64)
        return np.abs(got)

    case = {"op": "ai.onnx.Abs", "inputs": {"x": x}}
    cases = [{**case, "outputs": {"y": y}} for y in (np.abs(x), x)]
    results = package.test(cases, engine=engine_of(kernel))
    assert [(c.status, c.reference) for c in results] == [("passed", "golden"), ("wrong", "golden")]


@pytest.mark.parametrize(
    ("cases", "options", "kind", "message"),
    [
        (["nowhere.json"], {}, FileNotFoundError, "nowhere.json"),
        ([[]], {}, ValueError, "empty"),
        ([engine_of(abs)], {}, TypeError, "engine="),
        ([{**ABS, "attrs": {"a": object()}}], {}, TypeError, "cannot hold"),
        ([], {"engine": np.abs}, TypeError, "opgauge.Engine"),
        ([], {"engine": "nunpy"}, package.Error, "did you mean 'numpy'"),
        ([], {"time_out": 3}, TypeError, "keyword 'time_out'; did you mean 'timeout'"),
        ([], {"guards": False}, TypeError, "keyword 'guards'"),
        ([], {"timeout": -1}, package.Error, "not a number above 0"),
        ([], {"engine": engine_of(threading.Lock().acquire)}, package.Error, "cannot be sent"),
    ],
)
def test_bad_arguments_raise(cases, options, kind, message):
    with pytest.raises(kind, match=message):
        package.test(*cases, **options)


def test_a_damaged_result_file_is_refused(tmp_path):
    (file := tmp_path / "run.json").write_text('{"schema": 1, "cases": [{"name": "a"}]}')
    with pytest.raises(package.Error, match=r"cases\[0\].status"):
        package.Results.load(file)


def test_an_engine_file_that_tests_itself_does_not_recurse(python_engine):
    with pytest.raises(package.Error, match="__main__"):
        package.test(ABS, engine=python_engine("opgauge.test(engine=__file__)"))


def test_an_interrupt_leaves_no_process(tmp_path):
    note = tmp_path / "pids"

    def hangs(x):
        child = subprocess.Popen(["sleep", "600"])
        note.with_suffix(".new").write_text(f"{os.getppid()} {os.getpid()} {child.pid}")
        note.with_suffix(".new").rename(note)
        child.wait()

    def interrupt():
        while not note.exists():
            time.sleep(0.02)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    threading.Thread(target=interrupt, daemon=True).start()
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        package.test(ABS, engine=engine_of(hangs))
    signal.signal(signal.SIGINT, before)
    wait_until_gone(note.read_text().split())


def test_an_engine_from_a_notebook_shows_as_a_table():
    from jupyter_client.manager import start_new_kernel

    manager, client = start_new_kernel()
    shown = []
    cell = """
import numpy as np, opgauge
engine, offset = opgauge.Engine("cell"), 2
engine.reference("my.Shift")(lambda x: x + 2)
engine.kernel("my.Shift")(lambda x: np.add(x, offset))
opgauge.test({"op": "my.Shift", "inputs": {"x": np.arange(40)}}, engine=engine)
"""
    try:
        client.execute_interactive(cell, output_hook=shown.append, timeout=120)
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
    (data,) = (one["content"]["data"] for one in shown if one["msg_type"] == "execute_result")
    assert ">my.Shift.case-1</td>" in data["text/html"]
    assert "1 case: 1 passed" in data["text/plain"]
