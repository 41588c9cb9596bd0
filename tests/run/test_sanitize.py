"""--sanitize: faults that leave the outputs right."""

import os
import shutil

import pytest

SOURCE = """// opgauge call: absolute(x, y, numel(shapes.x))
#include <limits.h>
#include <math.h>
#include <stdlib.h>
volatile int total;
void absolute(const float* x, float* y, long count) {
  volatile float* scratch = malloc(count * sizeof(float));
#pragma omp parallel num_threads(2)
  {
#pragma omp for schedule(dynamic, 64)
    for (long i = 0; i < count; ++i) scratch[i] = x[i];
#pragma omp for
    for (long i = 0; i < count; ++i) y[count - 1 - i] = fabsf(scratch[count - 1 - i]);
#if FAULT != 3
#pragma omp critical
#endif
    total = total / 2 + 1;
  }
#if FAULT == 1
  total = scratch[count];
#elif FAULT == 2
  total = total + INT_MAX;
#endif
  free((void*)scratch);
}
"""


@pytest.fixture
def gauge(opgauge, abs_cases):
    def run(fault, *flags, source=SOURCE, **variables):
        (opgauge.folder / "abs.c").write_text(source)
        return opgauge(
            "test", abs_cases(), "--engine", f"abs.c:FAULT={fault}", *flags, env=variables
        )

    return run


@pytest.mark.parametrize(
    ("tool", "fault", "finding", "line"),
    [
        ("address", 1, "AddressSanitizer: heap-buffer-overflow", 20),
        ("undefined", 2, "signed integer overflow", 22),
        ("thread", 3, "ThreadSanitizer: data race", 17),
    ],
)
def test_each_finds_its_fault_and_accuses_no_sound_kernel(gauge, tool, fault, finding, line):
    sound = gauge(0, "--sanitize", tool)
    assert sound.code == 0, sound.stdout + sound.stderr
    case = gauge(fault, "--sanitize", tool).only
    assert case["status"] == "crashed"
    assert finding in case["reason"]
    assert f"abs.c:{line}" in case["reason"]
    assert "absolute" in case["failure"]["traceback"]
    assert f"--sanitize {tool}" in case["replay"]


def test_it_refuses_what_it_could_not_judge(gauge, opgauge, abs_cases):
    tasks = SOURCE.replace("omp critical", "omp task")
    assert "cannot follow OpenMP's task" in gauge(0, "--sanitize", "thread", source=tasks).stderr
    assert "did you mean 'address'?" in gauge(0, "--sanitize", "adress").stderr
    assert "would mean nothing" in gauge(0, "--sanitize", "address", "--benchmark").stderr
    python = opgauge("test", abs_cases(), "--engine", "numpy", "--sanitize", "address")
    assert "needs its C or C++ source file" in python.stderr


@pytest.mark.parametrize(
    ("log", "status", "reason"),
    [
        (["ERROR SUMMARY: 0 errors"], "passed", None),
        (["RACECHECK SUMMARY: 1 hazard displayed (0 errors, 1 warning)"], "passed", None),
        (
            [
                "Invalid __global__ read of size 4 bytes",
                "    at run in abs.cu:3",
                "ERROR SUMMARY: 10 errors",
            ],
            "wrong",
            "compute-sanitizer: Invalid __global__ read of size 4 bytes at run in abs.cu:3",
        ),
        (["Error: no API call"], "error", "compute-sanitizer gave no verdict: Error: no API call"),
    ],
)
def test_the_log_of_compute_sanitizer_decides(gauge, tmp_path, log, status, reason):
    """A script stands in for the tool, which needs a GPU."""
    (tmp_path / "log").write_text(
        "".join(f"========= {line}\n" for line in ["COMPUTE-SANITIZER", *log])
    )
    tool = tmp_path / "compute-sanitizer"
    tool.write_text(
        '#!/bin/sh\n[ "$2" = memcheck ] || exit 9\nto=$4\nshift 8\n"$@"\ncat log > "$to"\n'
    )
    tool.chmod(0o755)
    case = gauge(0, "--sanitize", "memcheck", PATH=f"{tmp_path}:{os.environ['PATH']}").only
    assert (case["status"], case["reason"]) == (status, reason)


@pytest.mark.skipif(not shutil.which("clang"), reason="clang is not on the PATH")
def test_with_clang(gauge):
    plain = "\n".join(line for line in SOURCE.splitlines() if "pragma omp" not in line)
    run = gauge(1, "--sanitize", "address", source=plain, CC="clang")
    assert "install its sanitizer libraries" in run.stderr or "heap-buffer" in run.only["reason"]
