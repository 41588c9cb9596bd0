"""The installed CMake package, as outside projects use it."""

import shutil
import subprocess
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).resolve().parents[2] / "examples" / "batchnorm_plugin"
INSTALLED_TESTS = "libexec/opgauge-tests/batchnorm_example"


def run(*command, succeeds=True):
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert (done.returncode == 0) == succeeds, done.stdout
    return done.stdout


def ctest(folder, *arguments, succeeds=True):
    return run(
        "ctest", "--test-dir", folder, "--no-tests=error", "-V", *arguments, succeeds=succeeds
    )


def build(source, folder, prefix, *definitions):
    run(
        "cmake",
        "-S",
        source,
        "-B",
        folder,
        "-GNinja",
        f"-DCMAKE_PREFIX_PATH={prefix}",
        *definitions,
    )
    run("cmake", "--build", folder)
    return folder


def test_the_example_passes_from_its_build_tree_and_its_install_tree(prefix, tmp_path):
    source = shutil.copytree(EXAMPLE, tmp_path / "my source")
    tree = build(source, tmp_path / "my build", prefix)
    from_build_tree = ctest(tree)
    run("cmake", "--install", tree, "--prefix", tmp_path / "stage")
    shutil.rmtree(source)
    shutil.rmtree(tree)
    moved = (tmp_path / "stage").rename(tmp_path / "moved stage") / INSTALLED_TESTS

    for output in (from_build_tree, ctest(moved)):
        assert "0 tests failed out of 5" in output
        assert "reference=golden measured=1" in output
    quick, full = ctest(moved, "-L", "quick"), ctest(moved, "-L", "full")
    assert "3 passed" in quick
    assert "5 passed" in full


def test_the_smoke_fails_when_its_filter_matches_nothing(prefix, tmp_path):
    tree = build(EXAMPLE, tmp_path / "build", prefix, "-DSMOKE_FILTER=*nothing*")
    run("cmake", "--install", tree, "--prefix", tmp_path / "stage")
    for folder in (tree, tmp_path / "stage" / INSTALLED_TESTS):
        assert "measured=0" in ctest(folder, "-L", "reference_benchmark", succeeds=False)


@pytest.mark.parametrize(
    ("script", "succeeds"),
    [("echo measured=1", True), ("echo measured=0", False), ("echo measured=1; exit 1", False)],
)
def test_a_check_needs_both_its_exit_code_and_its_output(prefix, tmp_path, script, succeeds):
    (tmp_path / "script").write_text(script)
    check = prefix / "lib/cmake/opgauge/check_run.cmake"
    settings = ["-DEXIT=0", "-DPRINTS=measured=[1-9]"]
    run("cmake", *settings, "-P", check, "--", "sh", tmp_path / "script", succeeds=succeeds)


def test_the_installation_checks_its_own_refusal(prefix, tmp_path):
    # A copy, because CTest writes its log where it runs.
    assert "cannot be combined" in ctest(
        shutil.copytree(prefix / "share/opgauge/tests", tmp_path / "t")
    )


def test_a_program_links_the_kernels(prefix, tmp_path):
    tree = build(Path(__file__).parent / "consumer", tmp_path, prefix)
    assert run(tree / "consumer") == "2 5 8\n"
