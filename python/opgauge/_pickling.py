"""Sends a user's functions and modules to a worker, with what cloudpickle alone cannot."""

from __future__ import annotations

import contextlib
import importlib
import importlib.util
import io
import linecache
import pickle
import sys
import types
from collections.abc import Iterable, Iterator
from typing import Any

from opgauge import _library_ops
from opgauge._command import Error
from opgauge._installation import is_users
from opgauge._memory import is_torch_tensor

_OP_FUNCTIONS = ("_init_fn", "_abstract_fn", "_backward_fn", "_setup_context_fn")


def custom_op_of(value: Any) -> Any:
    """The CustomOpDef behind any of an op's forms, or None."""
    library = sys.modules.get("torch._library.custom_ops")
    if library is None or isinstance(value, library.CustomOpDef):
        return library and value
    schema = schema_of(value)
    return schema and library.OPDEFS.get(schema.name)


def schema_of(value: Any) -> Any:
    """None unless it is one of PyTorch's ops, with a single form."""
    if not type(value).__module__.startswith(("torch._ops", "torch._library")):
        return None
    overload = getattr(value, "_opoverload", value)
    if hasattr(overload, "overloads"):
        overload = getattr(overload, "default", None)
    return getattr(overload, "_schema", None)


def _define_custom_op(name: str, schema: str, function: Any) -> Any:
    torch = importlib.import_module("torch")
    written = torch._C.parse_schema(name + schema).arguments
    mutated = [one.name for one in written if one.alias_info and one.alias_info.is_write]
    return torch.library.custom_op(name, function, mutates_args=mutated, schema=schema)


def _placeholder(*_: Any, **__: Any) -> None:
    """Stands for an op's function until that is loaded, since it may name the op itself."""


def _register_functions(op: Any, state: dict[str, Any]) -> None:
    op._init_fn = state["_init_fn"]
    for device, function in state["kernels"].items():
        op.register_kernel(device, function)
    op._abstract_fn = state["_abstract_fn"]
    if state["_backward_fn"]:
        op.register_autograd(state["_backward_fn"], setup_context=state["_setup_context_fn"])


def _unwrapped(function: Any) -> Any:
    """A custom op keeps each of its kernels inside a wrapper that turns the compiler off."""
    while function.__module__.startswith("torch.") or hasattr(function, "_torchdynamo_disable"):
        inner = getattr(function, "__wrapped__", None)
        if inner is None:
            cells = dict(zip(function.__code__.co_freevars, function.__closure__ or ()))
            if "fn" not in cells:
                break
            inner = cells["fn"].cell_contents
        function = inner
    return function


def _find_in_torch(path: str) -> Any:
    found: Any = importlib.import_module("torch")
    for part in path.split("."):
        found = getattr(found, part)
    return found


def _load_extension(name: str, file: str) -> types.ModuleType:
    if name not in sys.modules:
        spec = importlib.util.spec_from_file_location(name, file)
        assert spec is not None
        assert spec.loader is not None
        sys.modules[name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[name])
    return sys.modules[name]


def _is_own_extension(module: Any) -> bool:
    return str(getattr(module, "__file__", "")).endswith(".so") and is_users(module)


def _compile_again(function: Any, settings: dict[str, Any]) -> Any:
    return importlib.import_module("torch").compile(function, **settings)


def _compilation_of(function: Any) -> tuple[Any, dict[str, Any]] | None:
    """For what torch.compile returned: the function and the settings that it was given."""
    if getattr(function, "_torchdynamo_wrapper_id", None) != id(function):
        return None
    cells = dict(zip(function.__code__.co_freevars, function.__closure__ or ()))
    context = cells["self"].cell_contents if "self" in cells else None
    if type(context).__name__ != "OptimizeContext":
        return None
    backend = context.callback  # type: ignore[union-attr]
    while hasattr(backend, "_torchdynamo_orig_backend"):
        backend = backend._torchdynamo_orig_backend
    settings = {"dynamic": backend.dynamic}
    if hasattr(backend, "config"):
        settings["options"] = backend.config or None
    else:
        is_named = backend.compiler_name in importlib.import_module("torch").compiler.list_backends(
            None
        )
        settings["backend"] = backend.compiler_name if is_named else backend.compiler_fn
    return function._torchdynamo_orig_callable, settings


def _reduction_of(value: Any) -> Any:
    kind = type(value)
    if isinstance(value, types.ModuleType):
        if kind is not types.ModuleType and kind.__module__.startswith("torch."):
            return _find_in_torch, (value.__name__.removeprefix("torch."),)
        return (
            (_load_extension, (value.__name__, value.__file__))
            if _is_own_extension(value)
            else None
        )
    if isinstance(value, types.BuiltinFunctionType):
        home = sys.modules.get(value.__module__ or "")
        return (getattr, (home, value.__name__)) if _is_own_extension(home) else None
    if kind.__module__.startswith("triton.") and kind.__name__ in (
        "JITFunction",
        "InterpretedFunction",
    ):
        return sys.modules["triton"].jit, (value.fn,)
    if kind is types.FunctionType and (compiled := _compilation_of(value)):
        return _compile_again, compiled
    if kind.__name__ == "CustomOpDef":
        state = {name: getattr(value, name) for name in _OP_FUNCTIONS}
        state["kernels"] = {device: _unwrapped(one) for device, one in value._backend_fns.items()}
        definition = (value._qualname, value._schema, _placeholder)
        return _define_custom_op, definition, state, None, None, _register_functions
    if kind.__module__ == "torch._ops" and kind.__name__ in ("OpOverload", "OpOverloadPacket"):
        return _find_in_torch, (f"ops.{value}",)
    return None


def _prerequisites() -> dict[str, Any]:
    """What a function can use through `torch.ops` or `inspect` without holding it."""
    # A notebook's cells have no files, and Triton reads its kernels' source.
    sources = {name: entry for name, entry in linecache.cache.items() if entry[1:2] == (None,)}
    torch = sys.modules.get("torch")
    if torch is None:
        return {"sources": sources, "libraries": [], "modules": [], "ops": []}
    own = [
        module
        for name, module in list(sys.modules.items())
        if name != "__main__" and getattr(module, "__file__", None) and is_users(module)
    ]
    defining = [
        module.__name__
        for module in own
        if any(type(value) is torch.library.Library for value in vars(module).values())
        or "library.define(" in "".join(linecache.getlines(str(module.__file__)))
    ]
    ops = sys.modules["torch._library.custom_ops"].OPDEFS.values()
    homes = {op: sys.modules.get(op._init_fn.__module__) for op in ops}
    return {
        "sources": sources,
        "libraries": sorted(torch.ops.loaded_libraries),
        "modules": defining,
        "ops": [op for op, home in homes.items() if home is None or is_users(home)],
    }


@contextlib.contextmanager
def _by_value(cloudpickle: Any, modules: Iterable[Any]) -> Iterator[None]:
    registered = cloudpickle.list_registry_pickle_by_value()
    with contextlib.ExitStack() as restoring:
        for module in {module for module in modules if module.__name__ not in registered}:
            cloudpickle.register_pickle_by_value(module)
            restoring.callback(cloudpickle.unregister_pickle_by_value, module)
        yield


def pickled(value: Any, owners: Iterable[Any], tensors_seen: list[Any] | None = None) -> bytes:
    """The modules of `owners`, which are functions or objects, may be out of a worker's reach, as a
    test module is. So their code goes along, if it can. Raises whatever pickling does."""
    try:
        import cloudpickle
    except ImportError:
        command = f"{sys.executable} -m pip install cloudpickle"
        raise Error(f"sending a function to a worker needs cloudpickle: {command}") from None

    class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
        def reducer_override(self, part: Any) -> Any:
            if tensors_seen is not None and is_torch_tensor(part):
                tensors_seen.append(part)
            return _reduction_of(part) or super().reducer_override(part)

    def dumps(part: Any) -> bytes:
        Pickler(stream := io.BytesIO()).dump(part)
        return stream.getvalue()

    def dumps_whole() -> bytes:
        needs = _prerequisites()
        ops = []
        for op in needs.pop("ops"):
            # One that cannot be sent matters only to a function that calls it.
            with contextlib.suppress(Exception):
                ops.append(dumps(op))
        if tensors_seen is not None:
            tensors_seen.clear()
        sent = dumps(value)
        defined: dict[str, tuple[str, bytes]] = {}
        callers = [sent, *ops]
        for caller in callers:  # it grows, as an op's kernel may call another
            for name, schema in _library_ops.schemas_named_in(caller):
                with contextlib.suppress(Exception):  # as above
                    if name not in defined:
                        defined[name] = schema, dumps(_library_ops.registrations_of(name))
                        callers.append(defined[name][1])
        return pickle.dumps(needs | {"ops": ops, "defined": defined, "value": sent})

    homes = (sys.modules.get(getattr(owner, "__module__", None) or "") for owner in owners)
    # Such as a loaded library: the worker may still be able to import its module.
    with (
        contextlib.suppress(Exception),
        _by_value(cloudpickle, (home for home in homes if home and is_users(home))),
    ):
        return dumps_whole()
    return dumps_whole()


def unpickled(data: bytes) -> Any:
    parts = pickle.loads(data)
    linecache.cache.update(parts["sources"])
    for file in parts["libraries"]:
        importlib.import_module("torch").ops.load_library(file)
    for name in parts["modules"]:
        with contextlib.suppress(Exception):  # as above
            importlib.import_module(name)
    # All are defined before any kernel is loaded, since it may hold them.
    defined = parts.get("defined", {}).items()
    new = [code for name, (schema, code) in defined if _library_ops.define(name, schema)]
    for code in parts["ops"]:
        with contextlib.suppress(Exception):
            pickle.loads(code)
    for code in new:
        pickle.loads(code).register()
    return pickle.loads(parts["value"])
