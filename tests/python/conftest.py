import os
import subprocess
from pathlib import Path

import opgauge as package
import pytest


@pytest.fixture(scope="session")
def run_under_torch(tmp_path_factory, torch_python):
    """Runs a script of this folder under PyTorch's interpreter, and gives its new folder."""

    def run(name):
        folder = tmp_path_factory.mktemp("captured")
        # This package alone, and none of its neighbours, which are for another interpreter.
        load = (
            "import importlib.util as u, runpy, sys;"
            f"spec = u.spec_from_file_location('opgauge', {package.__file__!r});"
            "sys.modules['opgauge'] = u.module_from_spec(spec);"
            "spec.loader.exec_module(sys.modules['opgauge']);"
            f"runpy.run_path({str(Path(__file__).with_name(name))!r})"
        )
        environment = {**os.environ, "OPGAUGE_PYTHON": torch_python}
        subprocess.run([torch_python, "-c", load], cwd=folder, env=environment, check=True)
        return folder

    return run
