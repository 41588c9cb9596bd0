"""opgauge.case_tests, in a pytest of its own."""

import json
import subprocess
import sys
from xml.etree import ElementTree

import pytest

MODULE = """
import os
import numpy as np, opgauge

engine = opgauge.Engine("mine")

@engine.kernel("ai.onnx.Abs")
def absolute(x):
    with open("parents", "a") as file:
        print(os.getppid(), file=file)
    if x.size == 3:
        raise opgauge.Decline("three is too few")
    return np.abs(x) + (x.size == 4)

def cases(*sizes):
    return [
        {"op": "ai.onnx.Abs", "name": f"n{n}", "inputs": {"x": {"dtype": "float32", "shape": [n]}}}
        for n in sizes
    ]
"""


@pytest.fixture
def run_pytest(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))

    def run(source, *flags):
        (tmp_path / "test_user.py").write_text(source)
        options = ["-p", "opgauge.pytest_plugin", "--junitxml=out.xml", *flags]
        command = [sys.executable, "-m", "pytest", *options]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        tests = ElementTree.parse(tmp_path / "out.xml").iter("testcase")
        return done.stdout, {test.get("name").rpartition(".")[2][:-1]: test for test in tests}

    return run


@pytest.mark.parametrize("workers", [0, 2])
def test_each_case_is_a_test_and_few_processes_run_them(run_pytest, tmp_path, workers):
    source = MODULE + "test_abs = opgauge.case_tests(cases(*range(3, 10)), engine=engine)"
    output, tests = run_pytest(source, "-k", "not n9", "-n", str(workers))
    assert "1 failed, 4 passed, 1 skipped" in output
    assert tests["n3"].find("skipped").get("message") == "declined: three is too few"
    failure = tests["n4"].find("failure").text
    assert failure.startswith("wrong: ")
    assert "\nreplay: opgauge test " in failure
    assert len(set((tmp_path / "parents").read_text().split())) <= max(workers, 1)


def test_a_node_id_times_one_case(run_pytest, tmp_path):
    options = "engine=engine, benchmark=True, baseline='numpy', max_time=0.05"
    source = MODULE + f"test_abs = opgauge.case_tests(cases(4, 5), {options})"
    output, tests = run_pytest(
        source, "test_user.py::test_abs[ai.onnx.Abs.n5]", "--opgauge-json=out.json"
    )
    (case,) = json.loads((tmp_path / "out.json").read_text())["cases"]
    assert float(tests["n5"].find(".//property[@name='speedup']").get("value")) == case["speedup"]
    assert "Speed-up over the fastest correct baseline" in output


def test_an_engine_that_declines_everything_fails(run_pytest, tmp_path):
    source = MODULE + "test_abs = opgauge.case_tests(cases(3), engine=engine, no_guards=False)"
    _, tests = run_pytest(source, "--no-summary", "--opgauge-json=out.json")
    assert tests["n3"].find("failure").text.startswith("no case passed")
    assert len(json.loads((tmp_path / "out.json").read_text())["cases"]) == 1


def test_an_engine_that_does_not_load_fails_its_tests(run_pytest):
    _, tests = run_pytest(MODULE + "test_abs = opgauge.case_tests(cases(5, 6), engine='no.py')")
    assert [test.find("failure").text for test in tests.values()] == [
        "engine 'no.py': no such file"
    ] * 2


def test_the_plugin_is_inert_in_another_project(run_pytest, tmp_path):
    (tmp_path / "conftest.py").write_text(
        "import sys\n"
        "def pytest_unconfigure():\n"
        "    print('loaded:', *sorted(m for m in sys.modules if m.startswith('opgauge.')))"
    )
    output, _ = run_pytest("def test_nothing(): pass")
    assert output.endswith("loaded: opgauge.engine opgauge.pytest_plugin\n")
    assert "= opgauge =" not in output
