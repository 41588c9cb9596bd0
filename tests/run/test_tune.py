"""opgauge tune, and the race of --all-variants."""

import json
import shlex
import subprocess

import jsonschema
import pytest

# Its time is its parameter's distance from the length of its input.
SLEEPER = """
import os, signal, time

@engine.prepare("Abs", parameters={"n": range(1, 21)})
def prepare(x, n):
    with open("tried.txt", "a") as log:
        print(n, file=log)
    if os.path.exists("stop") and len(set(open("tried.txt"))) > 10:
        os.remove("stop")
        os.kill(os.getppid(), signal.SIGINT)
    seconds = 0.0002 * (1 + 3 * abs(n - x.shape[0]))

    def kernel(x):
        end = time.perf_counter() + seconds
        while time.perf_counter() < end:
            pass
        return np.abs(x)

    return kernel
"""


def tune(opgauge, *words):
    return opgauge("tune", *words, "--baseline", "none")


def of_length(length):
    return {"name": f"n{length}", "inputs": {"x": {"dtype": "float32", "shape": [length]}}}


def tried(case):
    return {tuple(one["parameters"].values()): one for one in case["tuning"]["tried"]}


def test_the_winner_is_right_and_the_others_are_named(opgauge, abs_cases, tunable):
    space = ("-D", "PASSES=8,1", "-D", "FAULT=0..4", "-D", "again=1")
    run = tune(opgauge, abs_cases(), "--engine", "tunable.c", *space, "--emit", "best.h")
    assert run.code == 0, run.stderr
    assert run.only["verified"]
    assert run.only["parameters"] == {"again": 1, "PASSES": 1, "FAULT": 0}
    assert run.only["latency_ms"] > 0
    found = tried(run.only)
    statuses = [found[1, 1, fault]["status"] for fault in range(5)]
    assert statuses == ["passed", "wrong", "crashed", "error", "wrong"]
    assert "no such fault" in found[1, 1, 3]["reason"]
    assert "on a probe" in found[1, 1, 4]["reason"]
    assert found[1, 8, 0]["relative_time"] > 2
    assert found[1, 8, 0]["rounds"] < 6
    assert "dropped as crashed: again=1,PASSES=1,FAULT=2" in run.stdout
    jsonschema.validate(run.results, json.loads(opgauge("schema", "results").stdout))

    macros = subprocess.check_output(["cc", "-dM", "-E", opgauge.folder / "best.h"], text=True)
    assert {"#define PASSES 1", "#define FAULT 0"} <= set(macros.splitlines())
    (opgauge.folder / "tuned.json").write_text(json.dumps(run.results))
    assert opgauge("report", "tuned.json").stdout == run.stdout


def test_with_no_right_configuration_it_fails_and_emits_nothing(opgauge, abs_cases, tunable):
    run = tune(opgauge, abs_cases(), "--engine", "tunable.c", "-D", "FAULT=1,2", "--emit", "best.h")
    assert run.code == 1
    assert "none passed, of 4" in run.stdout
    assert not (opgauge.folder / "best.h").exists()
    assert opgauge(*shlex.split(run.only["replay"])[1:]).only["status"] == run.only["status"]


def test_the_space_comes_from_the_engine_the_case_and_the_command(opgauge, abs_cases, tunable):
    cases = abs_cases(tunableSpace={"PASSES": [1, 2, 4], "OTHER": [1, 2]})
    run = tune(
        opgauge, cases, "--engine", "tunable.c", "--where", "PASSES * again < dim(shapes.x, 0) * 4"
    )
    assert set(tried(run.only)) == {(1, 1), (1, 2), (1, 4), (8, 1)}
    assert run.only["tuning"]["space"] == 4
    assert set(tried(tune(opgauge, cases, "--engine", "tunable.c:PASSES=3").only)) == {
        (1, 3),
        (8, 3),
    }


def test_a_source_needs_no_defaults(opgauge, abs_cases, tunable):
    tunable.write_text(tunable.read_text().replace("#define PASSES 1\n", ""))
    run = tune(opgauge, abs_cases(), "--engine", "tunable.c:again=1", "-D", "PASSES=9,1")
    assert run.only["parameters"]["PASSES"] == 1


def test_each_case_has_its_best_and_all_have_one(opgauge, abs_cases, python_engine):
    cases = abs_cases(
        of_length(3), of_length(4), of_length(17), of_length(18) | {"name": "bad", "tier": 1}
    )
    run = tune(opgauge, cases, "--engine", python_engine(SLEEPER), "--emit", "best.json")
    assert [case["parameters"] for case in run.results["cases"]] == [
        {"n": 3},
        {"n": 4},
        {"n": 17},
        {},
    ]
    best = run.results["tuning"]
    assert best["parameters"] == {"n": 4}
    assert best["worst_case"] == "ai.onnx.Abs.n17"
    assert best["worst_loss"] > best["loss"] > 1
    emitted = json.loads((opgauge.folder / "best.json").read_text())
    assert emitted["best"]["parameters"] == {"n": 4}
    assert emitted["cases"]["ai.onnx.Abs.n17"]["parameters"] == {"n": 17}


def test_a_vast_space_is_sampled(opgauge, abs_cases, tunable):
    space = ("-D", "again=1..100000", "--max-time", "0.2", "--where", "again < 200")
    run = tune(opgauge, abs_cases(), "--engine", "tunable.c", *space)
    assert run.only["tuning"]["space"] == 199
    assert 0 < len(run.only["tuning"]["tried"]) < 199
    assert "best of a sample of" in run.stdout


def test_resume_takes_up_a_search(opgauge, abs_cases, python_engine):
    words = (abs_cases(of_length(5)), "--engine", python_engine(SLEEPER), "--json", "tuned.json")
    log = opgauge.folder / "tried.txt"
    (opgauge.folder / "stop").touch()
    assert tune(opgauge, *words).code == 130
    log.unlink()
    assert tune(opgauge, *words, "--resume").code == 0
    (case,) = json.loads((opgauge.folder / "tuned.json").read_text())["cases"]
    assert (case["parameters"], len(tried(case))) == ({"n": 5}, 20)
    assert len(set(log.read_text().split())) < 20


def test_the_reference_is_asked_once_for_all_configurations(opgauge, write_cases, python_engine):
    engine = python_engine("""
        engine.kernel("my.Twice", parameters={"n": range(30)})(lambda x, n: 2 * x)

        @engine.reference("my.Twice")
        def twice(x):
            open("asked.txt", "a").write(".")
            return 2 * x
    """)
    cases = write_cases("my.Twice", of_length(9) | {"outputs": {"y": {"shape": [9]}}})
    asked = opgauge.folder / "asked.txt"
    assert opgauge("bench", cases, "--engine", engine, "--baseline", "none").code == 0
    for_one = len(asked.read_text())
    asked.unlink()
    assert tune(opgauge, cases, "--engine", engine).code == 0
    assert len(asked.read_text()) < for_one + 15


VARIANTS = """
import time

@engine.kernel("Abs")
def slow(x):
    time.sleep(0.002)
    return np.abs(x)

@engine.kernel("Abs")
def wrong(x):
    return x.copy()

@engine.kernel("Abs")
def quick(x):
    return np.abs(x)
"""


def test_all_variants_names_a_winner(opgauge, abs_cases, python_engine):
    flags = ("--engine", python_engine(VARIANTS), "--all-variants", "--baseline", "none")
    run = opgauge("bench", abs_cases(), *flags, "--max-time", "0.01")
    assert list(run.cases) == ["small@slow", "small@wrong", "small@quick"]
    ranking = run.cases["small@quick"]["tuning"]["tried"]
    assert [one["variant"] for one in ranking] == ["quick", "slow"]
    assert "Variants of ai.onnx.Abs.small: best of 2: quick" in run.stdout


def test_an_engine_with_no_parameters_has_its_variants_tuned(opgauge, abs_cases, python_engine):
    run = tune(opgauge, abs_cases(), "--engine", python_engine(VARIANTS))
    assert (run.code, run.only["variant"], run.results["tuning"]["variant"]) == (
        0,
        "quick",
        "quick",
    )


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("-D PASES=1,2", "did you mean 'PASSES'?"),
        ("-D PASSES", "-D: 'PASSES' is not NAME=VALUE"),
        ("-D PASSES=1,FAULT=2", "holds two parameters"),
        ("-D PASSES=8..1", "no rising range"),
        ("--where again<", "--where 'again<', column"),
        ("--where agian<3", "unknown name 'agian'"),
        ("--fuzz 3", "tune cannot be combined with --fuzz"),
        ("--emit tunable.c", "is also an input"),
    ],
)
def test_mistakes(opgauge, abs_cases, tunable, flags, message):
    run = tune(opgauge, abs_cases(), "--engine", "tunable.c", *flags.split())
    assert run.code == 1
    assert message in run.stderr
