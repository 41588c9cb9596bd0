"""A run that is stopped leaves no process behind, and loses at most the case in flight."""

import json
import shutil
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


@pytest.fixture
def with_small_disk(opgauge, tmp_path):
    """Runs a script in which $0 is the command, and a folder has so much room."""

    def run(folder, size, script):
        words = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
        mount = f"mount -t tmpfs -o size={size} none {folder}"
        if not shutil.which("unshare") or subprocess.call([*words, mount], cwd=tmp_path) != 0:
            pytest.skip("needs the right to make a mount namespace")
        command = [*words, f"{mount}; {script}", opgauge.binary]
        return subprocess.run(
            command, cwd=tmp_path, env=opgauge.environment, capture_output=True, text=True
        )

    return run


def test_tensors_may_be_larger_than_dev_shm(with_small_disk, write_cases):
    write_cases(ABS, abs_case(count=1 << 19))
    done = with_small_disk("/dev/shm", "1m", '"$0" test cases.json --engine numpy')
    assert done.returncode == 0, done.stdout


def test_a_full_disk_is_named_and_loses_no_finished_case(
    with_small_disk, write_cases, python_engine, tmp_path
):
    (tmp_path / "disk").mkdir()
    write_cases(ABS, *(abs_case(f"case{size}", size) for size in range(1, 30)))
    python_engine("""
        import os
        @engine.prepare("ai.onnx.Abs")
        def prepare(x):
            with open("sizes", "a") as sizes:
                print(x.shape[0], file=sizes)
            if x.shape == (3,):
                os.system("cat /dev/zero > disk/filler")
            return np.abs
    """)
    test = '"$0" test cases.json --engine mine.py --json disk/out.json'
    steps = [test, f"{test} --resume", f"rm disk/filler; {test} --resume", "cp disk/out.json ."]
    done = with_small_disk("disk", "1m", "; ".join(steps))
    assert "No space left on device; make room and continue with --resume" in done.stderr
    assert "disk/out.json: cannot write: No space left" in done.stderr
    results = json.loads((tmp_path / "out.json").read_text())
    assert [case["status"] for case in results["cases"]] == ["passed"] * 29
    assert len((tmp_path / "sizes").read_text().split()) == 29 + 1


def test_a_case_too_large_for_memory_is_skipped_with_its_sizes(opgauge, write_cases):
    cases = write_cases(ABS, abs_case("huge", 1 << 35), abs_case())
    run = opgauge("test", cases, "--engine", "reference-cpu")
    assert (run.code, run.cases["huge"]["status"]) == (0, "skipped")
    assert "its tensors take 256" in run.cases["huge"]["reason"]
