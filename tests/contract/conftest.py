import subprocess
import textwrap

import opgauge as package
import pytest


@pytest.fixture(params=["numpy", "onnxruntime", "torch"])
def framework(request):
    """The flags that put each framework under test."""
    if request.param != "torch":
        return ["--engine", request.param]
    return ["--engine", "torch", "--python", request.getfixturevalue("torch_python")]


@pytest.fixture
def run_with_torch(torch_python, tmp_path):
    """Runs source that has `opgauge` defined in the interpreter that has PyTorch."""
    # This package alone, and none of its neighbours, which are for another interpreter.
    heading = (
        "import importlib.util as u, sys\n"
        f"spec = u.spec_from_file_location('opgauge', {package.__file__!r})\n"
        "opgauge = sys.modules['opgauge'] = u.module_from_spec(spec)\n"
        "spec.loader.exec_module(opgauge)\n"
    )

    def run(source):
        command = [torch_python, "-c", heading + textwrap.dedent(source)]
        return subprocess.check_output(command, cwd=tmp_path, text=True)

    return run
