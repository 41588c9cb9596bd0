"""Runs a problem node by node, for the frameworks that have one function per op."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import opgauge

Kernel = Callable[..., Any]


@dataclass(frozen=True)
class Operand:
    shape: tuple[int, ...]
    dtype: str
    values: list[int] | None = None  # of a shape-like input


@dataclass(frozen=True)
class Step:
    """What is known of one node before it runs."""

    op: str
    opset: int
    attributes: Mapping[str, Any]
    operands: Sequence[Operand | None]
    requested: Sequence[bool]
    is_final: bool  # if not, its result only feeds other nodes and may be a view

    def get(self, name: str, default: Any = None) -> Any:
        return self.attributes.get(name, default)

    def has(self, slot: int) -> bool:
        return slot < len(self.operands) and self.operands[slot] is not None

    def wants(self, slot: int) -> bool:
        return slot < len(self.requested) and self.requested[slot]

    def __getitem__(self, slot: int) -> Operand:
        operand = self.operands[slot]
        assert operand is not None
        return operand

    def integers(self, slot: int, default: Sequence[int] = ()) -> list[int]:
        if not self.has(slot):
            return list(default)
        values = self[slot].values
        if values is None:
            raise opgauge.Decline(f"input {slot} of {self.op} is not known ahead")
        return values


@dataclass(frozen=True)
class Framework:
    name: str
    builders: Mapping[str, Callable[[Step], Kernel]]  # by the op's name without "ai.onnx."
    # Runs a kernel on stand-ins for the step's inputs, and describes its results.
    rehearse: Callable[[Kernel, Step], Sequence[Operand | None]]
    # Whether the last node needs a rehearsal too, to learn if its dtypes are supported.
    rehearses_last: bool


def as_tuple(results: Any) -> tuple[Any, ...]:
    return results if isinstance(results, tuple) else (results,)


def _describe(descriptor: opgauge.Descriptor) -> Operand:
    values = None if descriptor.data is None else descriptor.data.reshape(-1).tolist()
    return Operand(tuple(descriptor.shape), descriptor.dtype, values)


def prepare_nodes(framework: Framework, problem: opgauge.Problem) -> Kernel:
    known = {number: _describe(d) for number, d in enumerate(problem.inputs) if d is not None}
    finals = range(len(problem.inputs), len(problem.inputs) + len(problem.outputs))
    kernels = []
    for node in problem.nodes:
        build = framework.builders.get(node.op.removeprefix("ai.onnx."))
        if build is None:
            raise opgauge.Decline(f"{node.op} is not mapped to {framework.name}")
        step = Step(
            node.op,
            node.opset,
            node.attributes,
            [known.get(number) for number in node.inputs],
            [number >= 0 for number in node.outputs],
            any(number in finals for number in node.outputs),
        )
        kernels.append(build(step))
        if framework.rehearses_last or node is not problem.nodes[-1]:
            results = zip(node.outputs, framework.rehearse(kernels[-1], step))
            known.update((n, result) for n, result in results if result and n >= 0)
    return kernels[0] if len(kernels) == 1 else _chain(problem.nodes, kernels, finals)


def _chain(nodes: Sequence[opgauge.Node], kernels: Sequence[Kernel], finals: range) -> Kernel:
    steps = [(kernel, node.inputs, node.outputs) for kernel, node in zip(kernels, nodes)]

    def run(steps: Sequence[Any], inputs: Sequence[Any]) -> dict[int, Any]:
        values = dict(enumerate(inputs))
        for kernel, sources, targets in steps:
            results = as_tuple(kernel(*map(values.get, sources)))
            values.update(pair for pair in zip(targets, results) if pair[0] >= 0)
        return values

    *leading, (last, sources, targets) = steps
    if list(targets) == list(finals) and "out" in inspect.signature(last).parameters:
        return lambda *inputs, out=None: last(*map(run(leading, inputs).get, sources), out=out)
    return lambda *inputs: tuple(map(run(steps, inputs).get, finals))
