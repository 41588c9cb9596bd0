"""ONNX nodes and tensors in the case file format, and the folder that they are written to."""

from __future__ import annotations

import json
import math
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from opgauge import _dtypes
from opgauge._case_data import storable, stored_data

Json = dict[str, Any]

_DTYPES = {row.onnx_number: row.name for row in _dtypes.table().values()}
_TAG = "imported"


class ImportFailure(Exception):
    """Bad input, or a folder that cannot be written."""


class Declined(Exception):
    """A test or a node that a case cannot express."""


@dataclass
class Imported:
    cases: list[Json] = field(default_factory=list)  # tensors may hold arrays under "data"
    declined: list[tuple[str, str]] = field(default_factory=list)  # name and reason
    notes: list[str] = field(default_factory=list)
    # Of a whole model's nodes that compute something.
    kept_nodes: int = 0
    lost_nodes: int = 0


def load_model(path: Path, *, with_weights: bool) -> onnx.ModelProto:
    try:
        model = onnx.load(str(path), load_external_data=with_weights)
    except Exception as error:  # protobuf's, onnx's and the system's have no common base
        raise ImportFailure(f"{path}: not a readable ONNX model: {error}") from error
    if not model.graph.node:
        raise ImportFailure(f"{path}: the model has no nodes")
    return model


def dtype_name(element_type: int) -> str:
    if element_type not in _DTYPES:
        raise Declined(f"opgauge has no dtype {onnx.TensorProto.DataType.Name(element_type)}")
    return _DTYPES[element_type]


def opset_of(model: onnx.ModelProto, node: onnx.NodeProto) -> int:
    versions = {entry.domain or "ai.onnx": entry.version for entry in model.opset_import}
    return int(versions.get(node.domain or "ai.onnx", 1))


def schema_of(model: onnx.ModelProto, node: onnx.NodeProto) -> Any:
    try:
        return onnx.defs.get_schema(node.op_type, opset_of(model, node), node.domain)
    except onnx.defs.SchemaError:
        return None


def _listed_tensor(proto: onnx.TensorProto) -> Json:
    dtype, values = dtype_name(proto.data_type), onnx.numpy_helper.to_array(proto)
    wide = values.astype(np.float64) if "float" in dtype else values
    # JSON has no infinity or NaN, and a case file takes them as strings.
    listed = [v if math.isfinite(v) else json.dumps(v) for v in wide.reshape(-1).tolist()]
    return {"dtype": dtype, "shape": list(values.shape), "values": listed}


def _attribute_value(attribute: onnx.AttributeProto) -> Any:
    kind = onnx.AttributeProto.AttributeType.Name(attribute.type)
    value = onnx.helper.get_attribute_value(attribute)
    if kind == "TENSOR":
        return _listed_tensor(value)
    if kind == "STRINGS" and attribute.name == "activations":
        return [item.decode(errors="replace") for item in value]
    if kind not in ("INT", "INTS", "FLOAT", "FLOATS", "STRING"):
        raise Declined(f"attribute '{attribute.name}' is of type {kind}")
    return value.decode(errors="replace") if kind == "STRING" else value


def _node_json(model: onnx.ModelProto, node: onnx.NodeProto) -> Json:
    attributes = {attribute.name: _attribute_value(attribute) for attribute in node.attribute}
    if node.op_type == "BatchNormalization" and opset_of(model, node) < 14:
        is_inference = attributes.pop("is_test", opset_of(model, node) >= 7)
        if len(node.output) > 1 or not is_inference:
            raise Declined("training mode before opset 14 is not covered")
    attributes.pop("consumed_inputs", None)  # a hint about memory in the first opsets
    return {
        "op": f"{node.domain or 'ai.onnx'}.{node.op_type}",
        "opset": opset_of(model, node),
        "attrs": attributes,
    }


def _operand_names(formals: Sequence[Any], values: Sequence[str], fallback: str) -> list[str]:
    if len(values) > len(formals):
        return [f"{fallback}{slot}" for slot in range(len(values))]
    return [formal.name for formal in formals]


def node_case(model: onnx.ModelProto, node: onnx.NodeProto, tensor: Callable[[str], Json]) -> Json:
    """The case for one node. `tensor` describes a value of the graph."""
    case, schema = _node_json(model, node), schema_of(model, node)
    ports: dict[str, list[str | None]] = {}
    for key, values in (("inputs", node.input), ("outputs", node.output)):
        names = _operand_names(getattr(schema, key, []), values, key[:-1])
        ports[key] = [name if value else None for name, value in zip(names, values)]
        case[key] = {name: tensor(value) for name, value in zip(names, values) if value}
    if any(None in names[: len(case[key])] for key, names in ports.items()):
        # Only this form can leave a gap among the operands of an op that opgauge does not know.
        case["nodes"] = [{"op": case["op"], "attrs": case.pop("attrs"), **ports}]
    return case


def fused_case(
    model: onnx.ModelProto, nodes: Sequence[onnx.NodeProto], tensor: Callable[[str], Json]
) -> Json:
    made = {name for node in nodes for name in node.output}
    listed: list[Json] = [
        _node_json(model, node) | {"inputs": list(node.input), "outputs": list(node.output)}
        for node in nodes
    ]
    return {
        "op": "+".join(node["op"] for node in listed),
        "nodes": listed,
        "inputs": {n: tensor(n) for node in nodes for n in node.input if n and n not in made},
        "outputs": {output.name: tensor(output.name) for output in model.graph.output},
    }


def stored_tensor(proto: onnx.TensorProto) -> Json:
    dtype = dtype_name(proto.data_type)
    values = storable(onnx.numpy_helper.to_array(proto))
    return {"dtype": dtype, "shape": list(values.shape), "data": values}


def _store_arrays(case: Json, file: Path, number: int) -> None:
    tensors = [*case["inputs"].values(), *case["outputs"].values()]
    for slot, tensor in enumerate(tensors):
        if tensor.get("data") is not None:
            tensor["data"] = stored_data(tensor["data"], file, f"{number}-{slot}")


def _check_replaceable(file: Path, origin: str) -> None:
    try:
        old = json.loads(file.read_text())
        old_origin = old["provenance"]["source"] if _TAG in old["tags"] else None
    except (ValueError, KeyError, TypeError):
        old_origin = None
    if old_origin is None:
        raise ImportFailure(f"{file}: an import did not write this file; choose another folder")
    if old_origin != origin:
        other = os.path.normpath(file.parent.parent / str(old_origin))
        raise ImportFailure(f"{file}: it holds the import of {other}; choose another folder")


def write_cases(cases: Sequence[Json], folder: Path, source: Path) -> list[Path]:
    """Writes one file for each op, and one for all fused cases."""
    stem = source.resolve().name if source.is_dir() else source.stem
    origin = os.path.relpath(source.resolve(), folder.resolve())  # the two may move together
    header = f'"version": 1, "tags": ["{_TAG}"], "provenance": {json.dumps({"source": origin})}'
    files: dict[Path, list[Json]] = {}
    for case in cases:
        op = case.pop("op") if "nodes" in case else case["op"]
        name = "fused" if "+" in op else op.replace("/", "_")
        files.setdefault(folder / name / f"{stem}.json", []).append(case)
    for file in files:
        if file.exists():
            _check_replaceable(file, origin)
    for file, members in files.items():
        file.parent.mkdir(parents=True, exist_ok=True)
        for number, case in enumerate(members):
            _store_arrays(case, file, number)
        lines = ",\n".join(f"  {json.dumps(case)}" for case in members)
        draft = file.with_suffix(".tmp")
        draft.write_text(f'{{{header}, "cases": [\n{lines}\n]}}\n')
        draft.replace(file)
    return list(files)
