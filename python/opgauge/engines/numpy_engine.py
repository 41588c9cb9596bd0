"""NumPy as an engine."""

from __future__ import annotations

import numpy as np

import opgauge
from opgauge.engines._nodes import Framework, Kernel, Operand, Step, as_tuple, prepare_nodes
from opgauge.engines._numpy_ops import BUILDERS

engine = opgauge.Engine("numpy", version=np.__version__, framework=True)

# Infinities and NaN are ordinary test values here.
np.seterr(all="ignore")


def _rehearse(kernel: Kernel, step: Step) -> list[Operand | None]:
    inputs = [operand and np.zeros(operand.shape, operand.dtype) for operand in step.operands]
    return [
        None if result is None else Operand(result.shape, result.dtype.name)
        for result in as_tuple(kernel(*inputs))
    ]


@engine.prepare("*")
def prepare(*_: object, problem: opgauge.Problem) -> Kernel:
    if any(descriptor and descriptor.dtype == "bfloat16" for descriptor in problem.inputs):
        raise opgauge.Decline("NumPy has no bfloat16")
    return prepare_nodes(Framework("NumPy", BUILDERS, _rehearse, rehearses_last=False), problem)
