"""Has a framework's kernel deliver the outputs that a case wants in place."""

from __future__ import annotations

from typing import Any

import opgauge
from opgauge.engines._nodes import VIEWING, Kernel, as_tuple, takes_out

# Each element of these comes from the inputs' elements at its own place.
_ELEMENTWISE = ("Abs", "Add", "Clip", "Div", "Mul", "Neg", "Relu", "Sigmoid", "Sub", "Tanh")
# Each framework skips their copy of the first input where that is the output's memory already.
_UPDATING = ("ScatterElements", "ScatterND", "TensorScatter")


def can_write_in_place(problem: opgauge.Problem, *, may_fuse: bool = False) -> bool:
    """Whether the last op may be given an aliased input's own memory as its output."""
    *earlier, last = problem.nodes
    op, first_output = last.op.removeprefix("ai.onnx."), len(problem.inputs)
    # A node that is fused with the last one, or that only makes a view, reads while that writes.
    read_late = {n for node in earlier if may_fuse or node.op in VIEWING for n in node.inputs}
    return all(
        first_output + slot in last.outputs
        and output.alias not in read_late
        and (op in _ELEMENTWISE or (op in _UPDATING and last.inputs[0] == output.alias))
        and (len(problem.outputs) == 1 or len(problem.nodes) == 1)
        for slot, output in enumerate(problem.outputs)
        if output is not None and output.alias is not None
    )


def updating_aliases(kernel: Kernel, problem: opgauge.Problem) -> Kernel:
    is_direct = takes_out(kernel) and can_write_in_place(problem)
    return kernel if is_direct else _copying_to_aliases(kernel, problem)


def _copying_to_aliases(kernel: Kernel, problem: opgauge.Problem) -> Kernel:
    """The kernel is not given `out`, and its results are copied to where they belong."""
    aliases = [
        (slot, output.alias)
        for slot, output in enumerate(problem.outputs)
        if output is not None and output.alias is not None
    ]
    if not aliases:
        return kernel

    def run(*inputs: Any) -> tuple[Any, ...]:
        results = as_tuple(kernel(*inputs))
        for slot, source in aliases:
            inputs[source][...] = results[slot]
        return results

    return run
