"""A whole ONNX model: one case for each distinct node, with its real shapes."""

from __future__ import annotations

import contextlib
import functools
import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnx.inliner

from opgauge.importers._case_files import (
    Declined,
    Imported,
    ImportFailure,
    Json,
    dtype_name,
    load_model,
    node_case,
    opset_of,
    schema_of,
    stored_tensor,
)

# Constants up to this size are worked out, since shapes and axes are among them.
_LARGEST_FOLDED = 4096
_LIST_DEFAULTS = {"pads": 0, "strides": 1, "dilations": 1}
_AXIS_INDEXING_OPS = ("Gather", "GatherElements", "Scatter", "ScatterElements")
_PRODUCTS = ("MatMul", "Gemm")
_RANDOM_OPS = ("Random", "Bernoulli", "Multinomial")


class UnknownShape(Declined):
    def __init__(self, name: str) -> None:
        super().__init__(f"the shape of '{name}' cannot be worked out")
        self.name = name


class _Losses:
    """The declined nodes. Those that only follow from an earlier one are counted with it."""

    def __init__(self, values: _Values) -> None:
        self._values = values
        self._origins: dict[str, str] = {}  # for a value of unknown shape: the node that lost it
        self._entries: dict[str, tuple[str, str, int]] = {}
        self.count = 0

    def trace(self, label: str, node: onnx.NodeProto) -> None:
        inherited = (self._origins[name] for name in node.input if name in self._origins)
        origin = next(inherited, f"{node.op_type} '{label}'")
        lost = (name for name in node.output if self._values.shape(name) is None)
        self._origins.update(dict.fromkeys(lost, origin))

    def add(self, label: str, reason: Declined) -> None:
        self.count += 1
        origin = self._origins.get(reason.name) if isinstance(reason, UnknownShape) else None
        text = f"{reason}, from {origin} on" if origin else str(reason)
        label, text, count = self._entries.get(origin or label, (label, text, 0))
        self._entries[origin or label] = (label, text, count + 1)

    def listed(self) -> list[tuple[str, str]]:
        return [
            (label, text + (f"; {count - 1} more for the same cause" if count > 1 else ""))
            for label, text, count in self._entries.values()
        ]


class _Values:
    """What is known of each value of the graph, learnt node by node."""

    def __init__(self, model: onnx.ModelProto) -> None:
        graph = model.graph
        self.model = model
        self.types = {v.name: v.type for v in (*graph.value_info, *graph.output, *graph.input)}
        self.fixed = {proto.name for proto in graph.initializer}  # the same on every run
        self.constants: dict[str, onnx.TensorProto] = {}
        for proto in graph.initializer:
            self.types[proto.name] = onnx.helper.make_tensor_type_proto(proto.data_type, proto.dims)
            if math.prod(proto.dims) <= _LARGEST_FOLDED and not proto.external_data:
                self.constants[proto.name] = proto

    def shape(self, name: str) -> list[int] | None:
        if name not in self.types or not self.types[name].tensor_type.HasField("shape"):
            return None
        extents = [
            d.dim_value if d.HasField("dim_value") else -1
            for d in self.types[name].tensor_type.shape.dim
        ]
        return extents if min(extents, default=0) >= 0 else None

    def learn(self, node: onnx.NodeProto) -> bool:
        """True if the node computes something new on each run."""
        inputs = [name for name in node.input if name]
        self._infer_types(node, inputs)
        reads_shape = node.op_type in ("Shape", "Size") and self.shape(inputs[0]) is not None
        is_fixed = self.fixed.issuperset(inputs) and not node.op_type.startswith(_RANDOM_OPS)
        if not reads_shape and not is_fixed:
            return True
        self.fixed.update(node.output)
        sizes = (math.prod(self.shape(name) or []) for name in node.output)
        if reads_shape:
            self._fold(node, {inputs[0]: np.broadcast_to(False, self.shape(inputs[0]) or [])})
        elif self.constants.keys() >= set(inputs) and max(sizes) <= _LARGEST_FOLDED:
            self._fold(node, {n: onnx.numpy_helper.to_array(self.constants[n]) for n in inputs})
        return False

    def _infer_types(self, node: onnx.NodeProto, inputs: list[str]) -> None:
        schema = schema_of(self.model, node)
        if schema is None or not self.types.keys() >= set(inputs):
            return
        # On failure the types that the model declares stand, and later nodes may be declined.
        with contextlib.suppress(onnx.shape_inference.InferenceError, onnx.checker.ValidationError):
            self.types |= onnx.shape_inference.infer_node_outputs(
                schema,
                node,
                {name: self.types[name] for name in inputs} | {"": onnx.TypeProto()},
                {name: self.constants[name] for name in inputs if name in self.constants},
                opset_imports=list(self.model.opset_import),
            )

    def _fold(self, node: onnx.NodeProto, inputs: Json) -> None:
        from onnx.reference import ReferenceEvaluator  # slow to load, and seldom needed

        # Given a bare node, the evaluator would take it for one of the latest opset.
        sources = [onnx.ValueInfoProto(name=name) for name in inputs]
        targets = [onnx.ValueInfoProto(name=name) for name in node.output]
        graph = onnx.helper.make_graph([node], "folded", sources, targets)
        try:
            evaluator = ReferenceEvaluator(graph, opsets={node.domain: opset_of(self.model, node)})
            results = evaluator.run(None, inputs)
            protos = [onnx.numpy_helper.from_array(np.asarray(result)) for result in results]
        except Exception:  # the evaluator lacks the op; the value then stays unknown
            return
        for name, proto in zip(node.output, protos):
            self.constants[name] = proto
            self.types[name] = onnx.helper.make_tensor_type_proto(proto.data_type, proto.dims)

    def describe(self, node: onnx.NodeProto, name: str) -> Json:
        shape = self.shape(name)
        if shape is None:
            if name in node.output:
                return {}
            raise UnknownShape(name)
        dtype = dtype_name(self.types[name].tensor_type.elem_type)
        # Weights are drawn at random, so that layers of one shape make one case.
        is_index = dtype in ("int32", "int64", "bool")
        is_setting = is_index or not shape or node.op_type in ("Resize", "Upsample")
        marks = {"constant": True} if name in self.fixed and not is_setting else {}
        if name in self.constants and (is_setting or "float" not in dtype):
            return stored_tensor(self.constants[name]) | marks
        if name in node.input[1:2] and node.op_type in _PRODUCTS and len(shape) == 2:
            marks.setdefault("constant", False)  # or it would be taken for unmarked weights
        if name in node.input[1:] and node.op_type in ("Slice", "Expand", "Reshape"):
            raise Declined(f"the values of '{name}' depend on the data")
        return {"dtype": dtype, "shape": shape} | marks | self._index_range(node, name, shape)

    def _index_range(self, node: onnx.NodeProto, name: str, shape: list[int]) -> Json:
        """Bounds that keep random indices inside the tensor that they index."""
        if node.input[1:2] != [name]:
            return {}
        extents = self.shape(node.input[0]) or []
        settings = {attribute.name: attribute.i for attribute in node.attribute}
        if node.op_type in _AXIS_INDEXING_OPS:
            indexed = extents[settings.get("axis", 0) :][:1]
        elif node.op_type in ("GatherND", "ScatterND") and shape:
            indexed = extents[settings.get("batch_dims", 0) :][: shape[-1]]
        else:
            return {}
        return {"min": 0, "max": max(min(indexed, default=0) - 1, 0)}


def _fix_dimensions(model: onnx.ModelProto, given: Mapping[str, int], notes: list[str]) -> None:
    graph = model.graph
    extents = dict(given)
    names = set()
    for value in graph.input:
        for axis, dimension in enumerate(value.type.tensor_type.shape.dim):
            if not dimension.HasField("dim_value") or dimension.dim_value < 0:
                name = dimension.dim_param = dimension.dim_param or f"{value.name}.{axis}"
                names.add(name)
                if name not in extents:
                    notes.append(f"dimension '{name}' is taken as 1; set it with --dim {name}=N")
                    extents[name] = 1
    for name in sorted(given.keys() - names):
        known = ", ".join(sorted(names)) or "none"
        raise ImportFailure(f"--dim {name}: no input has such a dimension; the model's: {known}")
    for value in (*graph.input, *graph.value_info, *graph.output):
        for dimension in value.type.tensor_type.shape.dim:
            if dimension.dim_param in extents:
                dimension.dim_value = extents[dimension.dim_param]


def _identity(case: Json, schema: Any) -> str:
    """The same for two nodes that differ only in whether they spell out a default."""

    def is_default(name: str, value: Any) -> bool:
        if name in _LIST_DEFAULTS and isinstance(value, list):
            return set(value) == {_LIST_DEFAULTS[name]}
        formal = schema.attributes.get(name) if schema else None
        default = onnx.helper.get_attribute_value(formal.default_value) if formal else None
        return bool(default == (value.encode() if isinstance(value, str) else value))

    attributes = {k: v for k, v in case.get("attrs", {}).items() if not is_default(k, v)}
    return json.dumps(case | {"attrs": attributes}, sort_keys=True, default=np.ndarray.tolist)


def import_model(path: Path, dimensions: Mapping[str, int]) -> Imported:
    model = load_model(path, with_weights=False)
    if model.functions:
        model = onnx.inliner.inline_local_functions(model)
    imported = Imported()
    _fix_dimensions(model, dimensions, imported.notes)
    values = _Values(model)
    losses = _Losses(values)
    distinct: dict[str, Json] = {}
    for position, node in enumerate(model.graph.node):
        label = node.name or f"{node.op_type} at {position}"
        computes = values.learn(node)
        losses.trace(label, node)
        if not computes:
            continue
        try:
            case = node_case(model, node, functools.partial(values.describe, node))
        except Declined as reason:
            losses.add(label, reason)
            continue
        key = _identity(case, schema_of(model, node))
        first: Json = next(iter(case["inputs"].values()), {"shape": []})
        name = f"{path.stem}-{position}-{'x'.join(map(str, first['shape'])) or 'scalar'}"
        about = {"preset": "model", "vars": {"occurrences": 0}, "provenance": {"node": label}}
        distinct.setdefault(key, {"name": name} | about | case)["vars"]["occurrences"] += 1
    imported.cases = list(distinct.values())
    imported.declined = losses.listed()
    imported.lost_nodes = losses.count
    imported.kept_nodes = sum(case["vars"]["occurrences"] for case in imported.cases)
    for case in imported.cases:
        if case["vars"]["occurrences"] > 1:
            case["name"] += f"-{case['vars']['occurrences']}times"
    return imported
