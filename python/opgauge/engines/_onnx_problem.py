"""A problem as an ONNX model, for the libraries that run one."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

import opgauge
from opgauge.engines import _onnx_model as onnx_model

_LARGEST_MODEL = 2**31 - 2**20  # protobuf's limit, less room for the nodes


class Schema(NamedTuple):
    """One version of an op, as the library knows it."""

    since: int
    input_types: Sequence[set[str]]
    attributes: Mapping[str, str]  # to the names of their types
    least_outputs: int

    @classmethod
    def of(cls, schema: Any) -> Schema:
        """From an OpSchema of onnx or of ONNX Runtime."""
        input_types = [set(formal.types) for formal in schema.inputs]
        attributes = {name: formal.type.name for name, formal in schema.attributes.items()}
        return cls(schema.since_version, input_types, attributes, schema.min_output)


def _typed(value: Any, kind: str) -> Any:
    """An attribute as its schema has it: case files write 1 for 1.0, and 2 for [2]."""
    if kind == "STRINGS":
        return value.split(",")
    if kind in ("FLOATS", "INTS"):
        return [_typed(item, kind[:-1]) for item in np.atleast_1d(value).tolist()]
    if kind == "FLOAT":
        return float(value)
    return int(value) if kind == "INT" and value == int(value) else value


class Model:
    """Values are named by their numbers."""

    def __init__(
        self,
        problem: opgauge.Problem,
        schemas_of: Callable[[str, str], Sequence[Schema]],
        *,
        folds_constants: bool = True,
    ) -> None:
        self.opsets: dict[str, int] = {}
        self.nodes: list[bytes] = []
        self.constants: dict[int, bytes] = {}
        self.descriptors = {n: d for n, d in enumerate(problem.inputs) if d is not None}
        self.dtypes = {number: d.dtype for number, d in self.descriptors.items()}
        for node in problem.nodes:
            domain, _, name = node.op.rpartition(".")
            domain = "" if domain == "ai.onnx" else domain
            self._add(node, (domain, name), schemas_of(domain, name))
        # Weights, shapes and axes are initializers, as they are in a real model.
        for number, descriptor in self.descriptors.items():
            if folds_constants and (data := descriptor.data) is not None:
                is_widened = self.dtypes[number] != descriptor.dtype
                self.constants[number] = (data.astype("int64") if is_widened else data).tobytes()
        if sum(map(len, self.constants.values())) > _LARGEST_MODEL:
            raise opgauge.Decline("the constant inputs take more than an ONNX model holds, 2 GiB")
        self.feeds = {n: f"v{n}" for n in self.descriptors if n not in self.constants}
        first = len(problem.inputs)
        self.fetches = {n: f"v{first + n}" for n, d in enumerate(problem.outputs) if d is not None}

    def _add(self, node: opgauge.Node, op: tuple[str, str], versions: Sequence[Schema]) -> None:
        # A case that names no opset may hold an op that came later.
        opset = max(node.opset, min((one.since for one in versions), default=0))
        schema = max(
            (one for one in versions if one.since <= opset), key=lambda one: one.since, default=None
        )
        if op[0] and schema:
            opset = schema.since
        if self.opsets.setdefault(op[0], opset) != opset and not op[0]:
            raise opgauge.Decline("the nodes of one ONNX model must share an opset")
        inputs, outputs = (
            [f"v{number}" if number >= 0 else "" for number in numbers]
            for numbers in (node.inputs, node.outputs)
        )
        attributes = dict(node.attributes)
        if op[1] == "Unique":
            attributes.pop("equal_nan", None)
        if op[1] == "ConstantOfShape" and "value" in attributes:
            attributes["value"] = np.reshape(attributes["value"], 1)
        if op[1] == "Split" and opset >= 18 and not any(inputs[1:]):
            attributes.setdefault("num_outputs", len(outputs))
        if op[1] == "Slice" and opset < 10:
            attributes |= self._slice_attributes(node)
            del inputs[1:]
        if schema:
            for name in attributes.keys() & schema.attributes.keys():
                attributes[name] = _typed(attributes[name], schema.attributes[name])
            self._widen_indices(node, schema)
            # An output that ONNX requires must have a name, even if nobody asks for it.
            outputs += [""] * (schema.least_outputs - len(outputs))
            for slot in range(schema.least_outputs):
                outputs[slot] = outputs[slot] or f"unused{len(self.nodes)}_{slot}"
        for names in (inputs, outputs):
            while names and not names[-1]:
                names.pop()
        self.nodes.append(
            onnx_model.node(op[1] + str(len(self.nodes)), op, inputs, outputs, attributes)
        )

    def _slice_attributes(self, node: opgauge.Node) -> dict[str, list[int]]:
        """opgauge holds these as inputs at every opset."""
        given = dict(zip(("starts", "ends", "axes", "steps"), node.inputs[1:]))
        lists = {name: self.descriptors.get(n) for name, n in given.items() if n >= 0}
        if "steps" in lists or any(one is None or one.data is None for one in lists.values()):
            raise opgauge.Decline("before opset 10, Slice has fixed bounds and no steps")
        return {name: one.data.reshape(-1).tolist() for name, one in lists.items() if one}

    def _widen_indices(self, node: opgauge.Node, schema: Schema) -> None:
        """Case files declare ONNX's int64 shapes and indices as 32-bit."""
        for number, types in zip(node.inputs, schema.input_types):
            dtype = self.dtypes.get(number)
            is_index = types <= {"tensor(int32)", "tensor(int64)"}
            if is_index and dtype in ("int32", "uint32") and f"tensor({dtype})" not in types:
                self.dtypes[number] = "int64"

    def serialize(self) -> bytes:
        return onnx_model.model(
            self.opsets,
            self.nodes,
            [
                onnx_model.initializer(f"v{n}", self.dtypes[n], self.descriptors[n].shape, data)
                for n, data in self.constants.items()
            ],
            [
                onnx_model.graph_input(name, self.dtypes[number], self.descriptors[number].shape)
                for number, name in self.feeds.items()
            ],
            list(self.fetches.values()),
        )
