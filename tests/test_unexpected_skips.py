import os
import subprocess
import sys
from pathlib import Path


def test_only_the_named_skips_pass(tmp_path):
    skip = "import pytest\n" + "".join(f"def test_{n}(): pytest.skip('no')\n" for n in "ab")
    (tmp_path / "test_some.py").write_text(skip)
    (tmp_path / "skips.txt").write_text("# why\ntest_some.py::test_a: no\n")
    environment = {"OPGAUGE_EXPECTED_SKIPS": "skips.txt", "PYTHONPATH": str(Path(__file__).parent)}
    command = [sys.executable, "-m", "pytest", "-p", "unexpected_skips"]
    run = subprocess.run(
        command, cwd=tmp_path, env=os.environ | environment, capture_output=True, text=True
    )
    assert (run.returncode, "1 failed, 1 skipped" in run.stdout) == (1, True), run.stdout
    assert "FAILED test_some.py::test_b" in run.stdout
