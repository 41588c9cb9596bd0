import shutil
from pathlib import Path

import pytest


@pytest.fixture
def abs_cases(write_cases):
    """Writes cases.json; each case is the keys that it has beyond one input."""

    def write(*cases, **keys):
        tensor = {"dtype": "float32", "shape": [3, 67]}
        whole = [{"name": "small", "inputs": {"x": tensor}, **case} for case in cases or [{}]]
        return write_cases("ai.onnx.Abs", *whole, **keys).name

    return write


@pytest.fixture
def tunable(tmp_path):
    return Path(shutil.copy(Path(__file__).with_name("tunable.c"), tmp_path))
