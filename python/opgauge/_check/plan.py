"""What one call of the reference shows of a function's arguments and results."""

from __future__ import annotations

import copy
import inspect
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from opgauge._case_data import storable
from opgauge._dtypes import dtype_name, table
from opgauge._memory import is_torch_tensor
from opgauge._pickling import schema_of
from opgauge._trees import Path, is_tensor, mapped, name_of, results_of


@dataclass(frozen=True)
class Slot:
    """Stands in the arguments for the input of this number."""

    number: int
    is_numpy: bool


@dataclass
class Plan:
    """A case's inputs are the tensor arguments, a module's weights, and for the backward pass a
    cotangent for each differentiable result. Its outputs are the results, then the updates."""

    arguments: Any  # the positional and the keyword arguments, with a Slot for each tensor
    dtypes: list[str]  # of the tensor arguments, and then of the weights
    argument_count: int
    results: list[Path] = field(default_factory=list)
    # For each argument that is updated: the result that holds its new value, if there is one.
    updates: dict[int, Path | None] = field(default_factory=dict)
    differentiable: list[Path] = field(default_factory=list)
    gradients: list[int] = field(default_factory=list)  # the inputs that have one
    has_state: bool = False  # whether a call of the module changes what the next one gives


@dataclass(frozen=True)
class Argument:
    parameter: str
    name: str
    value: Any


def is_real(tensor: Any) -> bool:
    row = table().get(dtype_name(tensor.dtype))
    return row is not None and row.kind in "fc" and row.bits > 8


def _parameter_names(function: Any, count: int) -> list[str]:
    """Of the positional arguments."""
    if schema := schema_of(function):
        names = [argument.name for argument in schema.arguments]
    else:
        try:
            parameters = inspect.signature(getattr(function, "forward", function)).parameters
        except (TypeError, ValueError):  # a built-in function may have no signature
            parameters = {}  # type: ignore[assignment]
        kinds = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)
        names = [name for name, parameter in parameters.items() if parameter.kind in kinds]
    return (names + [f"arg{place}" for place in range(len(names), count)])[:count]


def _copy_of(tensor: Any) -> Any:
    return tensor.detach().clone() if is_torch_tensor(tensor) else tensor.copy(order="K")


def _are_same(a: Any, b: Any) -> bool:
    return storable(a).tobytes() == storable(b).tobytes()


def _generator_state() -> bytes:
    torch = sys.modules.get("torch")
    return torch.get_rng_state().numpy().tobytes() if torch else b""


class Rehearsal:
    """Calls the reference on copies, so that nothing of the caller's changes."""

    def __init__(self, reference: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> None:
        self._reference = reference
        self.positional = _parameter_names(reference, len(args))
        self.arguments: list[Argument] = []
        self.plan = Plan(mapped((tuple(args), dict(kwargs)), self._take), [], len(self.arguments))
        self.plan.dtypes = [dtype_name(argument.value.dtype) for argument in self.arguments]
        if not self.arguments:
            raise ValueError("none of the arguments is a tensor or an array")
        self._used = self._fresh_reference()
        self._copies, self.returned = self._call(self._used)
        self.results = results_of(self.returned)
        for path, value in self.results.items():
            if not is_tensor(value):
                kind = type(value).__name__
                raise TypeError(f"the reference's {name_of('result', path)} is a {kind}, no tensor")

    def _take(self, path: Path, value: Any) -> Any:
        if not is_tensor(value):
            return value
        is_keyword, key, *rest = path
        parameter = key if is_keyword else self.positional[key]
        self.arguments.append(Argument(parameter, name_of(parameter, tuple(rest)), value))
        return Slot(len(self.arguments) - 1, isinstance(value, np.ndarray))

    def _fresh_reference(self) -> Any:
        return copy.deepcopy(self._reference) if is_module(self._reference) else self._reference

    def _call(self, function: Any) -> tuple[list[Any], Any]:
        copies = [_copy_of(argument.value) for argument in self.arguments]
        args, kwargs = mapped(
            self.plan.arguments, lambda _, v: copies[v.number] if isinstance(v, Slot) else v
        )
        if "torch" not in sys.modules:
            return copies, function(*args, **kwargs)
        with sys.modules["torch"].no_grad():
            return copies, function(*args, **kwargs)

    def is_random(self) -> bool:
        before = _generator_state()
        again = results_of(self._call(self._fresh_reference())[1])
        # Sums by atomics differ a little from call to call, but draw no numbers.
        allowed = 0.05 if _generator_state() == before else 0
        for path, first in self.results.items():
            a, b = (np.nan_to_num(storable(one)).astype(complex) for one in (first, again[path]))
            if a.shape != b.shape or np.linalg.norm(a - b) > allowed * np.linalg.norm(a):
                return True
        return False

    def settle_state(self) -> None:
        def repeats(function: Any) -> bool:
            again = results_of(self._call(function)[1])
            return all(_are_same(first, again[path]) for path, first in self.results.items())

        if is_module(self._reference) and not repeats(self._used):
            self.plan.has_state = repeats(self._fresh_reference())

    def slots_named(self, keyword: str, names: str | Iterable[str]) -> list[int]:
        """A parameter's name stands for all of its tensors."""
        slots = []
        for name in [names] if isinstance(names, str) else names:
            found = [n for n, one in enumerate(self.arguments) if name in (one.parameter, one.name)]
            if not found:
                known = ", ".join(dict.fromkeys(one.parameter for one in self.arguments))
                raise ValueError(f"{keyword} names '{name}'; the reference's tensors are {known}")
            slots += found
        return slots

    def _written_by(self, op: Any) -> list[int]:
        schema = schema_of(op)
        parameters = [
            self.positional[place] if place < len(self.positional) else formal.name
            for place, formal in enumerate(schema.arguments if schema else ())
            if formal.alias_info and formal.alias_info.is_write
        ]
        return [n for n, one in enumerate(self.arguments) if one.parameter in parameters]

    def settle_updates(self, kernel: Callable[..., Any], mutates: str | Iterable[str]) -> None:
        """A reference updates such an argument itself, or returns its new value."""
        changed = [
            n for n, one in enumerate(self.arguments) if not _are_same(one.value, self._copies[n])
        ]
        free = dict(self.results)
        for slot in dict.fromkeys(
            self.slots_named("mutates", mutates) + self._written_by(kernel) + changed
        ):
            own = self._copies[slot]
            same = [path for path, value in free.items() if value is own]
            alike = [p for p, v in free.items() if (v.shape, v.dtype) == (own.shape, own.dtype)]
            was_written = slot in changed or getattr(own, "_version", 0) > 0 or same
            self.plan.updates[slot] = None if was_written or not alike else alike[0]
            for path in same if was_written else alike[:1]:
                del free[path]
        self.plan.results = list(free)
        if not free and not self.plan.updates:
            raise ValueError("the reference returns no tensor, and changes none of its arguments")

    def settle_gradients(self, weights: Sequence[Any]) -> None:
        tensors = [argument.value for argument in self.arguments]
        if not all(map(is_torch_tensor, tensors)):
            raise TypeError("grad=True needs torch tensors")
        reals = [slot for slot, tensor in enumerate(tensors) if is_real(tensor)]
        marked = [slot for slot in reals if tensors[slot].requires_grad]
        self.plan.gradients = (marked or reals) + [
            len(tensors) + number for number, weight in enumerate(weights) if weight.requires_grad
        ]
        results = self.results.items()
        self.plan.differentiable = [p for p, v in results if is_torch_tensor(v) and is_real(v)]
        if not self.plan.gradients or not self.plan.differentiable:
            raise ValueError("grad=True needs a floating-point argument and such a result")


def is_module(value: Any) -> bool:
    return "torch" in sys.modules and isinstance(value, sys.modules["torch"].nn.Module)
