"""--engine kernel.c: compiling, and the cache."""

import os
import shlex
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

ABS = (Path(__file__).resolve().parents[2] / "examples/abs.c").read_text()
CASE = {"name": "small", "inputs": {"x": {"dtype": "float32", "shape": [67]}}}


@pytest.fixture
def folder(opgauge, write_cases):
    """Holds kernel.c, whose header decides whether it is right, and has a cache of its own."""
    write_cases("ai.onnx.Abs", CASE, {**CASE, "name": "other"})
    source = '#include "my sign$#.h"\n' + ABS.replace("fabsf(x[i])", "SIGN fabsf(x[i])")
    (opgauge.folder / "kernel.c").write_text(source)
    set_sign(opgauge.folder, "+")
    opgauge.environment["XDG_CACHE_HOME"] = str(opgauge.folder / "cache")
    return opgauge.folder


def set_sign(folder, sign):
    (folder / "my sign$#.h").write_text(f"#ifndef SIGN\n#define SIGN {sign}\n#endif\n")


def cached(folder):
    return sorted((folder / "cache/opgauge/engines").iterdir())


def gauge(opgauge, *flags, **variables):
    return opgauge("test", "cases.json", "--engine", "kernel.c", *flags, env=variables)


def wrapper(folder, body):
    script = folder / "my-cc"
    script.write_text(f"#!/bin/sh\n{body}\n")
    script.chmod(0o755)
    return str(script)


def test_it_compiles_once_and_needs_no_python(opgauge, folder):
    first = gauge(opgauge, OPGAUGE_PYTHON="/no/python")
    assert first.code == 0
    assert " -O3 " in first.stderr
    (folder / "kernel.c").touch()
    second = gauge(opgauge, "--in-process")
    assert (second.code, second.stderr) == (0, "")
    assert second.results["engine"]["version"] == first.results["engine"]["version"]
    assert len(cached(folder)) == 1


def test_a_header_counts_and_the_replay_names_the_source(opgauge, folder):
    right = gauge(opgauge)
    set_sign(folder, "-")
    wrong = gauge(opgauge)
    assert wrong.cases["small"]["status"] == "wrong"
    assert wrong.results["engine"]["version"] != right.results["engine"]["version"]
    replay = shlex.split(wrong.cases["small"]["replay"])
    assert replay[replay.index("--engine") + 1] == "kernel.c"
    assert opgauge(*replay[1:]).only["status"] == "wrong"
    set_sign(folder, "+")
    assert gauge(opgauge).stderr == ""


@pytest.mark.parametrize("variable", ["CFLAGS", "CPPFLAGS"])
def test_flags_count_and_are_read_as_a_shell_reads_them(opgauge, folder, variable):
    assert gauge(opgauge).code == 0
    assert gauge(opgauge, **{variable: "'-DSIGN=2 *'"}).cases["small"]["status"] == "wrong"


def test_the_compilers_version_and_what_native_means_count(opgauge, folder):
    compiler = wrapper(
        folder,
        'case "$*" in --version) echo "$VERSION";; *"-###"*) echo "$CPU";; *) cc "$@";; esac',
    )
    for version, cpu, plugins in [("1", "a", 1), ("2", "a", 2), ("2", "b", 3), ("1", "a", 3)]:
        assert gauge(opgauge, CC=compiler, VERSION=version, CPU=cpu).code == 0
        assert len(cached(folder)) == plugins


def test_a_linked_object_counts(opgauge, folder):
    (folder / "my sign$#.h").write_text("extern float sign;\n#define SIGN sign *\n")
    for sign, status in [(1, "passed"), (-1, "wrong")]:
        (folder / "sign.c").write_text(f"float sign = {sign};\n")
        subprocess.run(["cc", "-fPIC", "-c", "sign.c"], cwd=folder, check=True)
        assert gauge(opgauge, LDLIBS="sign.o").cases["small"]["status"] == status


def test_an_edit_while_it_compiles_does_not_poison_the_cache(opgauge, folder):
    edit = "[ -e edited ] || { touch edited; sed -i 's/+/-/' my*.h; }"
    compiler = wrapper(folder, f'case "$*" in *-shared*) {edit};; esac; exec cc "$@"')
    assert gauge(opgauge, CC=compiler).cases["small"]["status"] == "wrong"
    set_sign(folder, "+")
    assert gauge(opgauge, CC=compiler).code == 0


def test_runs_at_the_same_time(opgauge, folder):
    with ThreadPoolExecutor() as pool:
        runs = list(pool.map(lambda _: gauge(opgauge, "--json", "-"), range(4)))
    assert [run.code for run in runs] == [0] * 4
    assert len(cached(folder)) == 1


def test_as_baseline_reference_and_in_info(opgauge, folder):
    flags = ["--baseline", "kernel.c", "--reference", "kernel.c", "--max-time", "0.01"]
    run = opgauge("bench", "cases.json", "--filter", "small", "--engine", "reference-cpu", *flags)
    assert run.only["reference"] == "plain-abs"
    assert [(one["engine"], one["status"]) for one in run.only["baselines"]] == [
        ("plain-abs", "passed")
    ]
    assert "ai.onnx.Abs on cpu" in opgauge("info", "--engine", "kernel.c").stdout


def test_resume_sees_a_changed_header(opgauge, folder):
    # The kernel interrupts the command at its second case.
    stop = "static int count; if (++count == 2) { kill(getppid(), SIGINT); pause(); }"
    source = (
        (folder / "kernel.c").read_text().replace("(void)plan;", f'if (getenv("STOP")) {{{stop}}}')
    )
    headers = "".join(f"#include <{name}.h>\n" for name in ("signal", "stdlib", "unistd"))
    (folder / "kernel.c").write_text(headers + source)
    flags = ["--json", "results.json", "--seed", "1"]
    assert gauge(opgauge, *flags, STOP="1").code == 130
    set_sign(folder, "-")
    assert "have changed since" in gauge(opgauge, *flags, "--resume").stderr
    set_sign(folder, "+")
    assert gauge(opgauge, *flags, "--resume").code == 0


def test_openmp_is_on_where_it_is_used(opgauge, folder):
    with (folder / "kernel.c").open("a") as source:
        source.write("#include <omp.h>\n#ifndef _OPENMP\n#error off\n#endif\n")
    assert gauge(opgauge).code == 0


@pytest.mark.parametrize("role", ["--engine", "--reference"])
@pytest.mark.parametrize(
    ("header", "complaint"),
    [
        ("int x = ;", "my sign$#.h:1:9: error:"),
        ('#include "absent.h"', "absent.h"),
        ("float absent(void);\n#define SIGN absent() *", "undefined reference to `absent'"),
    ],
)
def test_the_compilers_complaint_is_shown_once(opgauge, folder, role, header, complaint):
    (folder / "my sign$#.h").write_text(header + "\n")
    run = opgauge("test", "cases.json", role, "kernel.c")
    assert run.code == 1
    assert "kernel.c" in run.stderr.splitlines()[-1]
    assert complaint in run.stderr.splitlines()[-1]
    assert run.stderr.count("Compiling") <= 1
    assert cached(folder) == []


def test_a_missing_compiler_or_cache_folder_says_what_to_set(opgauge, folder):
    assert "'no-such-cc' was not found" in gauge(opgauge, CC="no-such-cc").stderr
    assert "set XDG_CACHE_HOME" in gauge(opgauge, XDG_CACHE_HOME="/dev/null").stderr


def test_only_plugins_that_were_long_unused_are_removed(opgauge, folder):
    gauge(opgauge)
    (used,) = cached(folder)
    unused = used.with_name("unused.so")
    unused.touch()
    for file in (used, unused):
        os.utime(file, (0, 0))
    gauge(opgauge)
    gauge(opgauge, CFLAGS="-O1")
    assert used.exists()
    assert not unused.exists()
