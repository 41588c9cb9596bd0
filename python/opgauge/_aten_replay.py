"""Runs a case of an aten op, or of a module that was captured as a program of them."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any

import torch

from opgauge._aten import Tensor
from opgauge._aten_calls import BoundCall, base_name
from opgauge.engine import Decline, Problem

MODULE_PREFIX = "aten.module."


class _Program:
    """Values are numbered. The steps read and write them, starting from the case's inputs."""

    def __init__(self, text: Any, input_count: int, widens: bool) -> None:
        try:
            program = json.loads(text)
            self._steps = [
                (BoundCall(op, list(reads), attributes, widens=widens), [*reads.values()], writes)
                for op, attributes, reads, writes in program["steps"]
            ]
            self._inputs, self._outputs = program["inputs"], program["outputs"]
            self.written: list[int] = [self._inputs.index(n) for n in program["updates"]]
        except (TypeError, ValueError, KeyError) as fault:
            raise Decline(f"its 'program' is not as capture writes it: {fault!r}") from fault
        if input_count != len(self._inputs):
            raise Decline(f"its 'program' has {len(self._inputs)} inputs, and it has {input_count}")
        # Memory is freed after its last use, as it is in the module.
        needed = set(self._outputs)
        self._unneeded: list[set[int]] = []
        is_written_later = False
        for call, reads, _ in reversed(self._steps):
            self._unneeded.insert(0, set(reads) - needed)
            needed |= set(reads)
            is_written_later |= bool(call.written)
            # Under other strides a view may need a copy, which only a later write could tell.
            if base_name(call.kernel) in ("view", "_unsafe_view") and not is_written_later:
                is_of_shape = call.kernel._overloadname == "default"
                call.kernel = torch.ops.aten.reshape.default if is_of_shape else call.kernel

    def __call__(self, *inputs: Tensor) -> list[Tensor]:
        values = dict(zip(self._inputs, inputs))
        for (call, reads, writes), unneeded in zip(self._steps, self._unneeded):
            values.update(zip(writes, call(*[values[number] for number in reads])))
            for number in unneeded:
                del values[number]
        return [values[number] for number in self._outputs]


def is_aten(problem: Problem) -> bool:
    return all(node.op.startswith("aten.") for node in problem.nodes)


def bound_call(problem: Problem, *, widens: bool = False) -> BoundCall | _Program:
    if len(problem.nodes) != 1:
        raise Decline("aten ops are replayed one to a case")
    node = problem.nodes[0]
    if node.op.startswith(MODULE_PREFIX):
        return _Program(node.attributes.get("program"), len(problem.inputs), widens)
    names = [descriptor.name if descriptor else None for descriptor in problem.inputs]
    return BoundCall(node.op, names, node.attributes, widens=widens)


def prepare_replay(problem: Problem, *, widens: bool = False) -> Callable[..., tuple[Any, ...]]:
    """The kernel. It changes those inputs, and only those, that the problem's outputs alias."""
    call = bound_call(problem, widens=widens)
    aliases = [
        (n, one.alias) for n, one in enumerate(problem.outputs) if one and one.alias is not None
    ]
    kept = set(call.written) - {source for _, source in aliases}
    # A case that lists no outputs gets all, so that the harness can ask for the list.
    is_unlisted = [output and output.name for output in problem.outputs] == ["output"]
    count = None if is_unlisted else len(problem.outputs)

    def kernel(*inputs: Tensor) -> tuple[Any, ...]:
        if kept:
            inputs = tuple(one.clone() if n in kept else one for n, one in enumerate(inputs))
        try:
            results = call(*inputs)
        except NotImplementedError as refusal:
            raise Decline(str(refusal).partition("\n")[0][:300]) from refusal
        for slot, source in aliases:
            if results[slot] is not inputs[source]:
                results[slot] = inputs[source].copy_(results[slot])
        return tuple(results[:count])

    return kernel
