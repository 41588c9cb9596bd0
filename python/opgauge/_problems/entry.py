"""A definition's reference or solution, as a function that returns its outputs by name."""

from __future__ import annotations

import importlib
import inspect
from collections.abc import Mapping, Sequence
from typing import Any

import torch

from opgauge._job import WrongAnswer


class Entry:
    """A worker imports the module for itself, as the benchmarks do."""

    def __init__(
        self,
        module: str,
        function: str,
        inputs: Sequence[str],
        outputs: Mapping[str, tuple[list[int], Any]],
        allocator: str | None,  # PyTorch's function for outputs that are passed in
    ) -> None:
        self._arguments = (module, function, inputs, outputs, allocator)
        self._function = getattr(importlib.import_module(module), function)
        self._outputs = outputs
        self._allocator = allocator
        self.__name__ = function
        kind = inspect.Parameter.POSITIONAL_ONLY
        self.__signature__ = inspect.Signature([inspect.Parameter(name, kind) for name in inputs])

    def __reduce__(self) -> tuple[Any, ...]:
        return Entry, self._arguments

    def __call__(self, *inputs: Any) -> dict[str, Any]:
        device = next((one.device for one in inputs if torch.is_tensor(one)), None)
        if self._allocator:
            allocate = getattr(torch, self._allocator)
            outputs = {
                name: allocate(shape, dtype=dtype, device=device)
                for name, (shape, dtype) in self._outputs.items()
            }
            self._function(*inputs, *outputs.values())
            return outputs
        returned = self._function(*inputs)
        if isinstance(returned, dict):
            returned = [returned.get(name) for name in self._outputs]
        values = returned if isinstance(returned, (tuple, list)) else [returned]
        values = [value for value in values if value is not None]
        if len(values) != len(self._outputs):
            raise WrongAnswer(f"returned {len(values)} outputs, not {len(self._outputs)}")
        return {
            name: value
            if torch.is_tensor(value)
            else torch.tensor(value, dtype=dtype, device=device)
            for value, (name, (_, dtype)) in zip(values, self._outputs.items())
        }
