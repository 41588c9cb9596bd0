"""KernelBench: a file with Model, and a solution with ModelNew."""

from __future__ import annotations

import ast
import functools
import importlib
import marshal
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from types import CodeType
from typing import Any

import torch
from torch import nn

from opgauge._check.weights import are_built_alike
from opgauge._problems import shrinking
from opgauge._problems.constants import Source
from opgauge._problems.trial import BadInput, Contest, Declined, Fault, Request, Trial, described

_SEED = 42
_DRAWS = 5
_TOLERANCE = 1e-4
_REQUIRED = ("Model", "get_inputs", "get_init_inputs")
_LOADER = "__file__ = {file!r}\nexec(__import__('marshal').loads({code!r}))"
Names = Mapping[str, Any]


def _imported(name: str, code: CodeType, folder: Path) -> Names:
    """Through a file, so that a worker can import what cannot be pickled."""
    loader = _LOADER.format(file=code.co_filename, code=marshal.dumps(code))
    (folder / f"{name}.py").write_text(loader, encoding="utf-8")
    importlib.invalidate_caches()
    return vars(importlib.import_module(name))


def _executed(code: CodeType) -> Names:
    names = {"__name__": "opgauge_problem", "__file__": code.co_filename}
    exec(code, names)
    if missing := [name for name in _REQUIRED if name not in names]:
        raise BadInput(f"{code.co_filename}: a KernelBench problem must define {missing[0]}")
    return names


def _is_size(value: Any) -> bool:
    return type(value) is int or (isinstance(value, (tuple, list)) and all(map(_is_size, value)))


def choose_sizes(trial: Trial, source: Source, request: Request) -> dict[int, int]:
    """What each integer of the problem becomes."""

    def measure(values: dict[int, int]) -> list[int]:
        with shrinking.counting_elements() as counts:
            problem = _executed(source.compiled(source, values, request.sizes))
            problem["Model"](*problem["get_init_inputs"]())(*problem["get_inputs"]())
        return counts

    values = {value: value for value in sorted(source.integers())}
    if request.max_elements:
        groups = [[value] for value in values]
        values, largest = shrinking.shrunk(values, groups, measure, request.max_elements)
        trial.warnings += shrinking.shortfall(largest, request.max_elements)
    with torch.device("meta"):
        old = _executed(source.compiled(source, {}, {}))
        new = _executed(source.compiled(source, values, request.sizes))
    for name in source.names():
        if name in old and _is_size(old[name]) and old[name] != new[name]:
            trial.resized[name] = (old[name], new[name])
        elif name not in old and name in request.sizes:
            trial.resized[name] = (None, request.sizes[name])
    for literal in sorted(source.integers(within=ast.FunctionDef)):
        if values[literal] != literal:
            trial.resized[f"literal {literal}"] = (None, values[literal])
    return values


def _on(device: str, values: Sequence[Any], dtype: Any = None) -> list[Any]:
    return [one.to(device, dtype) if torch.is_tensor(one) else one for one in values]


def _built(kind: Any, problem: Names, device: str) -> Any:
    torch.manual_seed(_SEED)
    arguments = _on(device, problem["get_init_inputs"]())
    torch.manual_seed(_SEED)
    return kind(*arguments).to(device, torch.float32)


def _dropout_layers(model: Any) -> list[Any]:
    def drops(layer: Any) -> bool:
        if isinstance(layer, (nn.RNNBase, nn.MultiheadAttention)):
            return bool(layer.dropout)
        return isinstance(layer, nn.modules.dropout._DropoutNd) and bool(layer.p)

    return list(filter(drops, model.modules()))


def _stop_dropout(model: Any, solution: Any) -> None:
    # A fused kernel looks at its model's mode, but that mode also changes what BatchNorm computes.
    keeps_mode = any(getattr(one, "track_running_stats", False) for one in model.modules())
    for whole in (model, solution):
        for layer in _dropout_layers(whole) if keeps_mode else [whole]:
            layer.eval()


def _own_check(problem: Names, solution_kind: Any, device: str) -> Fault:
    """As it does, with both models in training and every input cast to float32."""
    model, solution = (_built(kind, problem, device) for kind in (problem["Model"], solution_kind))
    torch.manual_seed(_SEED)
    for seed in [int(torch.randint(0, 2**32 - 1, (1,))) for _ in range(_DRAWS)]:
        torch.manual_seed(seed)
        inputs = _on(device, problem["get_inputs"](), torch.float32)
        torch.manual_seed(seed)
        try:
            want = model(*inputs)
        except Exception as error:
            raise Declined(f"Model raises on float32 inputs: {described(error)}") from error
        got = solution(*inputs)
        if got.shape != want.shape:
            return f"shape {list(got.shape)}, not {list(want.shape)}"
        if not torch.allclose(want, got, atol=_TOLERANCE, rtol=_TOLERANCE):
            aside = "; it leaves dropout on" if _dropout_layers(model) else ""
            return f"off by up to {(want - got).abs().max():.3g}{aside}"
    return None


def _inputs(problem: Names, device: str) -> list[Any]:
    """In float32, as solutions expect them, unless the model needs its integers."""
    torch.manual_seed(_SEED)
    drawn = _on(device, problem["get_inputs"]())
    cast = _on(device, drawn, torch.float32)
    if any(torch.is_tensor(one) and one.dtype != torch.float32 for one in drawn):
        try:
            _built(problem["Model"], problem, device)(*cast)
        except (RuntimeError, ValueError, IndexError):
            return drawn
    return cast


def _set_up(source: Source, request: Request, trial: Trial, device: str) -> Callable[[], Contest]:
    try:
        values = choose_sizes(trial, source, request)
        code = source.compiled(source, values, request.sizes)
        problem = _imported("opgauge_problem", code, request.folder)
        model = _built(problem["Model"], problem, device)
        inputs = _inputs(problem, device)
    except BadInput:
        raise
    except Exception as error:
        raise BadInput(f"{request.problem}: {described(error, source.file)}") from error

    def load() -> Contest:
        sys.path.append(str(request.solution.absolute().parent))
        code = Source(request.solution).compiled(source, values, request.sizes)
        names = _imported("opgauge_solution", code, request.folder)
        if "ModelNew" not in names:
            raise NameError("it defines no ModelNew")
        solution = _built(names["ModelNew"], problem, device)
        if _dropout_layers(model):
            _stop_dropout(model, solution)
            trial.warnings.append("dropout is off in both models")
        # Nothing in this format says how a solution's own tensors follow from the model's.
        keep_weights = not are_built_alike(solution, model)
        if keep_weights:
            trial.warnings.append("weights are not probed, as ModelNew's differ from Model's")
        own_check = functools.partial(_own_check, problem, names["ModelNew"], device)
        return Contest(solution, model, inputs, own_check, keep_weights)

    return load


def trials(request: Request) -> list[Trial]:
    if request.workloads:
        raise BadInput("--workloads is for a definition; a KernelBench problem has its own inputs")
    try:
        source = Source(request.problem)
    except (SyntaxError, ValueError) as error:
        raise BadInput(f"{request.problem}: {error}") from error
    for name in request.sizes.keys() - set(source.names()):
        known = ", ".join(source.names())
        raise BadInput(f"--size {name}: {request.problem} sets only {known or 'no name'}")
    set_up = functools.partial(_set_up, source, request)
    return [Trial("KernelBench", request.problem.stem, "KernelBench", set_up)]
