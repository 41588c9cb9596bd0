"""opgauge.check on PyTorch's functions, library ops and modules, and on a Triton kernel."""

import json
import os
import subprocess
from pathlib import Path

import opgauge
import pytest

HERE = Path(__file__).resolve().parent
EXAMPLE = HERE.parents[1] / "examples" / "triton_softmax" / "softmax.py"


def run_script(python, script, folder, **variables):
    variables |= {"OPGAUGE_PYTHON": python, "PYTHONPATH": str(Path(opgauge.__file__).parents[1])}
    command = [python, "-B", script]
    settings = {"cwd": folder, "env": os.environ | variables, "text": True}
    return subprocess.run(command, capture_output=True, check=False, **settings)


@pytest.fixture(scope="module")
def checked(tmp_path_factory, torch_python):
    folder = tmp_path_factory.mktemp("checked")
    done = run_script(torch_python, HERE / "on_torch.py", folder)
    assert done.returncode == 0, done.stderr
    return json.loads((folder / "checked.json").read_text())


def test_each_kernel_gets_its_verdict(checked):
    faults = {
        "wrong-backward": "backward: output 'gradient of arg0'",
        "wrong-fake": "its fake gives torch.float32 [1]",
        "defined-wrong-fake": "its fake gives torch.float32 [1]",
        "leaky": "backward: output 'gradient of q'",
        "ignores-ones": "'weight', though it was prepared again, or ignores it",
        "overruns": "wrote 4 bytes past the tensor from its own empty_like",
        "poisoned": "from its own torch.empty unwritten",
    }
    for name, result in checked.items():
        assert result["status"] == ("wrong" if name in faults else "passed"), (
            name,
            result["reason"],
        )
        assert faults.get(name, "") in (result["reason"] or "")
    assert faults.keys() < checked.keys()
    assert checked["module"]["backward"]["status"] == "passed"
    assert checked["bool"]["called_ops"] == ["aten.scaled_dot_product_attention"]

    for part in (checked["timed"], checked["timed"]["backward"]):
        assert part["latency_ms"] > 0
        timed = [one["engine"] for one in part["baselines"] if one["latency_ms"]]
        assert timed == ["eager", "torch.compile"]


@pytest.mark.parametrize(
    ("mask", "printed"),
    [("inside", "passed"), ("columns <= width", "wrong wrote 4 bytes past the tensor")],
)
def test_a_triton_kernel_runs_under_the_interpreter(tmp_path, torch_python, mask, printed):
    script = tmp_path / "softmax.py"
    script.write_text(EXAMPLE.read_text().replace("0), mask=inside)", f"0), mask={mask})"))
    done = run_script(torch_python, script, tmp_path, TRITON_INTERPRET="1")
    assert done.stdout.startswith(printed), done.stdout + done.stderr
