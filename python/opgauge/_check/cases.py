"""The cases of a check, as they stand in a case file."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from opgauge._case_data import storable
from opgauge._check.plan import Rehearsal, is_real
from opgauge._dtypes import dtype_name
from opgauge._memory import is_torch_tensor
from opgauge._trees import name_of

Json = dict[str, Any]


def _stored(tensor: Any) -> Json:
    if is_torch_tensor(tensor):
        return {"data": tensor} | ({} if tensor.is_contiguous() else {"strides": tensor.stride()})
    strides = [stride // tensor.itemsize for stride in tensor.strides]
    return {"data": tensor} | ({} if tensor.flags.c_contiguous else {"strides": strides})


def _drawn_like(tensor: Any) -> Json:
    values = storable(tensor)
    described: Json = {"dtype": dtype_name(tensor.dtype), "shape": list(values.shape)}
    finite = values[np.isfinite(values)]
    if values.dtype.kind not in "fiu" or finite.size == 0:
        return described
    return described | {"dist": "uniform", "min": finite.min().item(), "max": finite.max().item()}


class CaseWriter:
    def __init__(
        self, rehearsal: Rehearsal, weights: Mapping[str, Any], constant: Any, domain: Any
    ) -> None:
        self._rehearsal = rehearsal
        self._plan = rehearsal.plan
        self._tensors = {argument.name: argument.value for argument in rehearsal.arguments}
        for name, weight in weights.items():
            self._tensors[f"self.{name}" if name in self._tensors else name] = weight
        self._names = list(self._tensors)
        self._marks: dict[str, Json] = {name: {} for name in self._names}
        weight_slots = range(self._plan.argument_count, len(self._names))
        for slot in (*rehearsal.slots_named("constant", constant), *weight_slots):
            self._marks[self._names[slot]]["constant"] = True
        if domain is not None and not isinstance(domain, Mapping):
            domain = {one.name: domain for one in rehearsal.arguments if is_real(one.value)}
        for name, ends in (domain or {}).items():
            slots = (
                [self._names.index(name)]
                if name in self._names
                else rehearsal.slots_named("domain", name)
            )
            for slot in slots:
                self._marks[self._names[slot]]["domain"] = [
                    None if end is None or np.isinf(end) else end for end in ends
                ]

    def _inputs(self) -> Json:
        return {name: _stored(one) | self._marks[name] for name, one in self._tensors.items()}

    def forward(self) -> Json:
        results = self._rehearsal.results
        outputs = {
            name_of("result", path): {"dtype": dtype_name(results[path].dtype)}
            for path in self._plan.results
        }
        updated = (self._names[slot] for slot in self._plan.updates)
        outputs |= {f"new {name}": {"alias": name} for name in updated}
        return {"name": "forward", "inputs": self._inputs(), "outputs": outputs}

    def backward(self, *, apart: bool) -> Json:
        """If `apart`, the forward pass runs ahead of the calls, on constant inputs."""
        inputs = self._inputs()
        if apart:
            inputs = {name: tensor | {"constant": True} for name, tensor in inputs.items()}
        for path in self._plan.differentiable:
            result = self._rehearsal.results[path]
            form = {"dtype": dtype_name(result.dtype), "shape": list(result.shape)}
            inputs[name_of("cotangent", path)] = form | {"dist": "normal"}
        outputs = {
            f"gradient of {self._names[slot]}": {"dtype": self._plan.dtypes[slot]}
            for slot in self._plan.gradients
        }
        return {
            "name": "backward",
            "attrs": {"part": "backward"},
            "inputs": inputs,
            "outputs": outputs,
        }

    def with_dims(self, dims: Mapping[str, Any]) -> Json:
        """An entry names the axes of one tensor, or gives a dim as a case file does."""
        axes = {name: given for name, given in dims.items() if isinstance(given, (tuple, list))}
        rules = {
            name: dict(given) if isinstance(given, Mapping) else {"value": given}
            for name, given in dims.items()
            if name not in axes
        }
        for name in axes.keys() - self._tensors.keys():
            raise ValueError(f"dims names '{name}'; the tensors are {', '.join(self._names)}")
        by_extent = {} if axes else {rule.get("value"): name for name, rule in rules.items()}
        if not axes and len(by_extent) < len(rules):
            raise ValueError('two dims have one value; name the axes, as in {"x": ("M", "K")}')
        inputs = {}
        for name, tensor in self._tensors.items():
            labels = axes.get(name, [by_extent.get(extent) for extent in tensor.shape])
            shape = self._named_shape(name, labels, list(tensor.shape), rules)
            described = _drawn_like(tensor) if shape != list(tensor.shape) else _stored(tensor)
            inputs[name] = described | {"shape": shape} | self._marks[name]
        return self.forward() | {"dims": rules, "inputs": inputs}

    @staticmethod
    def _named_shape(name: str, labels: Sequence[Any], shape: list[int], rules: Json) -> list[Any]:
        if len(labels) != len(shape):
            raise ValueError(f"dims gives '{name}' {len(labels)} axes, and it has shape {shape}")
        for label, extent in zip(labels, shape):
            is_name = isinstance(label, str) and label.isidentifier()
            if is_name and rules.setdefault(label, {}).setdefault("value", extent) != extent:
                raise ValueError(
                    f"dim {label} is {rules[label]['value']}, but {extent} in '{name}'"
                )
        return [label if isinstance(label, str) else extent for label, extent in zip(labels, shape)]
