"""The AArch64 probe, cross-compiled and run on emulated CPUs."""

import shutil
import subprocess
from pathlib import Path

import pytest

SOURCES = Path(__file__).resolve().parents[2] / "src"
TOOLS = {"aarch64-linux-gnu-g++": "g++-aarch64-linux-gnu", "qemu-aarch64": "qemu-user"}
MAIN = r"""
#include <cstdio>
#include "machine/probe.hpp"

int main(int count, char** words) {
  for (const auto answer : opgauge::probe_cpu_features({words + 1, words + count})) {
    std::puts(!answer ? "unknown" : *answer ? "yes" : "no");
  }
}
"""
ARMV8 = {"neon", "crc", "aes", "sha2"}
ARMV8_2 = ARMV8 | {"lse", "rdm", "fullfp16"}
EVERYTHING = ARMV8_2 | {
    *("rcpc", "sha3", "sm4", "fp16fml", "dotprod", "jsconv", "complxnum", "i8mm", "bf16", "sme"),
    *("sve", "svei8mm", "svebf16", "f32mm", "sve2", "sve2-aes", "sve2-bitperm"),
}


@pytest.fixture(scope="module")
def probe(tmp_path_factory):
    for tool, package in TOOLS.items():
        if not shutil.which(tool):
            pytest.skip(f"needs {tool}: apt-get install {package}")
    folder = tmp_path_factory.mktemp("arm")
    (folder / "main.cpp").write_text(MAIN)
    flags = ["-std=c++20", "-O1", "-Wall", "-Wextra", "-Werror", "-static", f"-I{SOURCES}"]
    sources = ["main.cpp", SOURCES / "machine" / "probe.cpp"]
    subprocess.run(["aarch64-linux-gnu-g++", *flags, *sources], cwd=folder, check=True)
    return folder / "a.out"


@pytest.mark.parametrize(
    ("cpu", "expected"),
    [
        ("cortex-a53", ARMV8),
        ("neoverse-n1", ARMV8_2 | {"dotprod", "rcpc"}),
        ("a64fx", ARMV8_2 | {"sve", "complxnum"}),
        ("max", EVERYTHING),
    ],
)
def test_the_probe_finds_what_the_cpu_has_and_no_more(probe, cpu, expected):
    names = sorted(EVERYTHING)
    answers = subprocess.check_output(["qemu-aarch64", "-cpu", cpu, probe, *names], text=True)
    assert answers.split() == ["yes" if name in expected else "no" for name in names]
