"""One call of a module as a case: its kernels are a program, which is also its reference."""

from __future__ import annotations

import inspect
import json
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch.utils._pytree import tree_leaves

from opgauge._aten import Inexpressible, Tensor
from opgauge._aten_calls import base_name, flat_results, split_call, written_names
from opgauge._aten_cases import (
    Json,
    check_replayable,
    fill_like,
    layout_of,
    snapshot,
    stored_output,
)
from opgauge._aten_random import is_random
from opgauge._aten_replay import MODULE_PREFIX
from opgauge._case_data import storable
from opgauge._signatures import parameters_of

# These show values to Python, or read memory by its strides.
_UNTRACEABLE = ("_local_scalar_dense", "equal", "is_nonzero", "allclose", "as_strided", "set")


def _tensors_in(values: Any) -> list[Tensor]:
    return [leaf for leaf in tree_leaves(values) if isinstance(leaf, torch.Tensor)]


class ModuleTrace:
    def __init__(self, module: Any) -> None:
        self.module = module
        self.milliseconds = 0.0
        self.fault = ""
        self.inputs: dict[str, Tensor] = {}  # the model's own tensors, once it has ended
        self._values: list[Tensor] = []  # kept alive, as they are known by their ids
        self._numbers: dict[int, int] = {}
        self._before: dict[int, Tensor] = {}  # the inputs as they were, by their numbers
        self._layouts: dict[int, Json] = {}
        self._updated: list[int] = []
        self._steps: list[Any] = []
        self._written: list[Tensor] = []  # by the step that is running
        self._order: list[int] = []
        self._outputs: list[int] = []

    def _number_of(self, tensor: Tensor, *, is_read: bool) -> int:
        if id(tensor) not in self._numbers:
            number = self._numbers[id(tensor)] = len(self._values)
            self._values.append(tensor)
            if is_read:
                self._layouts[number] = layout_of(tensor)
                self._before[number] = tensor
        return self._numbers[id(tensor)]

    def _note_write(self, tensor: Tensor) -> None:
        storage = tensor.untyped_storage()
        sharing = [n for n in self._before if self._values[n].untyped_storage() is storage]
        if len(sharing) > 1:
            raise Inexpressible("it writes to memory that two of its inputs share")
        if sharing and sharing[0] not in self._updated:
            self._updated += sharing
            self._before[sharing[0]] = snapshot(self._before[sharing[0]])

    def before_call(self, kernel: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> None:
        tensors, attributes = split_call(kernel, args, kwargs)
        check_replayable(kernel, attributes, list(tensors.values()))
        if is_random(kernel, attributes):
            raise Inexpressible(f"it calls {kernel}, which is random")
        if base_name(kernel) in _UNTRACEABLE:
            raise Inexpressible(f"it calls {kernel}, so its kernels may not serve other inputs")
        given = {name: one for name, one in tensors.items() if one is not None}
        reads = {name: self._number_of(one, is_read=True) for name, one in given.items()}
        self._written = [given[name] for name in written_names(kernel, list(given), attributes)]
        for tensor in self._written:
            self._note_write(tensor)
        self._steps.append([str(kernel), attributes, reads])
        self.fault = f"its call of {kernel} raised"  # until it has returned

    def after_call(self, result: Any) -> None:
        self.fault = ""
        results = flat_results(result, self._written)
        self._steps[-1].append(
            [None if one is None else self._number_of(one, is_read=False) for one in results]
        )

    def _names(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> dict[int, str]:
        """By id: the arguments of `forward`, and then the module's own tensors."""
        formals = [
            name
            for name, one in parameters_of(self.module.forward).items()
            if one.kind <= inspect.Parameter.POSITIONAL_OR_KEYWORD
        ]
        formals += [f"argument{place}" for place in range(len(formals), len(args))]
        names: dict[int, str] = {}
        for name, value in (*zip(formals, args), *kwargs.items()):
            for place, one in enumerate(_tensors_in(value)):
                names.setdefault(id(one), name if one is value else f"{name}_{place}")
        for name, one in (*self.module.named_parameters(), *self.module.named_buffers()):
            names.setdefault(id(one), name.replace(".", "_"))
        return names

    def case(self, args: Sequence[Any], kwargs: Mapping[str, Any], result: Any) -> Json:
        """All but the inputs' values."""
        if self.fault:
            raise Inexpressible(self.fault)
        # What it only hands on is no result of its own.
        made = (self._numbers.get(id(one)) for one in _tensors_in(result))
        returned = [n for n in made if n is not None and n not in self._before]
        self._outputs = list(dict.fromkeys(returned + self._updated))
        if not self._outputs:
            raise Inexpressible("it returns no tensor that it computes")
        names = self._names(args, kwargs)
        named = [n for key in names if (n := self._numbers.get(key)) in self._before]
        self._order = [*named, *(n for n in self._before if n not in named)]
        labels: dict[int, str] = {}
        for place, number in enumerate(self._order):
            label = names.get(id(self._values[number]), "tensor")
            is_taken = label == "tensor" or label in labels.values()
            labels[number] = f"{label}_{place}" if is_taken else label
        self.inputs = {label: self._values[number] for number, label in labels.items()}
        outputs = {
            f"output_{slot}": {"alias": labels[n]} if n in labels else layout_of(self._values[n])
            for slot, n in enumerate(self._outputs)
        }
        program = {"inputs": self._order, "steps": self._steps, "outputs": self._outputs}
        return {
            "op": MODULE_PREFIX + type(self.module).__name__,
            "attrs": {"program": json.dumps(program | {"updates": self._updated})},
            "inputs": {label: self._layouts[number] for number, label in labels.items()},
            "outputs": outputs,
        }

    def add_generators(self, case: Json) -> None:
        for place, (number, (name, described)) in enumerate(
            zip(self._order, case["inputs"].items())
        ):
            tensor = self._before[number]
            fill = fill_like(name, tensor, is_leading=place == 0)
            if not fill and tensor.is_floating_point() and tensor.numel() > 1:
                # Weights of another size would saturate the layers behind them.
                size = float(tensor.detach().float().square().mean().sqrt())
                fill = {"dist": "normal", "scale": float(f"{size:.2g}")} if 0 < size < 1e4 else {}
            described |= fill

    def add_values(self, case: Json) -> None:
        for number, described in zip(self._order, case["inputs"].values()):
            described["data"] = storable(self._before[number])
        for number, described in zip(self._outputs, case["outputs"].values()):
            described |= stored_output(self._values[number])
