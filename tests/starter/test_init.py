"""What `opgauge init` writes must pass, by the commands that it prints."""

import json
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
TEMPLATES = sorted(file.stem for file in (ROOT / "templates/ops").iterdir())
FORMULAS = sorted(
    op
    for file in (ROOT / "templates/formulas").iterdir()
    for op in re.findall(r"^(\S+)  \| ", file.read_text(), re.MULTILINE)
)
# One of each family, and of each kind of attribute and dtype.
SAMPLES = ["ArgMax", "BitShift", "Gelu", "GlobalLpPool", "IsInf", "ReduceLogSumExp"]
OPS = [f"ai.onnx.{op}" for op in TEMPLATES + SAMPLES]
SOURCES = {"c": "kernel.c", "cpp": "kernel.cpp", "cuda": "kernel.cu", "python": "kernel.py"}
WARNINGS = "-O0 -g0 -Wextra -Wshadow -Werror"
STRICT = {"CFLAGS": f"-std=c99 -pedantic {WARNINGS}", "CXXFLAGS": WARNINGS}
needs_nvcc = pytest.mark.skipif(not shutil.which("nvcc"), reason="nvcc is not on the PATH")


def printed_test_command(run):
    assert run.code == 0, run.stderr
    (line,) = re.findall(r"^  \S*opgauge (test .*)$", run.stdout, re.MULTILINE)
    return shlex.split(line)


def test_every_known_op_is_completed_and_has_a_start(opgauge):
    names = opgauge("__complete", "init", "--op", "").stdout.split()[1:]
    assert len(names) == len(set(names))
    assert {*TEMPLATES, "Gelu", "com.microsoft.Gelu", "MatMulNBits", "LSTM"} <= set(names)
    for name in names:
        assert opgauge("init", "--op", name, "--lang", "python", name).code == 0, name
        compile((opgauge.folder / name / "kernel.py").read_text(), name, "exec")
    cases = [opgauge.folder / name / "cases.json" for name in names]
    listing = opgauge("list", *(file for file in cases if '"outline"' not in file.read_text()))
    assert listing.code == 0, listing.stderr


@pytest.mark.parametrize("language", ["c", "cpp", "python"])
@pytest.mark.parametrize("op", [*OPS, "my.domain.Op"])
def test_it_passes_its_own_cases(opgauge, op, language):
    command = printed_test_command(opgauge("init", "--op", op, "--lang", language))
    # The loops, which C++ and CUDA share, must be right on whatever built-in cases they accept.
    if op in OPS and language == "c":
        command.insert(1, ROOT / "cases" / op / "test.json")
    run = opgauge(*command, env=STRICT)
    assert run.code == 0, run.stdout + run.stderr
    assert run.results["warnings"] == []
    own = [case for case in run.results["cases"] if Path(case["file"]).name == "cases.json"]
    assert len(own) >= 2
    assert all(case["verified"] and not run.lasting_warnings(case) for case in own), run.stdout
    assert not re.search(r"@\w+@|\n\n\n\n", (opgauge.folder / SOURCES[language]).read_text())


@pytest.mark.parametrize(
    "op", [*SAMPLES, "LayerNormalization", "MatMul", "Max", "Round", "Softmax", "my.Op"]
)
def test_an_opencl_kernel_passes_what_it_accepts(opgauge, opencl, op):
    (opgauge.folder / "cases.json").unlink()
    command = printed_test_command(opgauge("init", "--op", op, "--lang", "opencl"))
    if op != "my.Op":
        command.insert(1, ROOT / "cases" / f"ai.onnx.{op}" / "test.json")
    run = opgauge(*command)
    assert run.code == 0, run.stdout + run.stderr
    own = [case for case in run.results["cases"] if Path(case["file"]).name == "cases.json"]
    assert len(own) >= 2
    assert all(case["verified"] for case in own), run.stdout


def test_an_opencl_outline_compiles_and_fails(opgauge, opencl):
    (opgauge.folder / "cases.json").unlink()
    run = opgauge(*printed_test_command(opgauge("init", "--op", "Conv", "--lang", "opencl")))
    assert run.code == 1
    # With no element to write, an empty body is right.
    written = [case for case in run.results["cases"] if case["status"] != "declined"]
    assert {case["status"] for case in written if "empty" not in case["name"]} == {"wrong"}


@pytest.mark.parametrize("op", sorted({*FORMULAS} - {*SAMPLES}))
def test_each_formula_is_right_in_c(opgauge, op):
    command = printed_test_command(opgauge("init", "--op", op))
    run = opgauge(*command, "--filter", "*3x67", "--no-guards", env=STRICT)
    assert run.only["verified"], run.stdout + run.stderr
    assert not run.lasting_warnings(run.only)


def test_each_formula_is_right_in_python(opgauge):
    """As one engine, since starting Python takes longer than a case."""
    source = "import math\nimport numpy as np\nimport opgauge\nengine = opgauge.Engine('all')\n"
    for op in FORMULAS:
        opgauge("init", "--op", op, "--lang", "python", op)
        text = (opgauge.folder / op / "kernel.py").read_text()
        source += text[text.index("@engine.kernel") :]
    (opgauge.folder / "all.py").write_text(source)
    run = opgauge("test", *FORMULAS, "--engine", "all.py", "--filter", "*3x67")
    assert [case["verified"] for case in run.results["cases"]] == [True] * len(FORMULAS), run.stdout


@pytest.mark.parametrize("language", ["c", "cpp", "python"])
@pytest.mark.parametrize("op", ["ConvTranspose", "Concat"])
def test_an_outline_fails_until_its_kernel_is_written(opgauge, op, language):
    started = opgauge("init", "--op", op, "--lang", language)
    assert "kernel() is yours to write" in started.stdout
    run = opgauge(*printed_test_command(started), env=STRICT)
    assert run.code == 1
    assert {case["status"] for case in run.results["cases"]} <= {"error", "declined"}
    assert "kernel() is not written yet" in run.results["cases"][0]["reason"]


def test_an_outline_gets_the_operands_and_defaults(opgauge):
    command = printed_test_command(opgauge("init", "--op", "TopK", "--lang", "python"))
    body = """order = np.argsort(-x.astype(float) if largest else x, axis, kind="stable")
    first = np.take(order, range(k[0]), axis)
    return np.take_along_axis(x, first, axis), first"""
    source = opgauge.folder / "kernel.py"
    text = re.sub(r"raise RuntimeError.*", body, source.read_text())
    source.write_text("import numpy as np\n" + text)
    run = opgauge(*command, "--dtypes", "float32")
    assert run.code == 0, run.stdout
    assert all(case["verified"] for case in run.results["cases"])


def test_an_op_with_no_built_in_cases_says_that_they_are_an_outline(opgauge):
    assert "cases.json is an outline too" in opgauge("init", "--op", "lstm").stdout
    (case,) = json.loads((opgauge.folder / "cases.json").read_text())["cases"]
    assert list(case["inputs"]) == ["X", "W", "R"]


@pytest.mark.parametrize("language", ["c", "python"])
def test_the_reference_of_an_own_op_catches_a_wrong_kernel(opgauge, language):
    command = printed_test_command(opgauge("init", "--op", "my.domain.Op", "--lang", language))
    source = opgauge.folder / SOURCES[language]
    source.write_text(re.sub(r"(\* a(\[i\])?) \+ b", r"\1 - b", source.read_text()))
    assert {case["status"] for case in opgauge(*command).results["cases"]} == {"wrong"}


@needs_nvcc
@pytest.mark.parametrize("op", ["Attention", "Conv", "Gelu", "ReduceLogSumExp"])
def test_cuda_compiles_and_passes_or_says_that_there_is_no_gpu(opgauge, op):
    command = printed_test_command(opgauge("init", "--op", op, "--lang", "cuda"))
    run = opgauge(*command, env={"NVCCFLAGS": "-Werror all-warnings -arch=sm_80"})
    assert run.results["engine"]["name"] == f"my-{op.lower()}", run.stderr
    for case in run.results["cases"]:
        assert case["verified"] or (
            case["status"] == "skipped" and "no cuda device" in case["reason"]
        )


@pytest.mark.parametrize("language", ["c", "cpp"])
def test_the_makefile_builds_a_plugin_and_tests(opgauge, binary, language):
    run = opgauge("init", "--op", "relu", "--lang", language, "new/my kernel")
    assert "  cd 'new/my kernel'\n" in run.stdout
    make = ["make", "-C", opgauge.folder / "new/my kernel", f"OPGAUGE={binary}"]
    subprocess.run([*make, "kernel.so", "test"], check=True, env=opgauge.environment)
    cases, plugin = "new/my kernel/cases.json", "new/my kernel/kernel.so"
    assert opgauge("test", cases, "--engine", plugin).code == 0


@pytest.mark.parametrize(("path", "command"), [("", "{binary}"), ("{binary.parent}", "opgauge")])
def test_the_next_command_works_whether_or_not_it_is_on_the_path(opgauge, binary, path, command):
    run = opgauge("init", "--op", "Abs", env={"PATH": path.format(binary=binary)})
    assert f"  {command.format(binary=binary.resolve())} test cases.json" in run.stdout


def test_the_cases_name_the_installed_schema(opgauge):
    opgauge("init", "--op", "Abs")
    uri = json.loads((opgauge.folder / "cases.json").read_text())["$schema"]
    prefix = Path(opgauge("info", "--prefix").stdout.strip())
    schema = prefix / "share/opgauge/schemas/cases.schema.json"
    assert uri == schema.as_uri()
    assert schema.read_text() == opgauge("schema", "cases").stdout


@pytest.mark.parametrize("name", ["kernel.c", "cases.json", "Makefile"])
def test_it_overwrites_nothing_and_leaves_nothing(opgauge, name):
    (opgauge.folder / name).write_text("mine")
    run = opgauge("init", "--op", "Abs")
    assert run.code == 1
    assert f"{name} exists already" in run.stderr
    assert {file.name: file.read_text() for file in opgauge.folder.iterdir()} == {name: "mine"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--op", "Sofmax"], "did you mean 'Softmax'?"),
        (["--op", "Frobnicate"], "such as my.domain.MyOp"),
        (["--op", 'my.do"main.Op'], "no name for an op"),
        (["--op", "ai.onnx.Conv+ai.onnx.Relu"], "fused"),
        (["--op", "Abs", "--lang", "rust"], "c,cpp,cuda,opencl,python"),
        (["--op", "Abs", "/dev/null/folder"], "cannot make this folder"),
    ],
)
def test_bad_arguments(opgauge, arguments, message):
    run = opgauge("init", *arguments)
    assert run.code == 1
    assert message in run.stderr
    assert list(opgauge.folder.iterdir()) == []


def test_an_unknown_op_of_onnx_says_that_it_got_an_example(opgauge):
    run = opgauge("init", "--op", "ai.onnx.Sofmax")
    assert "as an example" in run.stdout
    assert "did you mean 'Softmax'?" in run.stdout
