"""PyTorch as an engine, in eager mode."""

from __future__ import annotations

from typing import Any

import torch

import opgauge
from opgauge import _dtypes
from opgauge._aten_replay import is_aten, prepare_replay
from opgauge.engines._aliases import updating_aliases
from opgauge.engines._nodes import Framework, Kernel, Operand, Step, as_tuple, prepare_nodes
from opgauge.engines._torch_ops import BUILDERS

engine = opgauge.Engine("torch", version=str(torch.__version__), framework=True)

torch.set_grad_enabled(False)


def _rehearse(kernel: Kernel, step: Step) -> list[Operand | None]:
    def stand_in(operand: Operand) -> Any:
        # Unique's support depends on the dtype alone, and equal rows are its slowest input.
        shape = [min(n, 2) for n in operand.shape] if step.op == "ai.onnx.Unique" else operand.shape
        return torch.zeros(shape, dtype=getattr(torch, operand.dtype))

    results = as_tuple(kernel(*(operand and stand_in(operand) for operand in step.operands)))
    return [
        None if result is None else Operand(tuple(result.shape), str(result.dtype).split(".")[1])
        for result in results
    ]


_PYTORCH = Framework("PyTorch", BUILDERS, _rehearse, rehearses_last=True)


def _prepare(problem: opgauge.Problem) -> Kernel:
    for descriptor in filter(None, problem.inputs):
        if _dtypes.is_sub_byte(descriptor.dtype):
            raise opgauge.Decline(f"PyTorch has no kernels for single {descriptor.dtype} elements")
    if is_aten(problem):
        return prepare_replay(problem)
    try:
        return updating_aliases(prepare_nodes(_PYTORCH, problem), problem)
    except (RuntimeError, ValueError, IndexError) as refusal:
        raise opgauge.Decline(str(refusal).splitlines()[0]) from refusal


@engine.prepare("*", tensors="torch")
def prepare(*_: object, problem: opgauge.Problem, threads: int) -> Kernel:
    torch.set_num_threads(threads)
    return _prepare(problem)


def prepare_on_cuda(*_: object, problem: opgauge.Problem) -> Kernel:
    # TF32, which cuDNN uses by default, is not float32 to the error budget.
    allows_tf32 = problem.precision not in (None, "float32")
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = allows_tf32
    with torch.device("cuda"):  # for the constants and the rehearsal
        return _prepare(problem)


# A baseline takes the device of the engine under test; otherwise the first variant runs.
if torch.cuda.is_available() and torch.version.cuda:
    engine.prepare("*", device="cuda", tensors="torch")(prepare_on_cuda)
