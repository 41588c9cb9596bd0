"""NumPy as an engine."""

from __future__ import annotations

import numpy as np

import opgauge
from opgauge import _dtypes
from opgauge.engines._aliases import updating_aliases
from opgauge.engines._nodes import MOVING, Framework, Kernel, Operand, Step, as_tuple, prepare_nodes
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


_NUMPY = Framework("NumPy", BUILDERS, _rehearse, rehearses_last=False)


@engine.prepare("*")
def prepare(*_: object, problem: opgauge.Problem) -> Kernel:
    only_moves = all(node.op in MOVING for node in problem.nodes)
    for descriptor in filter(None, problem.inputs):
        # ml_dtypes has arithmetic too, but that is not NumPy's.
        if not only_moves and not _dtypes.table()[descriptor.dtype].is_in_numpy:
            raise opgauge.Decline(f"NumPy has no {descriptor.dtype}")
    return updating_aliases(prepare_nodes(_NUMPY, problem), problem)
