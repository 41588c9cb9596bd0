"""Ops made by `torch.library.define` or a `Library`, taken apart so that a worker can make them."""

from __future__ import annotations

import gc
import importlib
import inspect
import sys
import types
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

_kept: list[Any] = []  # a library takes its ops along when it dies


class _Entered(BaseException):
    """Stops a kernel before its first line, with its function and what its frame held."""


def _torch() -> Any:
    return importlib.import_module("torch")


def _placeholder_for(kind: str) -> Any:
    """Harmless to a compiled kernel, which cannot be stopped."""
    if kind.startswith("Optional["):
        return None
    if kind.startswith("List["):
        return []
    return {"Tensor": _torch().zeros(16, 16), "str": "", "Device": "cpu"}.get(kind, 1)


def _stop_in_kernel(frame: types.FrameType, event: str, _: Any) -> None:
    is_torchs = frame.f_globals.get("__name__", "").startswith("torch.")
    if event == "call" and (not is_torchs or frame.f_code.co_name == "autograd_impl"):
        raise _Entered(frame.f_code, dict(frame.f_locals))


def _closure_of(function: Any) -> dict[str, Any]:
    return dict(inspect.getclosurevars(function).nonlocals)


def _kernel_of(op: Any, key: str) -> tuple[Any, bool]:
    """The function, and whether it takes the dispatch keys first.

    The dispatcher does not give out what was registered, so a call is begun and stopped.
    """
    torch = _torch()
    args, kwargs = [], {}
    for one in op._schema.arguments:
        if one.kwarg_only and not one.has_default_value():
            kwargs[one.name] = _placeholder_for(str(one.type))
        elif not one.has_default_value():
            args.append(_placeholder_for(str(one.type)))
    dispatch_key = torch._C._parse_dispatch_key(key)
    profiler = sys.getprofile()
    try:
        sys.setprofile(_stop_in_kernel)
        op._op_dk(dispatch_key, *args, **kwargs)
    except _Entered as entered:
        code, seen = entered.args
    else:
        raise TypeError(f"the {key} kernel of {op} is not written in Python")
    finally:
        sys.setprofile(profiler)
    takes_keys = any(isinstance(value, torch._C.DispatchKeySet) for value in seen.values())
    for function in gc.get_referrers(code):
        if not isinstance(function, types.FunctionType):
            continue
        if any(seen[name] is not value for name, value in _closure_of(function).items()):
            continue
        # A partial or a method enters the same code with more than the dispatcher gave.
        signature = inspect.signature(function, follow_wrapped=False)
        given = signature.bind_partial(*[None] * takes_keys, *args, **kwargs).arguments
        others = [one for name, one in signature.parameters.items() if name not in given]
        named = [one for one in others if one.kind not in (one.VAR_POSITIONAL, one.VAR_KEYWORD)]
        if all(seen[one.name] is one.default for one in named):
            return function, takes_keys
    raise TypeError(f"the {key} kernel of {op} is not a plain function")


@dataclass
class Registrations:
    name: str  # as namespace::op.overload
    kernels: dict[str, tuple[Any, bool]] = field(default_factory=dict)
    fake: Any = None
    backward: tuple[Any, Any] | None = None  # with its setup_context

    def register(self) -> None:
        library = _torch().library
        for key, (kernel, takes_keys) in self.kernels.items():
            _library_of(self.name).impl(self.name, kernel, key, with_keyset=takes_keys)
        if self.fake:
            library.register_fake(self.name, self.fake)
        if self.backward:
            library.register_autograd(self.name, self.backward[0], setup_context=self.backward[1])


def _library_of(name: str) -> Any:
    _kept.append(_torch().library.Library(name.partition("::")[0], "FRAGMENT"))
    return _kept[-1]


def fake_of(name: str) -> Any:
    kernel = _torch()._library.simple_registry.singleton.find(name).fake_impl.kernel
    return kernel and kernel.func


def _overload(name: str) -> Any:
    return _torch()._library.utils.lookup_op(name)


def registrations_of(name: str) -> Registrations:
    found = Registrations(name, fake=fake_of(name))
    prefix = name.replace("::", "/") + "/"
    for entry in _torch().library._impls:
        key = entry.removeprefix(prefix) or "CompositeImplicitAutograd"
        if not entry.startswith(prefix) or (key == "Meta" and found.fake):
            continue
        kernel, takes_keys = _kernel_of(_overload(name), key)
        if kernel.__module__ == "torch._library.autograd":
            info = _info_behind(_closure_of(kernel)["Generated"].backward)
            found.backward = (info._backward_fn, info._setup_context_fn)
        else:
            found.kernels[key] = (kernel, takes_keys)
    return found


def _info_behind(backward: Any) -> Any:
    held = _closure_of(backward)
    return held["info"] if "info" in held else _info_behind(held["orig_backward"])


def schemas_named_in(pickles: bytes) -> Iterator[tuple[str, str]]:
    """Of the ops defined from Python, but not by custom_op, that this pickled code may call."""
    torch = sys.modules.get("torch")
    for name in torch.library._defs - set(torch._library.custom_ops.OPDEFS) if torch else ():
        if all(word.encode() in pickles for word in name.partition(".")[0].split("::")):
            yield name, str(_overload(name)._schema)


def define(name: str, schema: str) -> bool:
    """False if an imported module has done so."""
    if name in _torch().library._defs:
        return False
    _library_of(name).define(schema.partition("::")[2])
    return True
