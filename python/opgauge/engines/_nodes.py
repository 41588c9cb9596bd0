"""Runs a problem node by node, for the frameworks that have one function per op."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import opgauge

Kernel = Callable[..., Any]

# These do no arithmetic, and give a view where their result only feeds other nodes.
MOVING = ("ai.onnx.Expand", "ai.onnx.Slice", "ai.onnx.Transpose")


@dataclass(frozen=True)
class Operand:
    shape: tuple[int, ...]
    dtype: str
    values: list[int] | None = None  # of a shape-like input
    weights: Any = None  # of a constant one, as the framework's own tensor
    strides: tuple[int, ...] = ()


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

    def weights(self, slot: int) -> Any:
        """None unless the operand is constant."""
        return self[slot].weights if self.has(slot) else None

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
    operand = Operand(tuple(descriptor.shape), descriptor.dtype, strides=descriptor.strides)
    if descriptor.constant:
        return replace(operand, weights=descriptor.data)
    if descriptor.data is not None:
        return replace(operand, values=descriptor.data.reshape(-1).tolist())
    return operand


def _as_weights(tensor: Any) -> Operand:
    return Operand(tuple(tensor.shape), str(tensor.dtype).removeprefix("torch."), weights=tensor)


def _fold_batch_normalizations(
    nodes: Sequence[opgauge.Node], known: dict[int, Operand], finals: range
) -> list[opgauge.Node]:
    """Behind a Conv, and with all weights constant, one becomes part of that Conv's."""
    kept: list[opgauge.Node] = []
    for node in nodes:
        conv = kept[-1] if kept else node
        numbers = [*conv.inputs[1:], *node.inputs[1:]]
        operands = [known.get(number) for number in numbers if number >= 0]
        is_foldable = (
            (conv.op, node.op) == ("ai.onnx.Conv", "ai.onnx.BatchNormalization")
            and conv.outputs[0] == node.inputs[0]
            and conv.outputs[0] not in finals
            and sum(other.inputs.count(conv.outputs[0]) for other in nodes) == 1
            and not node.attributes.get("training_mode")
            # In 16 bits the folded weights would be rounded more than the op allows.
            and all(o and o.weights is not None and o.dtype == "float32" for o in operands)
        )
        if not is_foldable:
            kept.append(node)
            continue
        w, bias, scale, shift, mean, variance = (known[n].weights if n >= 0 else 0 for n in numbers)
        factor = scale / (variance + node.attributes.get("epsilon", 1e-5)) ** 0.5
        free = max(*known, *(number for other in nodes for number in other.outputs)) + 1
        known[free] = _as_weights(
            w * factor.reshape(-1, *[1] * (len(known[conv.inputs[1]].shape) - 1))
        )
        known[free + 1] = _as_weights((bias - mean) * factor + shift)
        kept[-1] = replace(conv, inputs=(conv.inputs[0], free, free + 1), outputs=node.outputs)
    return kept


def prepare_nodes(framework: Framework, problem: opgauge.Problem) -> Kernel:
    known = {number: _describe(d) for number, d in enumerate(problem.inputs) if d is not None}
    finals = range(len(problem.inputs), len(problem.inputs) + len(problem.outputs))
    nodes = _fold_batch_normalizations(problem.nodes, known, finals)
    steps = []
    for node in nodes:
        build = framework.builders.get(node.op.removeprefix("ai.onnx."))
        if build is None:
            raise opgauge.Decline(f"{node.op} is not mapped to {framework.name}")
        operands = [known.get(number) for number in node.inputs]
        is_final = any(number in finals for number in node.outputs)
        requested = [number >= 0 for number in node.outputs]
        step = Step(node.op, node.opset, node.attributes, operands, requested, is_final)
        kernel = build(step)
        results: Sequence[Operand | None] = ()
        if framework.rehearses_last or node is not nodes[-1]:
            results = framework.rehearse(kernel, step)
        if is_final or any(o and o.weights is None and o.values is None for o in operands):
            steps.append((kernel, node.inputs, node.outputs))
        else:
            # What comes of weights alone is worked out ahead.
            ahead = as_tuple(kernel(*(operand and operand.weights for operand in operands)))
            results = [None if value is None else _as_weights(value) for value in ahead]
        known.update((n, result) for n, result in zip(node.outputs, results) if result and n >= 0)
    if len(problem.nodes) == 1:
        return steps[0][0]
    weights = {n: operand.weights for n, operand in known.items() if operand.weights is not None}
    return _chain(steps, weights, finals)


def _chain(steps: Sequence[Any], weights: Mapping[int, Any], finals: range) -> Kernel:
    def run(steps: Sequence[Any], inputs: Sequence[Any]) -> dict[int, Any]:
        values = dict(weights)
        values.update(enumerate(inputs))
        for kernel, sources, targets in steps:
            results = as_tuple(kernel(*map(values.get, sources)))
            values.update(pair for pair in zip(targets, results) if pair[0] >= 0)
        return values

    *leading, (last, sources, targets) = steps
    if list(targets) == list(finals) and takes_out(last):
        return lambda *inputs, out=None: last(*map(run(leading, inputs).get, sources), out=out)
    return lambda *inputs: tuple(map(run(steps, inputs).get, finals))


def takes_out(kernel: Kernel) -> bool:
    return "out" in inspect.signature(kernel).parameters
