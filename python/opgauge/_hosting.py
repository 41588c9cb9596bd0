"""Loads an engine's file, and answers the native worker's questions about it."""

from __future__ import annotations

import contextlib
import dataclasses
import faulthandler
import functools
import importlib
import importlib.util
import json
import os
import sys
import traceback
import types
from pathlib import Path
from typing import Any

import numpy as np

from opgauge import _dtypes, _hooks
from opgauge._allocations import Overrun
from opgauge._installation import is_users
from opgauge._job import Job, WrongAnswer
from opgauge._memory import packs_elements
from opgauge.engine import Decline, Descriptor, Engine, Node, Problem, Variant, parameter_text

_PIP_NAMES = {"sklearn": "scikit-learn", "yaml": "pyyaml"}
_PACKED, _ONE_PER_BYTE = range(2)  # the native Packing
_KERNELS, _REFERENCES, _REFERENCES_FIRST, _COMPILED = range(4)  # the native EngineRole
_CRASH_DESCRIPTOR = 5  # the native worker_crash_number
_LONGEST_TRACEBACK = 8000


class LoadError(Exception):
    """Its message is shown as it stands."""


def run_command_line(arguments: list[str]) -> int:
    # After NumPy, so that an environment with a C++ runtime of its own has loaded that one.
    from opgauge import _host

    sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    if arguments == ["worker"]:
        faulthandler.enable(_CRASH_DESCRIPTOR, all_threads=False)
    return _host.main(arguments, HostedEngine)


def explain(error: BaseException) -> tuple[str, str, str]:
    """The status, the reason and the traceback for what an engine raised."""
    ours = str(Path(__file__).parent / "_")
    trace = traceback.TracebackException.from_exception(error)
    trace.stack[:] = [
        frame for frame in trace.stack if not frame.filename.startswith((ours, "<frozen"))
    ]
    text = "".join(trace.format())[-_LONGEST_TRACEBACK:] if trace.stack else ""
    return (*_status_and_reason(error, trace.stack), text.encode(errors="replace").decode())


def _status_and_reason(error: BaseException, frames: traceback.StackSummary) -> tuple[str, str]:
    if isinstance(error, Decline):
        return "declined", str(error) or "declined with no reason"
    if isinstance(error, (WrongAnswer, Overrun)):
        return "wrong", str(error)
    if isinstance(error, (LoadError, _hooks.BadInputs)):
        return "error", str(error)
    if isinstance(error, ModuleNotFoundError) and error.name and "." not in error.name:
        package = _PIP_NAMES.get(error.name, error.name)
        command = f"{sys.executable} -m pip install {package}"
        return "error", f"{error.name} is not installed; use --python, or: {command}"
    if isinstance(error, SystemExit):
        return "crashed", f"called exit({error.code}) without an answer"
    # The engine's own line helps more than one deep inside a framework.
    own = [frame for frame in frames if frame.filename == frames[0].filename]
    place = f" ({own[-1].filename}:{own[-1].lineno})" if own else ""
    return "error", f"{type(error).__name__}: {str(error).strip()[:1000]}{place}"


def _import_engines(location: str) -> list[Engine]:
    if location.endswith(".py"):
        path = Path(location).resolve()
        spec = importlib.util.spec_from_file_location("__opgauge_engine__", path)
        assert spec is not None
        assert spec.loader is not None
        module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        # Last, so that a file named torch.py can still import torch.
        sys.path.append(str(path.parent))
        # Python tells versions of a file apart by the second, and a kernel may change sooner.
        sys.dont_write_bytecode = True
        spec.loader.exec_module(module)
    else:
        module = importlib.import_module(f"opgauge.engines.{location.replace('-', '_')}_engine")
    found = [value for value in vars(module).values() if isinstance(value, Engine)]
    return sorted(found, key=lambda engine: engine is not vars(module).get("engine"))


def _stored_values(wire: dict[str, Any]) -> np.ndarray[Any, Any]:
    """Those of a constant or a tensor attribute, which travel as the bits of their parts."""
    dtype = _dtypes.numpy_dtype(wire["dtype"])
    width = dtype.itemsize // (2 if dtype.kind == "c" else 1)
    return np.array(wire["constant"], f"i{width}").view(dtype).reshape(wire["shape"])


def _attribute(wire: dict[str, Any], is_boolean: bool) -> Any:
    ((kind, value),) = wire.items()
    if kind == "tensor":
        return _stored_values(value)[()]
    convert = bool if is_boolean else float if kind.startswith("float") else lambda same: same
    return list(map(convert, value)) if isinstance(value, list) else convert(value)


def _descriptor(wire: dict[str, Any] | None) -> Descriptor | None:
    if wire is None:
        return None
    dense = Descriptor.dense(wire["name"], wire["dtype"], wire["shape"])
    data = None
    # A torch kernel needs no ml_dtypes, and still gets such a setting in its call.
    with contextlib.suppress(Decline):
        data = _stored_values(wire) if "constant" in wire else None
    return dataclasses.replace(
        dense,
        strides=tuple(wire["strides"]) or dense.strides,
        data=data,
        constant=wire.get("is_weight", False),
        alias=wire.get("alias"),
    )


def _problem(wire: dict[str, Any]) -> Problem:
    nodes = tuple(
        Node(
            node["op"],
            node["opset"],
            {
                name: _attribute(value, name in node.get("booleans", ()))
                for name, value in node["attributes"].items()
            },
            tuple(node["inputs"]),
            tuple(node["outputs"]),
        )
        for node in wire["nodes"]
    )
    inputs, outputs = (tuple(map(_descriptor, wire[key])) for key in ("inputs", "outputs"))
    return Problem(nodes, inputs, outputs, wire.get("precision"))


def _parameter_value(text: str, declared: tuple[Any, ...]) -> Any:
    for value in declared:
        if text in (parameter_text(value), str(value)):
            return value
    try:
        return text if isinstance(declared[0], str) else json.loads(text)
    except ValueError:
        return text


def _users_modules() -> list[str]:
    """The files of those that are loaded."""
    modules = [one for one in list(sys.modules.values()) if type(one) is types.ModuleType]
    files = (
        vars(one).get("__file__") for one in modules if "__file__" in vars(one) and is_users(one)
    )
    return [file for file in files if isinstance(file, str) and os.path.isabs(file)]


def _hook_for(hooks: list[Variant], problem: Problem) -> Variant:
    op = "+".join(node.op for node in problem.nodes).replace("ai.onnx.", "")
    return next(hook for hook in hooks if hook.op.replace("ai.onnx.", "") in (op, "*"))


class HostedEngine:
    def __init__(self, location: str, name: str, role: int) -> None:
        engines = _import_engines(location)
        if not engines:
            raise LoadError(f'{location} has no engine; add engine = opgauge.Engine("name")')
        chosen = [engine for engine in engines if name in ("", engine.name)]
        if not chosen:
            known = ", ".join(engine.name for engine in engines)
            raise LoadError(f"{location} has no engine '{name}'; known: {known}")
        engine = self._engine = chosen[0]
        self._name, self._variants = engine.name, engine.variants
        if role == _COMPILED:
            self._name = "torch.compile"
            chosen_variants = engine.variants if engine.framework else engine.references
            self._variants = [dataclasses.replace(one, compiles=True) for one in chosen_variants]
        elif role == _REFERENCES or (role == _REFERENCES_FIRST and engine.references):
            judged = {reference.op for reference in engine.references}
            others = [v for v in engine.variants if v.op not in judged and role != _REFERENCES]
            self._name, self._variants = engine.reference_name, engine.references + others

    def describe(self) -> str:
        engine = self._engine
        variants = [
            {
                "op": v.op,
                "name": v.name,
                "device": v.device,
                "cpu_features": v.cpu_features,
                "alignment": v.alignment,
                "precision": v.precision or "",
                "packing": _PACKED
                if packs_elements(v.tensors, v.device, v.packed)
                else _ONE_PER_BYTE,
                "parameters": [
                    (name, list(dict.fromkeys(map(parameter_text, values))))
                    for name, values in v.parameters
                ],
            }
            for v in self._variants
        ]
        return json.dumps(
            {
                "name": self._name,
                "version": engine.version,
                "is_framework": engine.framework,
                "variants": variants,
                "referenced_ops": [function.op for function in engine.references],
                "checked_ops": [hook.op for hook in engine.checks],
                "drawn_ops": [hook.op for hook in engine.draws],
                "modules": _users_modules(),
                "reference_digest": engine.reference_digest,
            }
        )

    def prepare(self, text: str) -> Job:
        request = json.loads(text)
        variant = self._variants[request["variant"]]
        declared = dict(variant.parameters)
        values = {
            name: _parameter_value(text, declared[name])
            for name, text in request["problem"].get("parameters", ())
        }
        problem = dataclasses.replace(_problem(request["problem"]), parameters=values)
        make_job = functools.partial(
            Job, variant, problem, request["threads"], request["inputs"], request["stream"]
        )
        if "roundings" not in request["problem"] or variant.tensors != "torch":
            return make_job()
        from opgauge._rounding import Roundings, rounding

        context = functools.partial(rounding, Roundings(*request["problem"]["roundings"]))
        with context():
            return make_job(context)

    def draw_inputs(self, text: str) -> tuple[str, list[Any]]:
        request = json.loads(text)
        problem = _problem(request["problem"])
        hook = _hook_for(self._engine.draws, problem)
        return _hooks.draw_inputs(hook, problem, request["dims"], request["seed"])

    def check(self, text: str) -> str:
        request = json.loads(text)
        problem = _problem(request["problem"])
        return _hooks.check_answer(_hook_for(self._engine.checks, problem), problem, request)

    def empty_job(self) -> Job:
        nothing = Variant("", lambda: None)
        return Job(nothing, Problem((), (), ()), 1)
