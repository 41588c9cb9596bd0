"""Runs a problem node by node, for the frameworks that have one function per op."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

import opgauge

Kernel = Callable[..., Any]


def onnx_ops(names: str) -> frozenset[str]:
    return frozenset(f"ai.onnx.{name}" for name in names.split())


# These may give a view where their result only feeds other nodes.
VIEWING = onnx_ops(
    "BitCast Cast CastLike CenterCropPad Clip DepthToSpace Dropout Einsum Expand Flatten GatherND "
    "Identity Max Mean Min Pad Reshape Slice SpaceToDepth Split Squeeze Sum Transpose Unsqueeze"
)
_READING_ONLY_SHAPES = onnx_ops("EyeLike Shape Size")


@dataclass(frozen=True)
class Operand:
    shape: tuple[int, ...]
    dtype: str
    # The framework's own tensor, if it is known ahead: weights, a shape or a stored setting.
    weights: Any = None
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

    def real(self, name: str, default: float) -> float:
        """ONNX keeps real attributes as float32, which decides where a threshold lies."""
        return float(np.float32(self.get(name, default)))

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

    def numbers(self, slot: int) -> list[Any]:
        if self.weights(slot) is None:
            raise opgauge.Decline(f"input {slot} of {self.op} is not known ahead")
        return list(self.weights(slot).reshape(-1).tolist())

    def integers(self, slot: int, default: Sequence[int] = ()) -> list[int]:
        return list(map(int, self.numbers(slot) if self.has(slot) else default))

    def listed(self, name: str, slot: int) -> list[int]:
        """Integers that early opsets hold in an attribute, and later ones in an input."""
        if name not in self.attributes:
            return self.integers(slot)
        return list(map(int, np.atleast_1d(self.get(name))))

    def scalar(self, slot: int) -> Any:
        """None unless the operand is one number, known ahead."""
        is_known = self.weights(slot) is not None and set(self[slot].shape) <= {1}
        return self.numbers(slot)[0] if is_known else None

    def axis(self, default: int) -> int:
        """The attribute, counted from the first input's first axis."""
        return int(self.get("axis", default)) % len(self[0].shape)

    def ahead(self, slots: Sequence[int], work: Kernel) -> Kernel:
        """`work`, which takes those operands; or what it gives, if they are constant."""
        if any(self.has(slot) and self.weights(slot) is None for slot in slots):
            return work
        done = work(*map(self.weights, slots))
        return lambda *_: done


Builder = Callable[[Step], Kernel]


@dataclass(frozen=True)
class Framework:
    name: str
    builders: Mapping[str, Builder]  # by the op's name without "ai.onnx."
    tensor: Callable[[Any], Any]  # its own, from a NumPy array
    filled: Callable[[Sequence[int], str, int], Any]  # from a shape, a dtype and a value
    # Whether the last node needs a rehearsal too, to learn if its dtypes are supported.
    rehearses_last: bool


def as_tuple(results: Any) -> tuple[Any, ...]:
    return results if isinstance(results, tuple) else (results,)


def _describe(framework: Framework, descriptor: opgauge.Descriptor) -> Operand:
    data = descriptor.data
    if data is not None and not descriptor.constant:
        data = framework.tensor(data)
    return Operand(tuple(descriptor.shape), descriptor.dtype, data, descriptor.strides)


def _as_weights(tensor: Any) -> Operand:
    return Operand(tuple(tensor.shape), str(tensor.dtype).removeprefix("torch."), weights=tensor)


def _rehearse(framework: Framework, kernel: Kernel, step: Step) -> list[Operand | None]:
    """Runs a kernel on stand-ins for the inputs that are not known, and describes its results."""

    def stand_in(operand: Operand) -> Any:
        if operand.weights is not None:
            return operand.weights
        shape: Sequence[int] = operand.shape
        if step.op == "ai.onnx.Unique":
            # Its support depends on the dtype alone, and equal rows are its slowest input.
            shape = [min(extent, 2) for extent in shape]
        # Zero is in range as an index, but is no divisor.
        return framework.filled(shape, operand.dtype, int(step.op in onnx_ops("Div Mod")))

    results = as_tuple(kernel(*(operand and stand_in(operand) for operand in step.operands)))
    return [None if result is None else _as_weights(result) for result in results]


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
    known = {
        number: _describe(framework, d) for number, d in enumerate(problem.inputs) if d is not None
    }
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
        # What comes of weights and shapes alone is worked out ahead.
        is_known = node.op in _READING_ONLY_SHAPES or all(
            operand.weights is not None for operand in filter(None, operands)
        )
        is_read = any(n >= 0 and n in other.inputs for n in node.outputs for other in nodes)
        if is_final or not is_known:
            steps.append((kernel, node.inputs, node.outputs))
        if is_read or framework.rehearses_last:
            for number, result in zip(node.outputs, _rehearse(framework, kernel, step)):
                if result and number >= 0:
                    known[number] = result if is_known else replace(result, weights=None)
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
