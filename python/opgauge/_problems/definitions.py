"""Reads the JSON files that FlashInfer-Bench and SOL-ExecBench share."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

import torch

from opgauge._problems.trial import BadInput, Json, described

_KINDS = {dict: "an object", list: "a list", str: "a string", int: "an integer", bool: "a bool"}


def member(parent: Any, key: str, kind: type, place: str, default: Any = None) -> Any:
    if not isinstance(parent, dict):
        raise BadInput(f"{place}: expected an object")
    value = default if parent.get(key) is None else parent[key]
    if type(value) is not kind:
        problem = "is missing" if value is None else f"must be {_KINDS[kind]}"
        raise BadInput(f"{place}: '{key}' {problem}")
    return value


def _text_of(file: Path) -> str:
    try:
        return file.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise BadInput(f"{file}: is not UTF-8, at byte {error.start}") from error


def _parsed(text: str, file: Path, first_line: int = 1) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        line = first_line + error.lineno - 1
        raise BadInput(f"{file}:{line}:{error.colno}: not JSON: {error.msg}") from error


@dataclass(frozen=True)
class Operand:
    dtype: Any
    axes: list[str] | None  # None for a Python scalar
    description: str

    def shape(self, sizes: Mapping[str, int]) -> list[int]:
        return [int(axis) if axis.isdigit() else sizes[axis] for axis in self.axes or ()]


class Definition:
    def __init__(self, file: Path) -> None:
        self.file = file
        whole, place = _parsed(_text_of(file), file), str(file)
        self.name: str = member(whole, "name", str, place)
        self.op_type: str = member(whole, "op_type", str, place, "")
        self.reference: str = member(whole, "reference", str, place)
        self.constraints: list[str] = member(whole, "constraints", list, place, [])
        self.custom_inputs: str = member(whole, "custom_inputs_entrypoint", str, place, "")
        self.constants: dict[str, int] = {}
        self.variables: list[str] = []
        self.expressions: dict[str, str] = {}
        for name, axis in member(whole, "axes", dict, place).items():
            self._read_axis(name, axis, f"{place}: axis '{name}'")
        self.inputs, self.outputs = (
            {
                name: self._read_operand(operand, f"{place}: {key[:-1]} '{name}'")
                for name, operand in member(whole, key, dict, place).items()
            }
            for key in ("inputs", "outputs")
        )

    def _read_axis(self, name: str, axis: Any, place: str) -> None:
        kind = member(axis, "type", str, place)
        if kind == "const":
            self.constants[name] = member(axis, "value", int, place)
        elif kind == "expr":
            self.expressions[name] = member(axis, "expression", str, place)
        elif kind == "var":
            self.variables.append(name)
        else:
            raise BadInput(f"{place}: type '{kind}' is none of const, var and expr")

    def _read_operand(self, operand: Any, place: str) -> Operand:
        name = member(operand, "dtype", str, place)
        dtype = getattr(torch, "float4_e2m1fn_x2" if name == "float4_e2m1" else name, None)
        if not isinstance(dtype, torch.dtype):
            raise BadInput(f"{place}: PyTorch has no dtype '{name}'")
        axes = None
        if operand.get("shape") is not None:
            axes = list(map(str, member(operand, "shape", list, place)))
        for axis in axes or ():
            if not axis.isdigit() and axis not in (
                *self.constants,
                *self.variables,
                *self.expressions,
            ):
                raise BadInput(f"{place}: no axis is named '{axis}'")
        return Operand(dtype, axes, member(operand, "description", str, place, ""))

    def resolved(self, sizes: Mapping[str, int]) -> dict[str, int]:
        """With the axes that follow from these."""
        known = dict(sizes)
        for name, expression in self.expressions.items():
            place = f"{self.file}: axis '{name}'"
            try:
                # A definition is trusted: its reference is code too.
                value = eval(expression, {"__builtins__": {}}, known)
            except Exception as error:
                raise BadInput(f"{place}: {described(error)}") from error
            if not isinstance(value, (int, float)) or value != int(value) or value < 0:
                raise BadInput(f"{place}: {expression} is {value}, which is no extent")
            known[name] = int(value)
        return known

    def broken_constraints(self, sizes: Mapping[str, int]) -> list[str]:
        def holds(constraint: str) -> bool:
            try:
                return bool(eval(constraint, {}, dict(sizes)))
            except Exception:  # it speaks of tensors, or is prose
                return True

        return [constraint for constraint in self.constraints if not holds(constraint)]


@dataclass(frozen=True)
class Workload:
    name: str
    place: str
    axes: dict[str, int]
    inputs: dict[str, Json]
    tolerance: Json


def _read_inputs(body: Any, place: str, definition: Definition) -> dict[str, Json]:
    inputs: dict[str, Json] = member(body, "inputs", dict, place)
    for name, given in inputs.items():
        where = f"{place}: input '{name}'"
        kind = member(given, "type", str, where)
        if name not in definition.inputs:
            raise BadInput(f"{where}: the definition has only {', '.join(definition.inputs)}")
        if kind == "safetensors":
            member(given, "path", str, where)
            member(given, "tensor_key", str, where)
        elif kind == "scalar" and not isinstance(given.get("value"), (int, float)):
            raise BadInput(f"{where}: 'value' must be a number or a bool")
        elif kind == "custom" and not definition.custom_inputs:
            raise BadInput(f"{where}: the definition has no custom_inputs_entrypoint")
        elif kind not in ("random", "scalar", "custom"):
            raise BadInput(f"{where}: type '{kind}' is none of random, scalar, safetensors, custom")
    return inputs


def read_workloads(file: Path, definition: Definition) -> tuple[list[Workload], bool]:
    """Also says whether the lines are bare workloads, as SOL-ExecBench's are."""
    workloads: list[Workload] = []
    is_bare = True
    for number, line in enumerate(_text_of(file).split("\n"), 1):
        if not line.strip():
            continue
        body, place = _parsed(line, file, number), f"{file}:{number}"
        if member(body, "definition", str, place, definition.name) != definition.name:
            continue
        if "workload" in body:
            body, is_bare = member(body, "workload", dict, place), False
        given = member(body, "axes", dict, place)
        axes = {name: member(given, name, int, f"{place}: axes") for name in definition.variables}
        for name in [name for name, extent in axes.items() if extent < 0]:
            raise BadInput(f"{place}: axis '{name}' is negative")
        name = member(body, "uuid", str, place, f"line-{number}")
        if any(name == other.name for other in workloads):
            name += f"-line-{number}"
        inputs = _read_inputs(body, place, definition)
        workloads.append(
            Workload(name, place, axes, inputs, member(body, "tolerance", dict, place, {}))
        )
    if not workloads:
        raise BadInput(f"{file}: has no workload for '{definition.name}'")
    return workloads, is_bare


@dataclass(frozen=True)
class Solution:
    sources: dict[str, bytes]
    entry_file: str
    entry_function: str
    languages: list[str]
    takes_outputs: bool


def read_solution(file: Path, definition: Definition) -> Solution:
    """A Python file stands for a solution whose `run` returns its outputs."""
    if file.suffix == ".py":
        return Solution({"main.py": file.read_bytes()}, "main.py", "run", ["python"], False)
    whole, place = _parsed(_text_of(file), file), str(file)
    solved = member(whole, "definition", str, place, definition.name)
    if solved != definition.name:
        raise BadInput(f"{place}: solves '{solved}', not '{definition.name}'")
    sources = {}
    for number, source in enumerate(member(whole, "sources", list, place), 1):
        where = f"{place}: source {number}"
        path = PurePosixPath(member(source, "path", str, where))
        if path.is_absolute() or ".." in path.parts or not path.parts:
            raise BadInput(f"{where}: '{path}' must name a file inside the solution")
        if source.get("content") is None and (file.parent / path).is_file():
            sources[str(path)] = (file.parent / path).read_bytes()
        else:
            sources[str(path)] = member(source, "content", str, where).encode()
    spec, place = member(whole, "spec", dict, place), f"{place}: spec"
    entry_file, _, function = member(spec, "entry_point", str, place).partition("::")
    entry_file = str(PurePosixPath(entry_file))
    if entry_file not in sources or not function:
        raise BadInput(f"{place}: 'entry_point' must be FILE::FUNCTION, with one of the sources")
    languages = member(spec, "languages", list, place, [spec.get("language", "python")])
    takes_outputs = member(spec, "destination_passing_style", bool, place, True)
    return Solution(sources, entry_file, function, list(map(str, languages)), takes_outputs)
