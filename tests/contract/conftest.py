import pytest


@pytest.fixture(params=["numpy", "onnxruntime", "torch"])
def framework(request):
    """The flags that put each framework under test."""
    if request.param != "torch":
        return ["--engine", request.param]
    return ["--engine", "torch", "--python", request.getfixturevalue("torch_python")]
