"""opgauge.Session."""

import os
import signal
import time
from pathlib import Path

import numpy as np
import opgauge
import pytest
from waiting import wait_until_gone

X = np.linspace(-1, 1, 67, dtype=np.float32)
CASE = {"op": "Abs", "name": "small", "inputs": {"x": {"dtype": "float32", "shape": [67]}}}


@pytest.fixture
def session(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with opgauge.Session() as opened:
        yield opened


def family(parent):
    children = set()
    for stat in Path("/proc").glob("[0-9]*/stat"):
        try:
            if int(stat.read_text().rpartition(")")[2].split()[1]) == parent:
                children.add(int(stat.parent.name))
        except OSError:
            continue
    return children.union(*map(family, children))


def noting_pid(x):
    Path("pid").write_text(f"{os.getpid()} {os.getppid()}")
    return np.abs(x)


def last_pids():
    return tuple(map(int, Path("pid").read_text().split()))


def test_a_candidate_neither_harms_nor_sees_the_next(session):
    def vandal(x):
        np.abs = np.negative
        np.left_behind = os.environ["LEFT"] = "1"
        return np.absolute(x)

    def innocent(x):
        assert not hasattr(np, "left_behind")
        return noting_pid(x)

    assert session.check(vandal, np.absolute, (X,))
    assert session.check(innocent, np.absolute, (X,))
    first = last_pids()
    assert session.check(innocent, np.absolute, (X,))
    assert last_pids()[0] != first[0]
    assert last_pids()[1] == first[1]


def test_nothing_is_left_of_candidates_that_crash_hang_or_flee(session):
    def flees(x):
        if os.fork() == 0:
            os.setsid()
            time.sleep(600)
        return np.abs(x)

    def holdings():
        own = last_pids()[1]
        return family(own), len(os.listdir(f"/proc/{own}/fd"))

    assert session.check(noting_pid, np.abs, (X,), timeout=1)
    before = holdings()
    kernels = (lambda x: os.abort(), lambda x: time.sleep(600), lambda x: x + 0, flees)
    statuses = [session.check(kernel, np.abs, (X,), timeout=1).status for kernel in kernels]
    assert statuses == ["crashed", "timeout", "wrong", "passed"]
    assert holdings() == before
    session.close()
    wait_until_gone([last_pids()[1], *before[0]])


def test_it_outlives_the_death_of_any_of_its_processes(session):
    assert session.check(noting_pid, np.abs, (X,))
    assert session.bench(CASE, engine="reference-cpu", baseline="numpy", max_time=0.01)
    helpers = family(last_pids()[1])
    for pid in helpers:
        os.kill(pid, signal.SIGKILL)
    wait_until_gone(helpers)
    assert session.check(noting_pid, np.abs, (X,))
    assert session.bench(CASE, engine="reference-cpu", baseline="numpy", max_time=0.01)[0].speedup
    with pytest.raises(opgauge.Error):
        session.check(lambda x: os.kill(os.getppid(), signal.SIGKILL), np.abs, (X,))
    assert session.check(noting_pid, np.abs, (X,))


def test_baselines_stay_warm_and_are_timed_again(session):
    engine = opgauge.Engine("mine")
    engine.kernel("Abs")(noting_pid)
    runs, families = [], []
    for _ in range(2):
        runs.append(session.bench(CASE, engine=engine, baseline="numpy", max_time=0.01)[0])
        families.append(family(last_pids()[1]))
    assert families[0] == families[1]
    assert runs[0].baselines[0].samples_ms != runs[1].baselines[0].samples_ms


def logging_abs(file):
    def function(x):
        with open(file, "a") as log:
            print(x.dtype, x.tobytes().hex(), file=log)
        return np.abs(x)

    return function


def take_lines(name):
    lines = set(Path(name).read_text().splitlines())
    Path(name).unlink()
    return lines


def test_expected_outputs_are_kept_but_one_draw_is_new(session):
    seen = []
    for _ in range(2):
        assert session.check(logging_abs("kernel"), logging_abs("reference"), (X,))
        seen.append((take_lines("kernel"), take_lines("reference")))
    (kernel_first, reference_first), (kernel_second, reference_second) = seen
    assert len(kernel_first) == len(kernel_second) > 5
    assert len(kernel_second - kernel_first) == 1
    assert len(reference_second) == 2 < len(reference_first)


def test_a_reference_that_changes_is_asked_again(session):
    def from_file(x):
        return np.abs(x) * np.float32(Path("factor").read_text())

    def scaled(factor):
        return lambda x: np.abs(x) * np.float32(factor)

    for factor in (2, 3):
        Path("factor").write_text(str(factor))
        assert session.check(scaled(factor), from_file, (X,))
    # These agree on the given values, and differ on a probe's.
    for limit, status in [(np.inf, "passed"), (2, "wrong")]:
        assert (
            session.check(np.abs, lambda x, n=limit: np.minimum(np.abs(x), n), (X,)).status
            == status
        )


def test_a_failure_replays_outside_the_session(session):
    case = session.check(lambda x: np.minimum(np.abs(x), 50), np.abs, (X,))
    words = case.replay.split()
    draw_seed = int(words[words.index("--draw-seed") + 1])
    again = opgauge.check(lambda x: np.minimum(np.abs(x), 50), np.abs, (X,), draw_seed=draw_seed)
    assert (case.status, case.reason) == ("wrong", again.reason)


def test_it_follows_the_folder_and_the_environment(session, tmp_path, monkeypatch):
    def signed(x):
        return np.abs(x) * np.float32(os.getenv("SIGN", "1"))

    assert session.check(signed, np.abs, (X,))
    monkeypatch.setenv("SIGN", "-1")
    assert session.check(signed, np.abs, (X,)).status == "wrong"
    (tmp_path / "other").mkdir()
    monkeypatch.chdir(tmp_path / "other")
    assert session.check(noting_pid, np.abs, (X,))
    assert (tmp_path / "other/pid").exists()


@pytest.mark.parametrize(
    ("start", "is_forked"),
    [
        ("", True),
        ("import threading; threading.Timer(600, print).start()", False),
        ("import types; cuda = types.SimpleNamespace(is_initialized=lambda: True)", False),
    ],
)
def test_nothing_is_forked_once_cuda_or_a_thread_has_started(
    session, tmp_path, monkeypatch, python_engine, start, is_forked
):
    (tmp_path / "site").mkdir()
    (tmp_path / "site/torch.py").write_text(
        "import os, types\nimporter = os.getpid()\n"
        f"cuda = types.SimpleNamespace(is_initialized=lambda: False)\nTensor = type(None)\n"
        f"{start}\n"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    engine = python_engine("""
        import os, torch
        open("forked", "w").write(str(torch.importer != os.getpid()))
        engine.kernel("Abs")(np.abs)
    """)
    assert session.test(CASE, engine=engine, skip_graph_validation=True)
    assert Path("forked").read_text() == str(is_forked)


def test_mistakes_leave_it_usable(session):
    with pytest.raises(TypeError, match="did you mean 'timeout'"):
        session.test(CASE, timout=3)
    with pytest.raises(opgauge.Error, match="no such file"):
        session.test(CASE, engine="absent.c")
    with pytest.raises(TypeError, match="watch is for the command"):
        session.test(CASE, watch=True)
    masked = session.test(CASE, engine="numpy", disable_cpu_features="sse2,neon")
    whole = session.test(CASE, engine="numpy")
    features = [run.document["machine"]["cpu_features"] for run in (masked, whole)]
    assert set(features[0]) < set(features[1])


def test_tune():
    engine = opgauge.Engine("mine")

    @engine.kernel("Abs", parameters={"pause": [0.01]})
    def kernel(x, pause):
        time.sleep(pause)
        return np.abs(x)

    (case,) = opgauge.tune(CASE, engine=engine, define={"pause": [0.004, 0]}, baseline=False)
    assert (case.parameters, len(case.tuning["tried"])) == ({"pause": 0}, 2)


def test_ml_dtypes_is_preloaded_once_a_case_has_needed_it(session, python_engine):
    def was_preloaded(dtype, name):
        source = """
            import sys
            open("preloaded", "w").write(str("ml_dtypes" in sys.modules))
            engine.kernel("ai.onnx.Abs")(lambda x: np.abs(x))
        """
        case = {**CASE, "inputs": {"x": {"dtype": dtype, "shape": [67]}}}
        (result,) = session.test(case, engine=python_engine(source, name))
        assert result.status == "passed"
        return Path("preloaded").read_text()

    assert was_preloaded("float32", "first") == was_preloaded("bfloat16", "second") == "False"
    assert was_preloaded("bfloat16", "third") == "True"
