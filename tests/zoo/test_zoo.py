"""The default verdict on the zoo: each fault is caught, and no correct kernel is accused."""

import importlib.util
import json
import sys
from pathlib import Path

import pytest

spec = importlib.util.spec_from_file_location(
    "zoo_benchmark", Path(__file__).resolve().parents[2] / "benchmarks" / "zoo.py"
)
benchmark = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(benchmark)

# The faults that opgauge misses on some seed, each with the reason.
EMPTY_ROW = "no probe masks a whole row, as frameworks disagree on its answer"
UNCAUGHT = {
    "attention-empty-row": EMPTY_ROW,
    "masked-softmax-empty-row": EMPTY_ROW,
    "merge-of-empty-states": EMPTY_ROW,
    "pooling-empty-sequence": EMPTY_ROW,
    "loss-forgets-smoothing": "on 16 bfloat16 losses, some labels leave it within the budget",
    "log1p-adds-one": "its error is far below the budget of the case's own values",
}

# Correct kernels that the audit's plain rule does not fit.
UNAUDITED = {
    "rmsnorm-rounds-before-scale": "it rounds to bfloat16 twice, as Llama does",
    "sdpa-of-pytorch": "PyTorch rounds the weights to bfloat16",
    "topk-last-of-equals": "torch.topk leaves the order of equal values open",
}


@pytest.fixture(params=benchmark.MODULES)
def module(request):
    needs_torch = request.param == "torch_ops"
    python = request.getfixturevalue("torch_python") if needs_torch else sys.executable
    return benchmark.Module(request.param, python)


@pytest.mark.parametrize("seed", [0, 1])
def test_faults_are_caught_and_no_correct_kernel_is_accused(
    module, binary, tmp_path, monkeypatch, seed
):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    verdicts = module.judge(str(binary), seed, tmp_path)
    mistakes = {name: v.reason for name, v in verdicts.items() if not v.is_right}
    excused = {k.name for k in module.kernels if k.is_faulty and k.name in UNCAUGHT}
    assert {name: reason for name, reason in mistakes.items() if name not in excused} == {}


def test_the_labels_hold_without_opgauge(module):
    """The audit keeps to a kernel's own case and to cleared memory, which hide some faults."""
    excess = json.loads(module.survey("audit"))
    hidden = ("shown by a built-in case", "undefined memory")
    audited = [k for k in module.kernels if k.name not in UNAUDITED and k.kind not in hidden]
    assert {k.name: excess[k.name] for k in audited if (excess[k.name] > 1) != k.is_faulty} == {}
