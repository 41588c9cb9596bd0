"""opgauge check on problems in KernelBench's format."""

import pytest

# At its full size, the input alone would take 4 TiB.
PROBLEM = """
import torch
from torch import nn

batch = 1 << 20
width = height = 1048576
groups = 4

class Model(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.linear = nn.Linear(width, height)
        self.norm = nn.GroupNorm(groups, height)
        self.dropout = nn.Dropout(0.5)
        self.state = torch.randn(height)

    def forward(self, x):
        y = self.dropout(self.norm(self.linear(x)))
        self.state = self.state / 2 + y[0]
        return y + self.state

def get_inputs():
    return [torch.rand(batch, width)]

def get_init_inputs():
    return [width]
"""
COPY = PROBLEM.replace("Model", "ModelNew")
SOLUTIONS = {
    "saved_on_windows": "\ufeff" + COPY.replace("\n", "\r\n"),
    "transposed": COPY.replace("self.linear(x)", "x @ self.packed + self.linear.bias").replace(
        "        self.norm =",
        "        self.packed = self.linear.weight.T.clone()\n        self.norm =",
    ),
    "no_gain": COPY.replace(
        "self.norm(self.linear(x))",
        "nn.functional.group_norm(self.linear(x), groups, None, self.norm.bias)",
    ),
    "crashes": COPY.replace(
        "        y =", "        __import__('ctypes').string_at(8)\n        y ="
    ),
    "crashes_loading": "import os\nos.abort()",
    "unparsable": "class ModelNew(:",
    "exits": "\nraise SystemExit(0)",
    "wants_gpu": "import torch\ntorch.zeros(1).cuda()",
}
FILES = {f"{name}.py": source for name, source in SOLUTIONS.items()} | {
    "problem.py": PROBLEM,
    "no_dropout.py": PROBLEM.replace("Dropout(0.5)", "Dropout(0.0)"),
    "random.py": PROBLEM.replace("return y +", "return y + 1e-3 * torch.rand(1) +"),
    "empty.py": "batch = 1",
}
FILES["no_gain.py"] = FILES["no_gain.py"].replace("Dropout(0.5)", "Dropout(0.0)")


@pytest.fixture(scope="module")
def runs(run_all):
    usual = {"problem": "problem.py", "sizes": ["batch=5"], "max_elements": 1024}
    requests = {name: usual | {"solution": f"{name}.py"} for name in SOLUTIONS}
    requests["no_gain"]["problem"] = "no_dropout.py"
    copy = requests["saved_on_windows"]
    requests["random"] = copy | {"problem": "random.py"}
    requests["empty"] = copy | {"problem": "empty.py"}
    requests["unknown_size"] = copy | {"sizes": ["bach=5"]}
    requests["bad_size"] = copy | {"sizes": ["batch=-1"]}
    return run_all(FILES, requests)


@pytest.mark.parametrize(
    ("name", "ours", "reason", "own"),
    [
        ("saved_on_windows", "passed", "", "failed"),
        ("transposed", "passed", "", "failed"),
        ("no_gain", "wrong", "'norm.weight'", "passed"),
        ("crashes", "crashed", "", "failed"),
        ("crashes_loading", "crashed", "Aborted in loading", "skipped"),
        ("unparsable", "error", "SyntaxError", "failed"),
        ("exits", "error", "line 2: SystemExit", "failed"),
        ("wants_gpu", "declined", "needs a GPU", "skipped"),
        ("random", "declined", "other results in each call", "skipped"),
    ],
)
def test_both_verdicts(runs, name, ours, reason, own):
    (case,) = runs[name]["cases"]
    assert (case["status"], case["own_verdict"]["status"]) == (ours, own), runs[name]["text"]
    assert reason in (case["reason"] or "")
    assert runs[name]["code"] == (ours != "passed")


def test_sizes_shrink_and_what_was_changed_is_said(runs):
    (case,) = runs["saved_on_windows"]["cases"]
    assert case["resized"] == {"batch": [2**20, 5], "width": [2**20, 32], "height": [2**20, 32]}
    assert [one["shape"] for one in case["inputs"]][:2] == [[5, 32], [32, 32]]
    assert "dropout is off in both models" in case["warnings"]
    assert "leaves dropout on" in case["own_verdict"]["reason"]
    assert "weights are not probed" in runs["transposed"]["text"]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("empty", "empty.py: a KernelBench problem must define Model"),
        ("unknown_size", "--size bach: problem.py sets only batch, width, height, groups"),
        ("bad_size", "--size batch=-1: expected NAME=N"),
    ],
)
def test_bad_input(runs, name, message):
    assert (runs[name]["code"], runs[name]["cases"]) == (1, None)
    assert message in runs[name]["text"]


def test_the_command_writes_a_file_that_report_reads(opgauge, torch_python):
    (opgauge.folder / "problem.py").write_text(PROBLEM)
    (opgauge.folder / "solution.py").write_text("print('loading')")
    sizes = [f"--size={name}=8" for name in ("batch", "width", "height")]
    flags = ["--python", torch_python, "--json", "results.json", *sizes]
    run = opgauge("check", "problem.py", "solution.py", *flags)
    assert run.code == 1
    assert run.stdout.startswith("KernelBench.problem\n"), run.stderr
    assert "defines no ModelNew" in opgauge("report", "results.json").stdout
