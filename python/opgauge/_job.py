"""One prepared problem of a Python engine: how its kernel is called, and what it returned."""

from __future__ import annotations

import functools
import inspect
import json
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from opgauge._memory import Memory
from opgauge._region import Region
from opgauge.engine import Decline, Descriptor, Problem, Variant


class WrongAnswer(Exception):
    """What a kernel returned cannot be its outputs."""


def _parameters(function: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    try:
        return dict(inspect.signature(function).parameters)
    except (TypeError, ValueError):  # a built-in function may have no signature
        return {}


def _without_trailing_absent(
    values: Sequence[Any], function: Callable[..., Any], keywords: Iterable[str]
) -> list[Any]:
    """Leaves the function's own defaults to absent inputs, and gives None where it has none."""
    required = sum(
        p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)
        and p.default is p.empty
        and name not in ("out", *keywords)
        for name, p in _parameters(function).items()
    )
    kept = list(values)
    while len(kept) > required and kept[-1] is None:
        kept.pop()
    return kept


def _rounded(value: Any, output: Descriptor | None) -> Any:
    """A float64 result in the output's own floating-point type."""
    is_wide = str(getattr(value, "dtype", "")).endswith("float64")
    if output is None or not is_wide or "float" not in output.dtype:
        return value
    if isinstance(value, np.ndarray):
        return value.astype(output.dtype, copy=False)
    return value.to(getattr(sys.modules["torch"], output.dtype))


class Job:
    def __init__(self, variant: Variant, problem: Problem, threads: int) -> None:
        self._problem = problem
        self._is_reference = variant.is_reference
        self._memory = Memory(variant.tensors, variant.device)
        for descriptor in (*problem.inputs, *problem.outputs):
            if descriptor is not None:
                self._memory.check_supports(descriptor)
        self._attributes = dict(problem.nodes[0].attributes) if len(problem.nodes) == 1 else {}
        requested = tuple(output is not None for output in problem.outputs)
        self._offered = {"outputs": requested, "threads": threads, "problem": problem}

        self._kernel = variant.function
        self._keywords = self._keywords_for(variant.function, takes_all_attributes=True)
        if variant.prepares:
            descriptors = _without_trailing_absent(problem.inputs, variant.function, self._keywords)
            self._kernel = variant.function(*descriptors, **self._keywords)
            if not callable(self._kernel):
                raise TypeError(f"{variant.name} must return the kernel, not {self._kernel!r}")
            self._keywords = self._keywords_for(self._kernel, takes_all_attributes=False)

        self._inputs: list[Any] = []
        self._buffers: list[Any] = []
        self._copied_slots: set[int] = set()
        self._allocates = False
        self._plain_call: Callable[[], Any] = self._kernel
        self.call = self._plain_call
        self.plain_types = self._memory.plain_types()

    def _keywords_for(
        self, function: Callable[..., Any], *, takes_all_attributes: bool
    ) -> dict[str, Any]:
        parameters = _parameters(function)
        takes_any = any(p.kind is p.VAR_KEYWORD for p in parameters.values())
        keywords = {k: v for k, v in self._offered.items() if k in parameters}
        for name, value in self._attributes.items():
            if takes_any or name in parameters:
                keywords[name] = value
            elif takes_all_attributes and "problem" not in parameters:
                raise Decline(f"the kernel has no parameter for the attribute '{name}'")
        return keywords

    def bind(self, text: str) -> None:
        """Makes `call` for tensors at these addresses."""
        request = json.loads(text)
        self._allocates = request["allocates"]
        self._inputs, self._buffers = (
            [
                self._memory.view(descriptor, address) if address else None
                for descriptor, address in zip(descriptors, request[key])
            ]
            for key, descriptors in (
                ("inputs", self._problem.inputs),
                ("outputs", self._problem.outputs),
            )
        )
        inputs = _without_trailing_absent(self._inputs, self._kernel, self._keywords)
        call = functools.partial(self._kernel, *inputs, **self._keywords)
        if "out" not in _parameters(self._kernel):
            self._plain_call = call
        elif self._allocates:
            self._plain_call = functools.partial(self._call_with_new_buffers, call)
        else:
            self._plain_call = functools.partial(call, out=self._as_out(self._buffers))
        if self._is_reference:
            self._plain_call = functools.partial(self._call_reference, self._plain_call)
        self.call = self._call_and_copy if self._copied_slots else self._plain_call

    def _call_reference(self, call: Callable[[], Any]) -> tuple[Any, ...]:
        result, outputs = self.materialize(call()), self._problem.outputs
        # The slot of a case that lists no outputs. The others would silently go unchecked.
        is_unlisted = [output and output.name for output in outputs] == ["output"]
        if is_unlisted and isinstance(result, tuple) and len(result) > 1:
            raise WrongAnswer(f"gave {len(result)} outputs; list them in the case's 'outputs'")
        return tuple(map(_rounded, self._in_slots(result), outputs))

    @staticmethod
    def _as_out(buffers: list[Any]) -> Any:
        return buffers[0] if len(buffers) == 1 else tuple(buffers)

    def _call_with_new_buffers(self, call: Callable[..., Any]) -> Any:
        self._buffers = []  # freed first, as a loop would
        self._buffers = [self._new_buffer(output) for output in self._problem.outputs]
        return call(out=self._as_out(self._buffers))

    def _new_buffer(self, output: Descriptor | None) -> Any:
        return None if output is None or -1 in output.shape else self._memory.allocate(output)

    def _call_and_copy(self) -> tuple[Any, ...]:
        values = self._in_slots(self.materialize(self._plain_call()))
        for slot in self._copied_slots:
            values[slot] = self._memory.dense_copy(values[slot])
        return tuple(values)

    def materialize(self, result: Any) -> Any:
        if isinstance(result, (tuple, list)):
            return tuple(map(self._memory.plain, result))
        return self._memory.plain(result)

    def _in_slots(self, result: Any) -> list[Any]:
        values = list(result) if isinstance(result, tuple) else [result]
        slots = len(self._problem.outputs)
        requested = [i for i, output in enumerate(self._problem.outputs) if output is not None]
        # NumPy gives the first output even where only the others are wanted.
        if requested and requested[0] > 0 and len(requested) + 1 == len(values) <= requested[-1]:
            requested.insert(0, 0)
        # Too few to stand in the op's order: they are the requested ones alone, as NumPy's are.
        if requested and len(values) == len(requested) <= requested[-1]:
            placed = dict(zip(requested, values))
            return [placed.get(slot) for slot in range(slots)]
        return (values + [None] * slots)[:slots]

    def _is_free_view(self, region: Region, output: Descriptor) -> bool:
        """Whether it only re-labels memory, as x.T does, and so leaves the work to its reader."""
        inputs = [self._memory.region(value) for value in self._inputs if value is not None]
        if any(region.overlaps(other) for other in inputs) or region.repeats_elements():
            return True
        layout_was_asked = -1 not in output.shape
        return layout_was_asked and not region.is_dense() and region.strides != output.strides

    def collect(self, result: Any) -> tuple[str, list[Any]]:
        """Describes each output that is not in the harness's buffer, and gives their owners."""
        values = self._in_slots(result)
        takes_out = "out" in _parameters(self._kernel)
        described: list[dict[str, Any] | None] = [None] * len(values)
        for slot, output in enumerate(self._problem.outputs):
            if output is None:
                continue
            buffer = self._buffers[slot]
            if values[slot] is None and takes_out:
                values[slot] = buffer
            if values[slot] is None:
                raise WrongAnswer(f"returned no output '{output.name}'")
            values[slot] = self._memory.readable(values[slot], output.name)
            region = self._memory.region(values[slot])
            if buffer is not None and not self._allocates and region == self._memory.region(buffer):
                continue
            described[slot] = vars(region)
            if self._is_free_view(region, output):
                self._copied_slots.add(slot)
                self.call = self._call_and_copy
        return json.dumps(described), values
