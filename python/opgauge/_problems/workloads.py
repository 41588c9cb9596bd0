"""The trials of a definition, which are one for each workload."""

from __future__ import annotations

import functools
import importlib
import json
import math
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from opgauge._problems import shrinking
from opgauge._problems.definitions import (
    Definition,
    Solution,
    Workload,
    read_solution,
    read_workloads,
)
from opgauge._problems.entry import Entry
from opgauge._problems.flashinfer import FlashInferBench
from opgauge._problems.solexecbench import SolExecBench
from opgauge._problems.tensors import stored_tensor
from opgauge._problems.trial import BadInput, Contest, Declined, Fault, Request, Trial, described

_REFERENCE = "opgauge_reference"
_PACKAGE = "opgauge_solution"
Sizes = dict[str, int]


class _Run:
    def __init__(
        self,
        request: Request,
        definition: Definition,
        workload: Workload,
        file: Path,
        is_bare: bool,
    ) -> None:
        self._request = request
        self._definition = definition
        self._workload = workload
        self._file = file
        self.rules = (SolExecBench if is_bare else FlashInferBench)(definition, workload)
        self._kinds = dict.fromkeys(definition.inputs, "random")
        self._kinds |= {name: given["type"] for name, given in workload.inputs.items()}

    def _entry(self, module: str, function: str, sizes: Sizes, allocator: str | None) -> Entry:
        outputs = self._definition.outputs.items()
        forms = {name: (operand.shape(sizes), operand.dtype) for name, operand in outputs}
        return Entry(module, function, list(self._definition.inputs), forms, allocator)

    def _inputs(self, sizes: Sizes, device: str) -> list[Any]:
        definition, given = self._definition, self._workload.inputs
        values = {name: one["value"] for name, one in given.items() if one["type"] == "scalar"}
        if "custom" in self._kinds.values():
            make = getattr(importlib.import_module(_REFERENCE), definition.custom_inputs)
            made = make(sizes | values, torch.device(device))
            values |= {name: made[name] for name, kind in self._kinds.items() if kind == "custom"}
        for name, operand in definition.inputs.items():
            shape = operand.shape(sizes)
            if self._kinds[name] == "random":
                drawn = self.rules.drawn(name, operand, shape)
                values[name] = drawn.item() if operand.axes is None else drawn
            elif self._kinds[name] == "safetensors" and device == "meta":
                values[name] = torch.empty(shape, dtype=operand.dtype)
            elif self._kinds[name] == "safetensors":
                place = f"{self._workload.place}: input '{name}'"
                values[name] = stored_tensor(given[name], shape, operand.dtype, self._file, place)
        ordered = [values[name] for name in definition.inputs]
        return [one.to(device) if torch.is_tensor(one) else one for one in ordered]

    def _shrunk(self, start: Sizes, limit: int) -> tuple[Sizes, int]:
        definition = self._definition
        operands = (*definition.inputs.values(), *definition.outputs.values())
        stored = [
            definition.inputs[name] for name, kind in self._kinds.items() if kind == "safetensors"
        ]
        whole = definition.resolved(start)

        def declared(free: Sizes) -> list[int]:
            sizes = definition.resolved(free)
            if definition.broken_constraints(sizes) != definition.broken_constraints(whole):
                raise ValueError("a constraint is broken")
            if any(operand.shape(sizes) != operand.shape(whole) for operand in stored):
                raise ValueError("a stored tensor has its shape")
            return [math.prod(operand.shape(sizes)) for operand in operands]

        def computed(free: Sizes) -> list[int]:
            sizes, stated = definition.resolved(free), declared(free)
            with shrinking.counting_elements() as counts:
                self._entry(_REFERENCE, "run", sizes, None)(*self._inputs(sizes, "meta"))
            return stated + counts

        variables, constants = (
            [[name] for name in names if name not in self._request.sizes]
            for names in (definition.variables, definition.constants)
        )
        try:
            computed(start)
        except Exception:  # it needs its inputs' values, so it cannot say which constants it takes
            return shrinking.shrunk(start, variables, declared, limit)
        # A solution may rely on the constants, so they stay if they can.
        sizes, largest = shrinking.shrunk(start, variables, computed, limit)
        if largest <= limit:
            return sizes, largest
        return shrinking.shrunk(start, variables + constants, computed, limit)

    def _sizes(self, trial: Trial) -> Sizes:
        definition, limit = self._definition, self._request.max_elements
        full = definition.constants | self._workload.axes
        sizes = full | dict(self._request.sizes)
        known = definition.broken_constraints(definition.resolved(full))
        for constraint in definition.broken_constraints(definition.resolved(sizes)):
            if constraint not in known:
                raise BadInput(f"{self._workload.place}: --size breaks '{constraint}'")
        if limit:
            sizes, largest = self._shrunk(sizes, limit)
            trial.warnings += shrinking.shortfall(largest, limit)
        trial.resized |= {
            name: (old, sizes[name]) for name, old in full.items() if old != sizes[name]
        }
        return definition.resolved(sizes)

    def _own_check(self, kernel: Entry, reference: Entry, sizes: Sizes, device: str) -> Fault:
        for _ in range(self.rules.draws):
            inputs = self._inputs(sizes, device)
            wanted = reference(*inputs)
            for (name, want), got in zip(wanted.items(), kernel(*inputs).values()):
                if (got.dtype, got.shape) != (want.dtype, want.shape):
                    found, right = (f"{one.dtype} {list(one.shape)}" for one in (got, want))
                    return f"output '{name}': is {found}, not {right}"
                if fault := self.rules.fault(got, want):
                    return f"output '{name}': {fault}"
        return None

    def set_up(self, solution: Solution, trial: Trial, device: str) -> Callable[[], Contest]:
        if not solution.entry_file.endswith(".py"):
            languages = ", ".join(solution.languages)
            raise Declined(f"a solution in {languages} needs {self.rules.name}'s own builder")
        for language in set(solution.languages) - {"python", "pytorch", "triton"}:
            if device == "cpu":
                raise Declined(f"a solution in {language} needs a GPU, and PyTorch finds none")
        if self._definition.op_type == "sampling":
            raise Declined("a sampler's outputs are random")
        try:
            sizes = self._sizes(trial)
            reference = self._entry(_REFERENCE, "run", sizes, None)
            torch.manual_seed(0)
            inputs = self._inputs(sizes, device)
        except (BadInput, Declined):
            raise
        except Exception as error:
            cause = described(error, self._request.folder / f"{_REFERENCE}.py")
            raise BadInput(f"{self._definition.file}: reference: {cause}") from error

        def load() -> Contest:
            # One benchmark imports the sources as a package, and the other from their folder.
            sys.path.append(str(self._request.folder / _PACKAGE))
            module = f"{_PACKAGE}.{solution.entry_file.removesuffix('.py').replace('/', '.')}"
            allocator = "zeros" if self.rules.zeroes_outputs else "empty"
            passed = allocator if solution.takes_outputs else None
            kernel = self._entry(module, solution.entry_function, sizes, passed)
            own_check = functools.partial(self._own_check, kernel, reference, sizes, device)
            return Contest(kernel, reference, inputs, own_check)

        return load


def _workloads_of(definition: Path) -> Path:
    """Beside it, or in a data set's `workloads`, which mirrors its `definitions`."""
    places = [definition.with_suffix(".jsonl"), definition.with_name("workload.jsonl")]
    lines = places[0].absolute()
    for folder in lines.parents:
        if folder.name == "definitions":
            places.append(folder.with_name("workloads") / lines.relative_to(folder))
    for place in places:
        if place.is_file():
            return place
    raise BadInput(f"{definition}: found no workloads for it; name their file with --workloads")


def trials(request: Request) -> list[Trial]:
    file = request.problem / "definition.json" if request.problem.is_dir() else request.problem
    definition = Definition(file)
    lines = request.workloads or _workloads_of(file)
    workloads, is_bare = read_workloads(lines, definition)
    solution = read_solution(request.solution, definition)
    settable = [*definition.variables, *definition.constants]
    for name in request.sizes.keys() - set(settable):
        raise BadInput(f"--size {name}: the axes that can be set are {', '.join(settable)}")
    (request.folder / f"{_REFERENCE}.py").write_text(definition.reference, encoding="utf-8")
    for path, content in solution.sources.items():
        source = request.folder / _PACKAGE / path
        source.parent.mkdir(parents=True, exist_ok=True)
        source.write_bytes(content)
    distinct: dict[str, Trial] = {}
    for workload in workloads:
        run = _Run(request, definition, workload, lines, is_bare)
        set_up = functools.partial(run.set_up, solution)
        # --size can make many workloads one.
        key = json.dumps([workload.axes | dict(request.sizes), workload.inputs, workload.tolerance])
        distinct.setdefault(key, Trial(definition.name, workload.name, run.rules.name, set_up))
    return list(distinct.values())
