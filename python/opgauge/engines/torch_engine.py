"""PyTorch as an engine, in eager mode."""

from __future__ import annotations

import torch

import opgauge
from opgauge._aten_replay import is_aten, prepare_replay
from opgauge.engines._aliases import updating_aliases
from opgauge.engines._nodes import Framework, Kernel, prepare_nodes
from opgauge.engines._torch_ops import BUILDERS
from opgauge.engines._torch_ops.common import dtype_of, tensor_of

engine = opgauge.Engine("torch", version=str(torch.__version__), framework=True)

torch.set_grad_enabled(False)


_PYTORCH = Framework(
    "PyTorch",
    BUILDERS,
    tensor=tensor_of,
    filled=lambda shape, dtype, value: torch.full(shape, value, dtype=dtype_of(dtype)),
    rehearses_last=True,
)


def _prepare(problem: opgauge.Problem) -> Kernel:
    for descriptor in filter(None, problem.inputs):
        dtype_of(descriptor.dtype)
    if is_aten(problem):
        return prepare_replay(problem)
    try:
        return updating_aliases(prepare_nodes(_PYTORCH, problem), problem)
    except torch.cuda.OutOfMemoryError:
        raise
    except (RuntimeError, ValueError, IndexError) as refusal:
        raise opgauge.Decline(str(refusal).splitlines()[0]) from refusal


@engine.prepare("*", tensors="torch")
def prepare(*_: object, problem: opgauge.Problem, threads: int) -> Kernel:
    torch.set_num_threads(threads)
    return _prepare(problem)


def allow_on_cuda(precision: str | None) -> None:
    """By default cuDNN uses TF32, and cuBLAS may add partial sums in 16 bits."""
    matmul = torch.backends.cuda.matmul
    torch.backends.cudnn.allow_tf32 = matmul.allow_tf32 = precision not in (None, "float32")
    matmul.allow_fp16_reduced_precision_reduction = precision in ("float16", "bfloat16")
    matmul.allow_bf16_reduced_precision_reduction = precision == "bfloat16"


def prepare_on_cuda(*_: object, problem: opgauge.Problem) -> Kernel:
    allow_on_cuda(problem.precision)
    with torch.device("cuda"):  # for the constants and the rehearsal
        return _prepare(problem)


# A baseline takes the device of the engine under test; otherwise the first variant runs.
if torch.cuda.is_available() and torch.version.cuda:
    engine.prepare("*", device="cuda", tensors="torch")(prepare_on_cuda)
