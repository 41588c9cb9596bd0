"""--scheduler, on a real Dask cluster of this machine's own."""

import itertools
import json
import os
import signal
import socket
import subprocess
import sys
import venv

import dask
import numpy as np
import pytest
from distributed import Client, LocalCluster
from waiting import wait_until, wait_until_gone

LOOPBACK = {
    "host": "127.0.0.1",
    "dashboard_address": "127.0.0.1:0",
    "worker_dashboard_address": "127.0.0.1:0",
    "scheduler_kwargs": {"dashboard": False},
}
# An engine's parent is the command, whose parent is the Dask worker.
HEADING = """
    import os, pathlib, time
    notes = pathlib.Path({notes!r})
    def dask_worker():
        return int(open(f"/proc/{{os.getppid()}}/stat").read().rpartition(") ")[2].split()[1])
"""


@pytest.fixture(scope="module")
def cluster():
    # Or the cluster would give up on a killed worker that a busy machine is slow to restart.
    patience = dask.config.set({"distributed.deploy.lost-worker-timeout": "10m"})
    with patience, LocalCluster(n_workers=2, threads_per_worker=2, **LOOPBACK) as cluster:
        yield cluster


@pytest.fixture
def scheduler(cluster):
    cluster.wait_for_workers(2, timeout=120)
    return f"--scheduler={cluster.scheduler_address}"


@pytest.fixture
def engine(python_engine, tmp_path):
    return lambda source: python_engine(HEADING.format(notes=str(tmp_path)) + source)


@pytest.fixture
def sized_cases(write_cases):
    def write(*sizes):
        cases = (
            {"name": f"n{n}", "inputs": {"x": {"dtype": "float32", "shape": [n]}}} for n in sizes
        )
        return write_cases("ai.onnx.Abs", *cases)

    return write


def test_files_travel_and_the_report_is_a_local_runs(
    opgauge, scheduler, engine, write_cases, tmp_path
):
    (tmp_path / "real/data").mkdir(parents=True)
    (tmp_path / "linked").symlink_to(tmp_path / "real")
    np.save(tmp_path / "real/data/x.npy", np.linspace(-1, 1, 600_000))
    (tmp_path / "real/data/bad.npy").write_text("no array")
    (tmp_path / "real/broken.json").write_text("{")
    (tmp_path / "neighbour.py").write_text("LIMIT = 600_000")
    cases = [
        {"name": name, "inputs": {"x": {"data": {"kind": "file", "path": f"data/{name}.npy"}}}}
        for name in ("x", "bad")
    ]
    cases.append({"name": "wrong", "inputs": {"x": {"dtype": "int8", "shape": [9]}}})
    write_cases("ai.onnx.Abs", *cases, name="real/cases.json")
    file = engine("""
    import neighbour
    print(neighbour.__file__, file=open(notes / "loaded", "a"))
    engine.kernel("ai.onnx.Abs")(lambda x: np.abs(x) if x.size == neighbour.LIMIT else x + 0)
    """)
    arguments = ["test", "linked", "--engine", file, "--seed=3", "--no-guards"]
    remote = opgauge(*arguments, scheduler)
    assert str(tmp_path / "neighbour.py") not in (tmp_path / "loaded").read_text().split()
    local = opgauge(*arguments)
    assert [case["status"] for case in local.cases.values()] == [
        "invalid",
        "passed",
        "invalid",
        "wrong",
    ]
    assert all(case.pop("ran_on")["worker"].startswith("tcp://") for case in remote.cases.values())
    assert (remote.code, remote.results["cases"]) == (local.code, local.results["cases"])
    assert remote.stdout.partition("1 wrong")[0] == local.stdout.partition("1 wrong")[0]


def test_shards_that_ran_on_a_cluster_can_be_merged(opgauge, scheduler, sized_cases):
    arguments = ["test", sized_cases(*range(1, 9)), "--engine=reference-cpu", scheduler]
    for index in (1, 2):
        run = opgauge(*arguments, f"--shard={index}/2", "--json", f"{index}.json")
        assert run.code == 0, run.stderr
    assert "shard 2/2 is missing" in opgauge("merge", "1.json", "-o", "-").stderr
    merged = json.loads(opgauge("merge", "1.json", "2.json", "-o", "-").stdout)
    assert [case["status"] for case in merged["cases"]] == ["passed"] * 8


def test_two_timed_runs_take_turns_on_a_host(opgauge, scheduler, engine, sized_cases, tmp_path):
    file = engine("""
    @engine.prepare("ai.onnx.Abs")
    def prepare(x):
        log = open(notes / "calls", "a", buffering=1)
        def kernel(x):
            time.sleep(0.002)
            log.write(f"{os.getppid()}-{x.size}\\n")
            return np.abs(x)
        return kernel
    """)
    command = [opgauge.binary, "bench", sized_cases(1, 2, 3), "--engine", file, scheduler]
    command += ["--baseline=numpy", "--max-time=0.1", "--json=-"]
    runs = [
        subprocess.Popen(command, stdout=subprocess.PIPE, env=opgauge.environment) for _ in "ab"
    ]
    for run in runs:
        assert [case["speedup"] > 0 for case in json.loads(run.communicate()[0])["cases"]] == [
            True
        ] * 3
    turns = [key for key, _ in itertools.groupby((tmp_path / "calls").read_text().split())]
    assert len(turns) == len(set(turns)) == 6


def test_each_case_appears_once_though_workers_are_killed(opgauge, scheduler, engine, sized_cases):
    file = engine("""
    @engine.kernel("ai.onnx.Abs")
    def kernel(x):
        if x.size == 6 or (x.size == 3 and not (notes / "killed").exists()):
            (notes / "killed").touch()
            os.kill(dask_worker(), 9)
            time.sleep(600)
        return np.abs(x)
    """)
    run = opgauge("test", sized_cases(*range(1, 10)), "--engine", file, scheduler)
    assert [(case["name"], case["status"]) for case in run.results["cases"]] == [
        (f"n{n}", "crashed" if n == 6 else "passed") for n in range(1, 10)
    ]
    assert (run.code, run.cases["n6"]["reason"]) == (1, "its worker was lost in each of 3 attempts")
    assert "attempt 2" in run.cases["n3"]["warnings"][0]


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_ending_the_command_ends_the_clusters_work(
    opgauge, scheduler, engine, sized_cases, tmp_path, ending
):
    file = engine("""
    @engine.kernel("ai.onnx.Abs")
    def kernel(x):
        (notes / "new").write_text(f"{os.getpid()} {os.getppid()}")
        (notes / "new").rename(notes / "pids")
        time.sleep(600)
    """)
    command = [opgauge.binary, "test", sized_cases(1), "--engine", file, scheduler, "--json=-"]
    run = subprocess.Popen(command, stdout=subprocess.PIPE, env=opgauge.environment)
    wait_until((tmp_path / "pids").exists)
    run.send_signal(ending)
    output = run.communicate()[0]
    wait_until_gone((tmp_path / "pids").read_text().split())
    if ending == signal.SIGINT:
        assert (run.returncode, json.loads(output)["interrupted"]) == (130, True)


def test_finished_cases_outlast_the_scheduler(opgauge, engine, sized_cases, tmp_path):
    file = engine("""
    @engine.kernel("ai.onnx.Abs")
    def kernel(x):
        if x.size == 2:
            (notes / "begun").touch()
            time.sleep(600)
        return np.abs(x)
    """)
    command = [opgauge.binary, "test", sized_cases(1, 2, 3), "--engine", file, "--json=-"]
    with LocalCluster(n_workers=1, **LOOPBACK) as cluster:
        command += [f"--scheduler={cluster.scheduler_address}", "--scheduler-timeout=5"]
        run = subprocess.Popen(command, stdout=subprocess.PIPE, env=opgauge.environment)
        wait_until((tmp_path / "begun").exists)
    cases = json.loads(run.communicate(timeout=120)[0])["cases"]
    assert (run.returncode, [case["status"] for case in cases]) == (1, ["passed", "error", "error"])
    assert cases[2]["reason"].startswith("not run: ")


def test_workers_that_cannot_run_it_say_why(opgauge, cluster, scheduler, engine):
    run = opgauge("test", "--engine", engine("    import no_such_package"), scheduler)
    assert (run.code, "no_such_package is not installed" in run.stderr) == (1, True)

    with Client(cluster) as client:
        client.run(lambda: sys.modules.update({"opgauge._fleet.session": None}))
        run = opgauge("test", scheduler)
        client.run(lambda: sys.modules.pop("opgauge._fleet.session"))
    assert (run.code, "opgauge is not installed in" in run.stderr) == (1, True)


def test_a_missing_scheduler_worker_or_dask_is_explained(opgauge, tmp_path):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        flags = [f"--scheduler=127.0.0.1:{deaf.getsockname()[1]}", "--scheduler-timeout=0.5"]
        assert "cannot reach the scheduler" in opgauge("test", *flags).stderr

        venv.create(tmp_path / "bare")
        (packages,) = tmp_path.glob("bare/lib/*/site-packages")
        (packages / "numpy").symlink_to(os.path.dirname(np.__file__))
        run = opgauge("test", *flags, env={"OPGAUGE_PYTHON": str(tmp_path / "bare/bin/python")})
        assert (run.code, "-m pip install distributed" in run.stderr) == (1, True)
    with LocalCluster(n_workers=0, **LOOPBACK) as empty:
        run = opgauge("test", f"--scheduler={empty.scheduler_address}", "--scheduler-timeout=2")
    assert (run.code, "has had no worker for 2 s" in run.stderr) == (1, True)


@pytest.mark.parametrize(
    "flag",
    [
        "--in-process",
        "--dump=d",
        "--capture-bundles=d",
        "--write-support-claims",
        "--fuzz=1",
        "--resume",
    ],
)
def test_flags_that_cannot_work_are_refused(opgauge, flag):
    run = opgauge("test", "--scheduler=scheduler.json", flag)
    assert (run.code, f"cannot be combined with {flag.partition('=')[0]}," in run.stderr) == (
        1,
        True,
    )
