"""ONNX's backend tests: folders with a `model.onnx`, and stored inputs and outputs."""

from __future__ import annotations

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from opgauge.importers._case_files import (
    Declined,
    Imported,
    ImportFailure,
    Json,
    fused_case,
    load_model,
    node_case,
    stored_tensor,
)

_LARGEST_LISTED = 64
# What ONNX's own test runner allows.
_ONNX_TOLERANCE = {"relTolerance": 1e-3, "tolerance": 1e-7}


def _read_tensors(folder: Path, kind: str, values: Sequence[onnx.ValueInfoProto]) -> Json:
    tensors = {}
    for slot, value in enumerate(values):
        if not value.type.HasField("tensor_type"):
            raise Declined(f"'{value.name}' is not a tensor")
        path = folder / f"{kind}_{slot}.pb"
        try:
            tensors[value.name] = stored_tensor(onnx.load_tensor(str(path)))
        except Declined:
            raise
        except Exception as error:  # protobuf's, NumPy's and the system's have no common base
            raise ImportFailure(f"{path}: not a readable tensor: {error}") from error
    return tensors


def _has_few_decimals(values: Any, inputs: Sequence[Any]) -> bool:
    """True for results that were typed in, rounded, and so cannot meet an error budget."""
    if values.dtype != np.float32 or any(np.isin(values, given).all() for given in inputs):
        return False
    wide = values[np.isfinite(values)].astype(np.float64)

    def ends_after(decimals: int) -> bool:
        return bool((wide.round(decimals).astype(np.float32) == wide).all())

    # Above 1, float32 has too few digits to tell. Binary fractions are taken as exact.
    return ends_after(5) and bool(((np.abs(wide) < 1) & (wide * 32 % 1 != 0)).any())


def _test_case(model: onnx.ModelProto, data_set: Path) -> Json:
    graph = model.graph
    tensors = {proto.name: stored_tensor(proto) for proto in graph.initializer}
    tensors |= _read_tensors(data_set, "input", [v for v in graph.input if v.name not in tensors])
    inputs = [tensor["data"] for tensor in tensors.values()]
    for name, output in _read_tensors(data_set, "output", graph.output).items():
        tensors[name] = output | (
            _ONNX_TOLERANCE if _has_few_decimals(output["data"], inputs) else {}
        )
    nodes = []
    for node in graph.node:
        # A small constant stays a node, so that no guard draws other values for it.
        is_constant = node.op_type == "Constant" and len(graph.node) > 1
        if is_constant and math.prod(node.attribute[0].t.dims) > _LARGEST_LISTED:
            tensors[node.output[0]] = stored_tensor(node.attribute[0].t)
        else:
            nodes.append(node)
    if not {value.name for value in graph.output} <= {n for node in nodes for n in node.output}:
        raise Declined("an output is a constant or an input")

    def tensor(name: str) -> Json:
        return dict(tensors.get(name, {}))

    return (
        node_case(model, nodes[0], tensor) if len(nodes) == 1 else fused_case(model, nodes, tensor)
    )


def import_node_tests(root: Path) -> Imported:
    imported = Imported()
    models = sorted(root.rglob("model.onnx"))
    if not models:
        raise ImportFailure(f"{root}: no model.onnx below it; name a test folder or a model file")
    for path in models:
        model = load_model(path, with_weights=True)
        test = "-".join(path.parent.relative_to(root).parts) or root.resolve().name
        data_sets = sorted(path.parent.glob("test_data_set_*"))
        if not data_sets:
            imported.declined.append((test, "no test_data_set_* folder; import the model's file"))
        for data_set in data_sets:
            name = test if len(data_sets) == 1 else f"{test}-{data_set.name.rpartition('_')[2]}"
            try:
                imported.cases.append({"name": name} | _test_case(model, data_set))
            except Declined as reason:
                imported.declined.append((name, str(reason)))
    return imported
