"""Fixtures for the plugins that CMake builds from ./plugins."""

import pytest


@pytest.fixture
def abs_case(write_cases):
    def write(*names, shape=(1000,), **keys):
        x = {"dtype": "float32", "shape": list(shape)}
        cases = ({"name": name, "inputs": {"x": x}, **keys} for name in names or ["plain"])
        return write_cases("ai.onnx.Abs", *cases)

    return write


@pytest.fixture
def gpu(opencl, built):
    """The environment in which PoCL passes for a GPU, with the given faults and delays."""
    layer = str(built("pretend_gpu.so"))
    return lambda **settings: {
        "OPENCL_LAYERS": layer,
        **{f"GPU_{name.upper()}": str(value) for name, value in settings.items()},
    }


@pytest.fixture
def no_devices(opgauge):
    environment = {"OCL_ICD_VENDORS": "/nonexistent", "CUDA_VISIBLE_DEVICES": ""}
    opgauge.environment.update(environment)
