"""The cases of a capture: one for each distinct call, with the count and the time of its like."""

from __future__ import annotations

import json
import weakref
from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch.utils._pytree import tree_leaves

from opgauge._aten import Call, Tensor
from opgauge._aten_cases import AtenCall, Json, is_plain, layout_of, stored_output
from opgauge._case_data import storable
from opgauge._module_trace import ModuleTrace


class Weights:
    """The memory of the model's parameters, and of what it has made from those alone."""

    def __init__(self) -> None:
        self._storages: weakref.WeakSet[Any] = weakref.WeakSet()

    def __contains__(self, tensor: Tensor) -> bool:
        return isinstance(tensor, torch.nn.Parameter) or tensor.untyped_storage() in self._storages

    def follow(self, arguments: Any, results: Any) -> None:
        given, made = (
            [t for t in tree_leaves(values) if isinstance(t, torch.Tensor) and is_plain(t)]
            for values in (arguments, results)
        )
        from_weights = bool(given) and all(tensor in self for tensor in given)
        for tensor in made:
            note = self._storages.add if from_weights else self._storages.discard
            note(tensor.untyped_storage())


def _mark_weights(inputs: dict[str, Any], call: Call, weights: Weights) -> None:
    # BatchNormalization's statistics are no parameters, but stay as they are in inference.
    is_fixed = {
        name: call.inputs[name] in weights or (call.op == "BatchNormalization" and name != "x")
        for name in inputs
    }
    # A call on weights alone would leave nothing to time.
    has_data = not all(fixed or name in call.generators for name, fixed in is_fixed.items())
    for name, tensor in inputs.items():
        if is_fixed[name] and has_data:
            tensor["constant"] = True
        elif (call.op, name) in (("MatMul", "b"), ("Conv", "w")):
            tensor["constant"] = False  # or it would be taken for unmarked weights


def _case_of(call: Call, weights: Weights) -> dict[str, Any]:
    inputs = {
        name: layout_of(tensor, takes_complex=False)
        for name, tensor in call.inputs.items()
        if tensor is not None
    }
    _mark_weights(inputs, call, weights)
    # An output's shape follows from the op, and for Unique from values that a case makes anew.
    outputs = {
        name: {}
        if call.op == "Unique" or tensor.is_contiguous()
        else layout_of(tensor, takes_complex=False)
        for name, tensor in call.outputs.items()
    }
    op = f"ai.onnx.{call.op}"
    if not call.followers:
        return {"op": op, "attrs": call.attributes, "inputs": inputs, "outputs": outputs}
    later = [name for _, name in call.followers]
    nodes: list[dict[str, Any]] = [{"op": op, "inputs": [n for n in inputs if n not in later]}]
    for number, (follower, other) in enumerate(call.followers):
        nodes[-1]["outputs"] = [step := f"step{number}"]
        nodes.append({"op": f"ai.onnx.{follower}", "inputs": [step, other] if other else [step]})
    nodes[-1]["outputs"] = list(outputs)
    return {"nodes": nodes, "inputs": inputs, "outputs": outputs}


class CaseBook:
    def __init__(self, cases: list[Json], values: bool) -> None:
        self._cases, self._values = cases, values
        self._by_layouts: dict[str, Json] = {}
        self._names: Counter[tuple[str, str]] = Counter()
        self.weights = Weights()

    def add_onnx(self, call: Call, milliseconds: float) -> None:
        shown = 2 if call.op in ("MatMul", "Conv", "Add", "Mul") else 1
        case = _case_of(call, self.weights)
        self._add(case, shown, lambda: self._add_data(case, call), milliseconds)

    def add_aten(self, call: AtenCall, tensors: Mapping[str, Tensor], milliseconds: float) -> None:
        """`tensors` are the model's own, where the call may hold copies."""
        self._add_replayed(call.case(), call, tensors, milliseconds)

    def add_module(self, trace: ModuleTrace, case: Json) -> None:
        self._add_replayed(case, trace, trace.inputs, trace.milliseconds)

    def _add_replayed(
        self,
        case: Json,
        call: AtenCall | ModuleTrace,
        tensors: Mapping[str, Tensor],
        milliseconds: float,
    ) -> None:
        updated = {output.get("alias") for output in case["outputs"].values()}
        fixed = [name for name in case["inputs"] if tensors[name] in self.weights]
        # An optimiser's weights change at each call, and weights alone would leave nothing to time.
        if len(fixed) < len(case["inputs"]) and not updated.intersection(fixed):
            for name in fixed:
                case["inputs"][name]["constant"] = True
        add_data = call.add_values if self._values else call.add_generators
        self._add(case, 1, lambda: add_data(case), milliseconds)

    def _add(
        self, case: Json, shown: int, add_data: Callable[[], None], milliseconds: float
    ) -> None:
        key = json.dumps(case)
        if key not in self._by_layouts:
            add_data()
            provenance = {"calls": 0, "recorded_ms": 0.0}
            case = {"name": self._new_name(case, shown), **case, "provenance": provenance}
            self._by_layouts[key] = case
            self._cases.append(case)
        provenance = self._by_layouts[key]["provenance"]
        provenance["calls"] += 1
        provenance["recorded_ms"] = round(provenance["recorded_ms"] + milliseconds, 6)

    def _new_name(self, case: Json, shown: int) -> str:
        tensors = list((case["inputs"] or case["outputs"]).values())[:shown]
        shapes = ("x".join(map(str, tensor["shape"])) or "scalar" for tensor in tensors)
        name = "-".join([tensors[0]["dtype"], *shapes])
        self._names[key := ("+".join(node["op"] for node in case.get("nodes", [case])), name)] += 1
        return name if self._names[key] == 1 else f"{name}.{self._names[key]}"

    def _add_data(self, case: dict[str, Any], call: Call) -> None:
        if not self._values:
            for name, generator in call.generators.items():
                case["inputs"][name] |= generator
            return
        for name, tensor in case["inputs"].items():
            tensor["data"] = storable(call.inputs[name])
        for name, tensor in call.outputs.items() if call.is_exact else ():
            case["outputs"][name] |= stored_output(tensor)
