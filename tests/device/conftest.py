"""Fixtures for the plugins that CMake builds from ./plugins."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(scope="session")
def built(binary):
    """Finds a file under OPGAUGE_BUILD_DIR, the binary's own build tree, or build/release."""
    trees = [os.environ.get("OPGAUGE_BUILD_DIR"), binary.parents[1], ROOT / "build" / "release"]
    found = [Path(tree) for tree in trees if tree and Path(tree, "tests/device/abacus.so").exists()]
    assert found, "the test plugins are not built; build them, or set OPGAUGE_BUILD_DIR"

    def find(name):
        path = found[0].absolute() / "tests" / "device" / name
        if not path.exists():
            pytest.skip(f"{path} was not built: its device's headers are missing")
        return path

    return find


@pytest.fixture
def abs_case(write_cases):
    def write(*names, shape=(1000,), **keys):
        x = {"dtype": "float32", "shape": list(shape)}
        cases = ({"name": name, "inputs": {"x": x}, **keys} for name in names or ["plain"])
        return write_cases("ai.onnx.Abs", *cases)

    return write


@pytest.fixture
def opencl(opgauge, write_cases):
    """Skips unless an OpenCL device runs on the CPU, as PoCL's does, and there is no other."""
    # The case's op is declined, so nothing is compiled or run.
    cases = write_cases(
        "my.Op",
        {"name": "a", "inputs": {"x": {"dtype": "bool", "shape": []}}, "outputs": {"y": {}}},
    )
    run = opgauge("test", cases, "--engine", "reference-gpu")
    device = run.results["machine"]["device"]
    if device["kind"] != "opencl" or device["architecture"] != os.uname().machine:
        pytest.skip("needs PoCL (pocl-opencl-icd) as the only device")


@pytest.fixture
def gpu(opencl, built):
    """The environment in which PoCL passes for a GPU, with the given faults and delays."""
    layer = str(built("pretend_gpu.so"))
    return lambda **settings: {
        "OPENCL_LAYERS": layer,
        **{f"GPU_{name.upper()}": str(value) for name, value in settings.items()},
    }


@pytest.fixture
def mock_cuda(built):
    folders = [str(built("mock_cuda")), os.environ.get("LD_LIBRARY_PATH")]
    return {"LD_LIBRARY_PATH": ":".join(filter(None, folders))}


@pytest.fixture
def no_devices(opgauge):
    environment = {"OCL_ICD_VENDORS": "/nonexistent", "CUDA_VISIBLE_DEVICES": ""}
    opgauge.environment.update(environment)
