"""A run that is stopped leaves no process behind, and loses at most the case in flight."""

import json
import signal
import subprocess
import time
from pathlib import Path

import pytest
from sample_cases import ABS, abs_case

STALLS_ONCE = """
    import os, pathlib, subprocess, time
    @engine.kernel("ai.onnx.Abs")
    def kernel(x):
        with open("sizes", "a") as sizes:
            print(x.size, file=sizes)
        if x.size == 13 and not os.path.exists("stalled"):
            subprocess.Popen(["sleep", "600"])
            pathlib.Path("stalled").touch()
            time.sleep(600)
        return np.abs(x)
"""


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def children_of(parent):
    found = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        try:
            if int(stat.read_text().rpartition(")")[2].split()[1]) == parent:
                found.append(stat.parent.name)
        except OSError:
            continue
    return found


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_stop_and_resume(opgauge, write_cases, python_engine, tmp_path, stop):
    cases = write_cases(ABS, abs_case("first", 5), abs_case("stalls", 13), abs_case("last", 7))
    arguments = ["bench", cases, "--engine", python_engine(STALLS_ONCE), "--json", "out.json"]
    arguments += ["--baseline", "numpy", "--max-time", "0.01"]
    with subprocess.Popen(
        [opgauge.binary, *arguments], cwd=tmp_path, env=opgauge.environment
    ) as run:
        wait_until((tmp_path / "stalled").exists)
        workers = children_of(run.pid)
        (started_by_engine,) = (pid for worker in workers for pid in children_of(int(worker)))
        run.send_signal(stop)
    assert len(workers) >= 3
    wait_until(lambda: not any(map(is_alive, [*workers, started_by_engine])))
    if stop == signal.SIGINT:
        results = json.loads((tmp_path / "out.json").read_text())
        assert (run.returncode, results["interrupted"]) == (130, True)
        assert [case["name"] for case in results["cases"]] == ["first"]

    assert "other settings" in opgauge(*arguments, "--resume", "--threads", 77).stderr
    source = (tmp_path / "mine.py").read_text()
    (tmp_path / "mine.py").write_text(source + "# edited")
    assert "have changed" in opgauge(*arguments, "--resume").stderr
    (tmp_path / "mine.py").write_text(source)
    (tmp_path / "sizes").unlink()
    assert opgauge(*arguments, "--resume").code == 0
    results = json.loads((tmp_path / "out.json").read_text())
    assert [case["name"] for case in results["cases"]] == ["first", "stalls", "last"]
    assert set((tmp_path / "sizes").read_text().split()) == {"13", "7"}
    assert not (tmp_path / "out.json.partial").exists()


def test_descriptors_and_mappings_do_not_pile_up(opgauge, write_cases, python_engine, tmp_path):
    engine = python_engine("""
        import os
        @engine.prepare("ai.onnx.Abs")
        def prepare(x):
            with open("counts", "a") as counts:
                for pid in (os.getpid(), os.getppid()):
                    with open(f"/proc/{pid}/maps") as maps:
                        held = os.listdir(f"/proc/{pid}/fd") + maps.readlines()
                    print(len(held), file=counts)
            return np.abs
    """)
    cases = write_cases(ABS, *(abs_case(f"case{i}", 10 + i) for i in range(200)))
    assert opgauge("test", cases, "--engine", engine).code == 0
    counts = [int(line) for line in (tmp_path / "counts").read_text().split()]
    assert sum(counts[-2:]) < sum(counts[20:22]) + 20
