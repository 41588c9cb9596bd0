"""Calls an engine's @engine.inputs and @engine.check functions."""

from __future__ import annotations

import traceback
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from opgauge import _dtypes
from opgauge._case_data import storable
from opgauge._memory import Memory, describe_arrays
from opgauge._signatures import keywords_taken_by, parameters_of
from opgauge.engine import Descriptor, Problem, Variant


class BadInputs(Exception):
    """What an @engine.inputs function returned cannot be the case's inputs."""


def _offered(problem: Problem) -> dict[str, Any]:
    attributes = problem.nodes[0].attributes if len(problem.nodes) == 1 else {}
    return {**attributes, "problem": problem}


def _in_slots(drawn: Any, inputs: Sequence[Descriptor | None]) -> list[Any]:
    names = [descriptor.name if descriptor else None for descriptor in inputs]
    present = [name for name in names if name is not None]
    if not isinstance(drawn, Mapping):
        values = list(drawn) if isinstance(drawn, (tuple, list)) else [drawn]
        if len(values) == len(names):
            return values
        if len(values) != len(present):
            raise BadInputs(f"gave {len(values)} values for the inputs {', '.join(present)}")
        drawn = dict(zip(present, values))
    for name in drawn.keys() - set(present):
        raise BadInputs(f"gave '{name}', and the case's inputs are {', '.join(present)}")
    return [drawn.get(name) for name in names]


def _as_input(value: Any, wanted: Descriptor) -> np.ndarray[Any, Any]:
    """In the input's dtype, or in a wider one that the harness then rounds."""
    array = storable(value if hasattr(value, "dtype") else np.asarray(value))
    if array.shape != wanted.shape:
        raise BadInputs(
            f"gave shape {list(array.shape)} for '{wanted.name}', which has {list(wanted.shape)}"
        )
    row = _dtypes.table()[wanted.dtype]
    if not np.can_cast(
        array.dtype, {"f": "longdouble", "c": "clongdouble"}.get(row.kind, "int64"), "same_kind"
    ):
        raise BadInputs(f"gave {array.dtype} for '{wanted.name}', which is {wanted.dtype}")
    if row.kind in "iu" and array.size:
        low = -(1 << row.bits - 1) if row.kind == "i" else 0
        for end in (int(array.min()), int(array.max())):
            if not low <= end < low + (1 << row.bits):
                raise BadInputs(f"gave {end} for '{wanted.name}', which {wanted.dtype} cannot hold")
    return array.astype(wanted.dtype if row.is_in_numpy else array.dtype.newbyteorder("="))


def draw_inputs(
    hook: Variant, problem: Problem, dims: Mapping[str, int], seed: int
) -> tuple[str, list[Any]]:
    named = parameters_of(hook.function)
    keywords = {name: value for name, value in _offered(problem).items() if name in named}
    keywords |= keywords_taken_by(hook.function, dims)
    for name, parameter in list(named.items())[1:]:
        is_variadic = parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        if name not in keywords and parameter.default is parameter.empty and not is_variadic:
            raise BadInputs(f"it takes '{name}', which the case has in neither 'dims' nor 'attrs'")
    drawn = hook.function(np.random.default_rng(seed), **keywords)
    arrays = [
        None if value is None or wanted is None else _as_input(value, wanted)
        for value, wanted in zip(_in_slots(drawn, problem.inputs), problem.inputs)
    ]
    return describe_arrays(arrays)


def copy_of(wire: dict[str, Any] | None, tensors: str) -> Any:
    if wire is None:
        return None
    descriptor = Descriptor.dense("", wire["dtype"], wire["shape"])
    # A check wants values, which only NumPy can hold in a sub-byte type.
    memory = Memory("numpy" if _dtypes.is_sub_byte(descriptor.dtype) else tensors, "cpu")
    return memory.dense_copy(memory.view(descriptor, wire["address"]))


def check_answer(hook: Variant, problem: Problem, request: Mapping[str, Any]) -> str:
    """Why the answer is wrong; empty if it is right."""
    inputs, got, want = (
        tuple(copy_of(wire, hook.tensors) for wire in request[key])
        for key in ("inputs", "got", "want")
    )
    offered = _offered(problem)
    named = list(parameters_of(hook.function))[3:]
    try:
        verdict = hook.function(inputs, got, want, **{k: offered[k] for k in named if k in offered})
    except AssertionError as error:
        frames = traceback.extract_tb(error.__traceback__)[1:]
        own = [frame for frame in frames if frame.filename == frames[0].filename][-1]
        why = " ".join(str(error).split())[:1000] or own.line or "an assertion failed"
        return f"{why} ({own.filename}:{own.lineno})"
    # A function that returns its verdict must not pass everything.
    return "" if verdict is None or bool(verdict) else f"it returned {verdict!r}"
