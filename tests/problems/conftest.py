import json
import os
import subprocess
from pathlib import Path

import pytest


@pytest.fixture(scope="module")
def run_all(prefix, torch_python, tmp_path_factory):
    """Writes files, and runs requests for `opgauge check` in their folder."""

    def run(files, requests):
        folder = tmp_path_factory.mktemp("problems")
        for name, content in (files | {"requests.json": json.dumps(requests)}).items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        package = str(prefix / "lib/opgauge/python")
        script = Path(__file__).with_name("in_one_process.py")
        variables = os.environ | {"PYTHONPATH": package, "CUDA_VISIBLE_DEVICES": ""}
        command = [torch_python, "-B", script, "requests.json"]
        subprocess.run(command, cwd=folder, env=variables, check=True)
        return json.loads((folder / "runs.json").read_text())

    return run
