"""One prepared problem of a Python engine: how its kernel is called, and what it returned."""

from __future__ import annotations

import dataclasses
import functools
import importlib
import json
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from opgauge import _dtypes
from opgauge._allocations import guarded_allocations
from opgauge._case_data import storable
from opgauge._hooks import copy_of
from opgauge._memory import Memory, describe_arrays
from opgauge._region import Region
from opgauge._signatures import (
    keywords_taken_by,
    parameters_of,
    settings_taken_by_name,
    without_trailing_absent,
)
from opgauge.engine import Decline, Descriptor, Problem, Variant, Within


class WrongAnswer(Exception):
    """What a kernel returned cannot be its outputs."""


def _rounded(value: Any, output: Descriptor | None) -> Any:
    """A float64 or complex128 result in the output's own type of that kind."""
    if output is None or not hasattr(value, "dtype"):
        return value
    wide = {"f": "float64", "c": "complex128"}.get(_dtypes.table()[output.dtype].kind)
    if _dtypes.dtype_name(value.dtype) != wide:
        return value
    if isinstance(value, np.ndarray):
        return value.astype(_dtypes.numpy_dtype(output.dtype), copy=False)
    return value.to(getattr(sys.modules["torch"], output.dtype, value.dtype))


def _compiler_for(variant: Variant) -> Callable[[Any], Any]:
    if not variant.compiles:
        return lambda function: function
    if variant.tensors != "torch":
        raise Decline("torch.compile takes only a reference on torch tensors")
    torch = importlib.import_module("torch")
    # Each case would else count as a recompilation, and after a few it gives up.
    torch.compiler.reset()
    return functools.partial(torch.compile, dynamic=False)


class Job:
    def __init__(
        self,
        variant: Variant,
        problem: Problem,
        threads: int,
        addresses: Sequence[int] = (),
        stream: int = 0,
        context: Callable[[], Any] | None = None,
    ) -> None:
        """`addresses` are the inputs', if some of them are constant. Calls run in `context()`."""
        self._context = context
        self._is_reference = variant.is_reference and not variant.is_direct
        self._guards_allocations = variant.tensors == "torch"
        self._guarded_memory: list[Any] = []
        self._is_torch_reference = variant.is_reference and variant.tensors == "torch"
        self._memory = Memory(variant.tensors, variant.device, variant.packed, variant.alignment)
        self._memory.work_on(stream)
        for descriptor in (*problem.inputs, *problem.outputs):
            if descriptor is not None:
                self._memory.check_supports(descriptor)
        inputs = tuple(
            dataclasses.replace(one, data=self._memory.view(one, addresses[slot]))
            if one is not None and one.constant
            else one
            for slot, one in enumerate(problem.inputs)
        )
        problem = self._problem = dataclasses.replace(problem, inputs=inputs)
        self._aliases = {
            slot: output.alias
            for slot, output in enumerate(problem.outputs)
            if output is not None and output.alias is not None
        }
        self._errors: list[Any] = []
        self._attributes = dict(problem.nodes[0].attributes) if len(problem.nodes) == 1 else {}
        requested = tuple(output is not None for output in problem.outputs)
        self._offered = {"outputs": requested, "threads": threads, "problem": problem}
        if variant.device == "cuda":
            self._offered["stream"] = stream
        compile_kernel = self._offered["_compile"] = _compiler_for(variant)

        self._kernel = variant.function
        self._keywords = self._keywords_for(variant.function, takes_all_attributes=True)
        if variant.prepares:
            self._kernel = self._bound(variant.function, problem.inputs)()
            if not callable(self._kernel):
                raise TypeError(f"{variant.name} must return the kernel, not {self._kernel!r}")
            self._keywords = self._keywords_for(self._kernel, takes_all_attributes=False)
        self._check_parameters_reach(variant.function, self._kernel)
        if variant.compiles and "_compile" not in parameters_of(variant.function):
            self._kernel = compile_kernel(self._kernel)

        self._inputs: list[Any] = []
        self._buffers: list[Any] = []
        self._copied_slots: set[int] = set()
        self._allocates = False
        self._plain_call: Callable[[], Any] = self._kernel
        self.call = self._plain_call
        self.plain_types = self._memory.plain_types()

    def _check_parameters_reach(self, *functions: Callable[..., Any]) -> None:
        """Else tuning would choose among copies of one kernel."""
        unread = dict(self._problem.parameters)
        for function in functions:
            taken = keywords_taken_by(function, unread)
            reads_all = "problem" in parameters_of(function)
            unread = {} if reads_all else {k: v for k, v in unread.items() if k not in taken}
        for name in unread:
            raise NameError(f"the kernel declares the parameter '{name}', and has no such argument")

    def _bound(self, function: Callable[..., Any], inputs: Sequence[Any]) -> Callable[..., Any]:
        ops = [node.op for node in self._problem.nodes]
        is_of_onnx = len(ops) == 1 and ops[0].startswith(("ai.onnx.", "com.microsoft."))
        by_name = settings_taken_by_name(function, self._problem.inputs) if is_of_onnx else {}
        values = [None if slot in by_name else value for slot, value in enumerate(inputs)]
        keywords = self._keywords | {
            one.name: one.data.tolist()
            for slot, one in enumerate(self._problem.inputs)
            if one and slot in by_name
        }
        arguments = without_trailing_absent(values, function, keywords, pads=is_of_onnx)
        if is_of_onnx:
            self._check_inputs_have_parameters(function, arguments, keywords)
        return functools.partial(function, *arguments, **keywords)

    def _check_inputs_have_parameters(
        self, function: Callable[..., Any], arguments: Sequence[Any], keywords: Iterable[str]
    ) -> None:
        """Else an input past the last that the kernel knows would pass for an attribute."""
        (node,) = self._problem.nodes
        has_attribute = importlib.import_module("opgauge._host").has_attribute
        for slot, parameter in zip(range(len(arguments)), parameters_of(function).values()):
            name = parameter.name
            if parameter.kind is not parameter.POSITIONAL_OR_KEYWORD:
                continue
            given = next((one for one in self._problem.inputs[slot:] if one is not None), None)
            if given is None or given.name == name:
                continue
            if name in keywords or has_attribute(node.op, node.opset, name):
                raise Decline(
                    f"the kernel has no parameter for the input '{given.name}', "
                    f"which would land in '{name}'"
                )

    def _keywords_for(
        self, function: Callable[..., Any], *, takes_all_attributes: bool
    ) -> dict[str, Any]:
        parameters = parameters_of(function)
        taken = keywords_taken_by(function, self._attributes)
        for name in self._attributes:
            if name not in taken and takes_all_attributes and "problem" not in parameters:
                raise Decline(f"the kernel has no parameter for the attribute '{name}'")
        offered = {k: v for k, v in self._offered.items() if k in parameters}
        return offered | taken | keywords_taken_by(function, self._problem.parameters)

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
        for slot, source in self._aliases.items():
            self._buffers[slot] = self._inputs[source]
        call = self._bound(self._kernel, self._inputs)
        if "out" not in parameters_of(self._kernel):
            self._plain_call = call
        elif self._allocates:
            self._plain_call = functools.partial(self._call_with_new_buffers, call)
        else:
            self._plain_call = functools.partial(call, out=self._as_out(self._buffers))
        if self._context is not None:
            self._plain_call = self._context()(self._plain_call)
        if self._is_reference:
            self._plain_call = functools.partial(self._call_reference, self._plain_call)
        self.call = self._call_and_copy if self._copied_slots else self._plain_call

    def call_with_guarded_allocations(self) -> Any:
        if not self._guards_allocations:
            return self.call()
        self._guarded_memory = []
        with guarded_allocations(self._guarded_memory):
            return self.call()

    def _call_reference(self, call: Callable[[], Any]) -> tuple[Any, ...]:
        result, outputs = call(), self._problem.outputs
        result = tuple(result) if isinstance(result, list) else result
        # The slot of a case that lists no outputs. The others would silently go unchecked.
        is_unlisted = [output and output.name for output in outputs] == ["output"]
        if is_unlisted and isinstance(result, tuple) and len(result) > 1:
            raise WrongAnswer(f"gave {len(result)} outputs; list them in the case's 'outputs'")
        values = self._in_slots(result)
        self._errors = [value if isinstance(value, Within) else None for value in values]
        plain = self.materialize([v.values if isinstance(v, Within) else v for v in values])
        values = list(map(_rounded, plain, outputs))
        for slot in self._aliases:
            values[slot] = self._written_in_place(slot, values[slot])
        return tuple(values)

    def _written_in_place(self, slot: int, value: Any) -> Any:
        """A reference returns an alias's new value, or updates the input itself."""
        buffer = self._buffers[slot]
        if value is not None and value is not buffer:
            if tuple(value.shape) != tuple(buffer.shape):
                raise WrongAnswer(
                    f"gave shape {list(value.shape)} for an alias of shape {list(buffer.shape)}"
                )
            buffer[...] = value
        return buffer

    def allowed_errors(self) -> tuple[str, list[Any]]:
        """What the reference's last call said through `Within`."""

        def error_of(within: Within) -> np.ndarray[Any, Any]:
            error = storable(self._memory.plain(within.error)).astype(np.float64)
            if (error < 0).any():
                raise ValueError("Within takes an absolute error, which cannot be negative")
            shape = tuple(np.shape(within.values))
            try:
                return np.array(np.broadcast_to(error, shape), order="C")
            except ValueError:
                raise ValueError(
                    f"Within's error of shape {list(error.shape)} does not broadcast to its "
                    f"values' {list(shape)}"
                ) from None

        stated = self._errors if any(self._errors) else []
        return describe_arrays([within and error_of(within) for within in stated])

    def follow(self, text: str) -> tuple[str, list[Any]]:
        """As Kernel::follow, in src/worker/child/engine.hpp."""
        has_packed = any(o and _dtypes.is_sub_byte(o.dtype) for o in self._problem.outputs)
        if not self._is_torch_reference or has_packed:
            return describe_arrays([])
        from opgauge._ties import follow_ties

        wires = json.loads(text)
        got = [wire and storable(copy_of(wire, "torch")) for wire in wires]
        saved = [(value, value.clone()) for value in self._inputs if value is not None]

        def call_afresh() -> list[Any]:
            for value, original in saved:
                value.detach().copy_(original)
            values = zip(self._plain_call(), self._buffers, wires)
            return [wire and (buffer if value is None else value) for value, buffer, wire in values]

        return describe_arrays(follow_ties(call_afresh, got))

    @staticmethod
    def _as_out(buffers: list[Any]) -> Any:
        return buffers[0] if len(buffers) == 1 else tuple(buffers)

    def _call_with_new_buffers(self, call: Callable[..., Any]) -> Any:
        self._buffers = []  # freed first, as a loop would
        self._buffers = [self._new_buffer(output) for output in self._problem.outputs]
        return call(out=self._as_out(self._buffers))

    def _new_buffer(self, output: Descriptor | None) -> Any:
        if output is None or -1 in output.shape:
            return None
        return self._memory.allocate(output) if output.alias is None else self._inputs[output.alias]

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
        returned = [slot for slot in requested if slot not in self._aliases]
        aliased = [self._inputs[source] for source in self._aliases.values()]
        omits_aliases = aliased and not any(value is one for value in values for one in aliased)
        if omits_aliases and len(values) == len(returned):
            placed = dict(zip(returned, values))
            return [placed.get(slot) for slot in range(slots)]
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
        takes_out = "out" in parameters_of(self._kernel)
        described: list[dict[str, Any] | None] = [None] * len(values)
        for slot, output in enumerate(self._problem.outputs):
            # An alias is judged by what its memory holds, whatever was returned for it.
            if output is None or slot in self._aliases:
                continue
            buffer = self._buffers[slot]
            if values[slot] is None and takes_out:
                values[slot] = buffer
            if values[slot] is None:
                advice = '; if it works in place, give the case an output with "alias": "INPUT"'
                is_silent = result is None and not self._aliases
                raise WrongAnswer(f"returned no output '{output.name}'{advice * is_silent}")
            values[slot] = self._memory.readable(values[slot], output.name)
            region = self._memory.region(values[slot])
            if buffer is not None and not self._allocates and region == self._memory.region(buffer):
                continue
            described[slot] = vars(self._memory.as_output(region, output))
            if self._is_free_view(region, output):
                self._copied_slots.add(slot)
                self.call = self._call_and_copy
        return json.dumps(described), values
