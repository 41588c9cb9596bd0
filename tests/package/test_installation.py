"""What every installation must do, from `make build` or from a wheel, outside the checkout."""

import importlib.metadata
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

ONE_CASE = {
    "name": "one",
    "inputs": {"x": {"dtype": "float32", "shape": [64]}},
    "outputs": {"y": {}},
}

TELLS_ITS_PYTHON = """
import json, pathlib, sys

@engine.kernel("ai.onnx.Abs")
def absolute(x):
    return np.abs(x)

pathlib.Path("worker.json").write_text(json.dumps({"prefix": sys.prefix, "path": sys.path}))
"""


@pytest.fixture
def run(tmp_path):
    """Runs a program in an empty folder, in a shell where no environment was activated."""

    def run(*command, succeeds=True, **variables):
        environment = {"PATH": os.defpath, "HOME": str(tmp_path), **variables}
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=600
        )
        assert (done.returncode == 0) == succeeds, done.stdout + done.stderr
        return done.stdout if succeeds else done.stdout + done.stderr

    return run


@pytest.fixture
def command(binary):
    if binary.parent != Path(sys.executable).parent:
        pytest.skip("the command is not installed in this interpreter's environment")
    return binary


@pytest.fixture
def test_abs(write_cases, python_engine):
    engine = python_engine(TELLS_ITS_PYTHON)
    return ["test", write_cases("ai.onnx.Abs", ONE_CASE), "--engine", engine]


def test_bench_works_in_an_empty_folder(run, command, tmp_path):
    results = json.loads(run(command, "bench", "--max-time", "0.01", "--json", "-"))
    assert {case["status"] for case in results["cases"]} == {"passed"}
    for case in results["cases"]:
        assert {"engine": "numpy", "status": "passed"}.items() <= case["baselines"][0].items()
    assert [path.name for path in tmp_path.iterdir() if not path.name.startswith(".")] == []


@pytest.mark.parametrize("entry", ["command", "module", "program that CMake names", "in process"])
def test_python_engines_run_in_the_installing_environment(
    entry, run, command, prefix, test_abs, tmp_path
):
    words = {
        "command": [command, *test_abs],
        "module": [sys.executable, "-m", "opgauge", *test_abs],
        "program that CMake names": [prefix / "bin/opgauge", *test_abs],
        "in process": [command, *test_abs, "--in-process"],
    }
    run(*words[entry])
    assert json.loads((tmp_path / "worker.json").read_text())["prefix"] == sys.prefix


def test_another_python_sees_none_of_our_packages(run, command, torch_python, test_abs, tmp_path):
    run(command, *test_abs, "--python", torch_python)
    worker = json.loads((tmp_path / "worker.json").read_text())
    assert worker["prefix"] != sys.prefix
    assert [entry for entry in worker["path"] if entry.startswith(sys.prefix)] == []


def test_a_python_without_numpy_is_not_lent_ours(run, command, test_abs, tmp_path):
    run(sys.executable, "-m", "venv", "--without-pip", "bare")
    output = run(command, *test_abs, "--python", "bare/bin/python", succeeds=False)
    assert "lacks NumPy" in " ".join(output.split())


def test_the_python_functions_find_the_command_here_and_on_a_cluster(run, command, test_abs):
    script = f"""
import opgauge
from distributed import LocalCluster

options = dict(engine={str(test_abs[3])!r})
assert opgauge.test({str(test_abs[1])!r}, **options)
with LocalCluster(n_workers=1, host="127.0.0.1", dashboard_address="127.0.0.1:0") as cluster:
    print(opgauge.test({str(test_abs[1])!r}, scheduler=cluster.scheduler_address, **options))
"""
    assert "1 passed" in run(sys.executable, "-c", script)


def test_the_kernels_import_with_their_types(run, command):
    script = """
import importlib.resources, opgauge
assert (importlib.resources.files(opgauge) / "py.typed").is_file()
print(opgauge.kernels.unique([8, 2, 8, 5]), opgauge.testing.has_cpu_feature("sve2") in (0, 1))
"""
    assert run(sys.executable, "-c", script) == "[2 5 8] True\n"


def test_the_command_and_the_package_have_one_version(run, command):
    assert run(command, "--version").split() == ["opgauge", importlib.metadata.version("opgauge")]


@pytest.mark.parametrize("also", ["nowhere", "on the command line", "in conftest.py"])
def test_pytest_finds_the_plugin_once(also, run, command, tmp_path):
    (tmp_path / "test_it.py").write_text("def test_it(opgauge_bench): opgauge_bench(lambda: 0)\n")
    if also == "in conftest.py":
        (tmp_path / "conftest.py").write_text('pytest_plugins = ["opgauge.pytest_plugin"]\n')
    flags = ["-p", "opgauge.pytest_plugin"] if also == "on the command line" else []
    assert run(sys.executable, "-m", "pytest", "-Werror", *flags).count("= opgauge =") == 1


def test_the_plugin_loads_nothing_heavy_into_other_projects(run, command, tmp_path):
    (tmp_path / "test_it.py").write_text("def test_it(): pass\n")
    (tmp_path / "conftest.py").write_text(
        "import sys\ndef pytest_unconfigure(): print('loaded:', *sys.modules)\n"
    )
    loaded = run(sys.executable, "-m", "pytest", "-Werror").partition("loaded:")[2].split()
    assert "opgauge.pytest_plugin" in loaded
    assert not {"numpy", "opgauge._testing", "opgauge._kernels"} & set(loaded)


def test_cmake_finds_the_package_in_an_activated_environment(run, command, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.25)\n"
        "project(plugin LANGUAGES NONE)\n"
        "find_package(opgauge 0.1 REQUIRED)\n"
        "get_target_property(headers opgauge::engine INTERFACE_INCLUDE_DIRECTORIES)\n"
        'file(COPY "${headers}/opgauge/engine.h" DESTINATION .)\n'
    )
    run("cmake", "-B", "build", PATH=f"{command.parent}:{os.environ['PATH']}")
    assert "opgauge_plugin" in (tmp_path / "build/engine.h").read_text()
