"""An engine's parameters, and what results record of its build."""

import shlex
import shutil
import subprocess

import pytest

QUICK = ("--max-time", "0.01")
SCALED = """
@engine.kernel("Abs", parameters={"scale": [1, 2.5], "exact": [True, False], "way": ["a", "b"]})
def kernel(x, scale, exact, problem):
    print(repr((scale, exact, problem.parameters["way"])))
    return np.abs(x) * np.float32(scale)
"""


def test_a_define_and_a_declared_parameter(opgauge, abs_cases, tunable):
    run = opgauge("test", abs_cases(), "--engine", "tunable.c:PASSES=2,again=3")
    assert run.only["parameters"] == {"PASSES": 2, "again": 3}
    engine = run.results["engine"]
    assert (engine["name"], engine["label"]) == ("tunable", "PASSES=2,again=3")
    assert "-DPASSES=2" in engine["flags"]
    assert "-Dagain" not in engine["flags"]
    assert engine["compiler"] in subprocess.check_output(["cc", "--version"], text=True)
    assert opgauge("test", abs_cases(), "--engine", "tunable.c").only["parameters"] == {"again": 1}


@pytest.mark.parametrize("flags", ["--engine tunable.c:FAULT=1", "--engine tunable.c -D FAULT=1"])
def test_the_replay_keeps_them(opgauge, abs_cases, tunable, flags):
    case = opgauge("test", abs_cases(), *flags.split()).only
    assert case["status"] == "wrong"
    assert opgauge(*shlex.split(case["replay"])[1:]).only["status"] == "wrong"


def test_tunables_hold_case_by_case_and_give_way_to_the_command(opgauge, abs_cases, tunable):
    cases = abs_cases(
        {"name": "file"},
        {"name": "own", "tunables": {"FAULT": 1, "again": 2}},
        {"name": "after"},
        tunables={"PASSES": {"default": 3}, "UNKNOWN": 7},
    )
    run = opgauge("test", cases, "--engine", "tunable.c")
    assert [(case["status"], case["parameters"]) for case in run.results["cases"]] == [
        ("passed", {"PASSES": 3, "again": 1}),
        ("wrong", {"PASSES": 3, "FAULT": 1, "again": 2}),
        ("passed", {"PASSES": 3, "again": 1}),
    ]
    assert opgauge("test", cases, "--engine", "tunable.c:FAULT=0").code == 0
    other = opgauge("test", cases, "--engine", "reference-cpu")
    assert [case["parameters"] for case in other.results["cases"]] == [{}] * 3


def test_python_gets_values_of_the_declared_types(opgauge, abs_cases, python_engine):
    engine = python_engine(SCALED)
    default = opgauge("test", abs_cases(), "--engine", engine)
    assert default.only["parameters"] == {"scale": 1, "exact": True, "way": "a"}
    run = opgauge("test", abs_cases(), "--engine", f"{engine}:scale=1.5,exact=false,way=7")
    assert "(1.5, False, '7')" in run.stderr
    assert run.only["status"] == "wrong"
    assert "scale=1,2.5" in opgauge("info", "--engine", engine).stdout


def test_a_parameter_that_the_kernel_cannot_read_is_an_error(opgauge, abs_cases, python_engine):
    engine = python_engine("engine.kernel('Abs', parameters={'n': [1]})(lambda x: np.abs(x))")
    assert "has no such argument" in opgauge("test", abs_cases(), "--engine", engine).only["reason"]


@pytest.mark.parametrize(
    ("engine", "message"),
    [
        ("tunable.c:PASES=2", "no parameter 'PASES'; did you mean 'PASSES'?"),
        ("tunable.c:PASSES=2,4", "'4' is not NAME=VALUE"),
        ("tunable.c:PASSES=2,PASSES=4", "PASSES is given twice"),
        ("fixed.c:TILE=2", "put #ifndef TILE and #endif around that"),
        ("numpy:TILE=2", "no parameter 'TILE'"),
        ("absent.c:TILE=2", "'absent.c': no such file"),
    ],
)
def test_a_value_that_would_be_lost_is_refused(opgauge, abs_cases, tunable, engine, message):
    (opgauge.folder / "fixed.c").write_text("#define TILE 4\n" + tunable.read_text())
    run = opgauge("test", abs_cases(), "--engine", engine)
    assert run.code == 1
    assert message in run.stderr


def test_builds_of_one_engine_are_told_apart(opgauge, abs_cases, tunable):
    shutil.copy(tunable, opgauge.folder / "old.c")
    rivals = "tunable.c:PASSES=4,again=2,tunable.c:FAULT=1,old.c"
    run = opgauge("bench", abs_cases(), "--engine", "tunable.c", "--baseline", rivals, *QUICK)
    assert [(one["engine"], one["status"]) for one in run.only["baselines"]] == [
        ("tunable:PASSES=4,again=2", "passed"),
        ("tunable:FAULT=1", "wrong"),
        ("tunable", "passed"),
    ]
    assert run.only["baselines"][0]["speedup"] > 2
    assert run.results["baselines"][0]["parameters"] == {"PASSES": 4, "again": 2}
    assert (run.results["engine"]["label"], run.results["baselines"][2]["label"]) == (
        "tunable.c",
        "old.c",
    )
    assert " old.c " in next(line for line in run.stdout.splitlines() if line.startswith("small"))


def test_the_commit_is_recorded_and_whether_the_engine_is_as_in_it(opgauge, abs_cases, tunable):
    def git(*words):
        command = ["git", "-c", "user.name=a", "-c", "user.email=a@example.com", *words]
        return subprocess.check_output(command, cwd=opgauge.folder, text=True).strip()

    def recorded():
        engine = opgauge("test", abs_cases(), "--engine", "tunable.c").results["engine"]
        return engine["commit"], engine["modified"]

    git("init", "-q")
    assert recorded() == (None, None)
    git("add", "tunable.c")
    git("commit", "-qm", "first")
    assert recorded() == (git("rev-parse", "HEAD"), False)
    tunable.write_text(tunable.read_text() + "\n")
    assert recorded() == (git("rev-parse", "HEAD"), True)


@pytest.mark.parametrize(
    ("engine", "baseline", "message"),
    [
        ("tunable.c", "tunable.c:PASSES=8", ""),
        ("tunable.c:PASSES=8", "tunable.c", "ai.onnx.Abs.small takes"),
        ("tunable.c", "tunable.c:FAULT=1", "no case was timed beside a correct baseline"),
        ("tunable.c", "none", "no case was timed"),
    ],
)
def test_the_gate(opgauge, abs_cases, tunable, engine, baseline, message):
    flags = ("--engine", engine, "--baseline", baseline, "--fail-on-regression", "50", *QUICK)
    run = opgauge("bench", abs_cases(), *flags)
    assert run.code == bool(message)
    assert message in run.stderr
    assert run.only["status"] == "passed"


def test_the_gate_sees_lost_support(opgauge, abs_cases, tunable):
    strided = {"dtype": "float32", "shape": [8], "strides": [2]}
    cases = abs_cases({}, {"name": "strided", "inputs": {"x": strided}})
    flags = ("bench", cases, "--engine", "tunable.c", "--baseline", "reference-cpu", *QUICK)
    assert opgauge(*flags).cases["strided"]["status"] == "declined"
    gated = opgauge(*flags, "--fail-on-regression", "10000")
    assert gated.code == 1
    assert "lost support: reference-cpu takes it" in gated.cases["strided"]["reason"]


def test_a_python_engines_version_follows_its_local_modules(
    opgauge, write_cases, python_engine, tmp_path
):
    case = {"name": "one", "inputs": {"x": {"dtype": "float32", "shape": [8]}}}
    engine = python_engine('import helper\nengine.kernel("ai.onnx.Abs")(helper.absolute)')
    arguments = ["test", write_cases("ai.onnx.Abs", case), "--engine", engine]
    versions = []
    for name in ("abs", "fabs", "abs"):
        (tmp_path / "helper.py").write_text(f"import numpy\nabsolute = lambda x: numpy.{name}(x)")
        versions.append(opgauge(*arguments).results["engine"]["version"])
    assert versions[0] == versions[2] != versions[1]
