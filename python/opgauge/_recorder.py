"""Watches and times the kernels that PyTorch dispatches, and the modules that call them."""

from __future__ import annotations

import contextlib
import threading
import time
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import torch
from torch.nn.modules import module as modules
from torch.utils._python_dispatch import TorchDispatchMode, _disable_current_modes
from torch.utils._pytree import tree_leaves, tree_map

from opgauge._aten import TRANSLATIONS, Arguments, Inexpressible
from opgauge._aten_calls import base_name, flat_results, split_call, written_names
from opgauge._aten_cases import AtenCall, is_plain, snapshot
from opgauge._aten_replay import MODULE_PREFIX
from opgauge._case_book import CaseBook
from opgauge._module_trace import ModuleTrace

if TYPE_CHECKING:
    from opgauge._capture import Capture

# Whole layers, whose kernels call other kernels.
_LAYERS = ("_transformer_encoder_layer_fwd", "_native_multi_head_attention")
_WITHOUT_WORK = (
    *("empty", "new_empty", "_unsafe_view", "unsafe_split", "_local_scalar_dense"),
    *("_record_function", "record_stream", "sym_", "is_", "_assert", "_fused_sdp_choice"),
    *("_linalg_check_errors", "promote_types", "result_type"),
)


def _opening_key(kernel: Any, name: str, arguments: tuple[Any, ...]) -> Any:
    """Where to enter the kernel, as PyTorch would, so that the calls that it makes are seen."""
    keys = torch._C.DispatchKey
    tensors = [value for value in arguments if isinstance(value, torch.Tensor)]
    if name in TRANSLATIONS or not tensors or not all(map(is_plain, tensors)):
        return None
    backend = getattr(keys, torch._C._dispatch_key_for_device(tensors[0].device.type))
    has_kernel = torch._C._dispatch_has_kernel_for_dispatch_key
    if kernel.namespace != "aten" or not torch._C._dispatch_has_kernel(kernel.name()):
        return None
    if has_kernel(kernel.name(), backend):
        return backend if name in _LAYERS else None
    if any(
        has_kernel(kernel.name(), key)
        for key in (keys.CompositeExplicitAutograd, keys.CompositeExplicitAutogradNonFunctional)
    ):
        return None
    # Autograd takes these apart before we see them, except in inference mode.
    composite = keys.CompositeImplicitAutograd
    return composite if has_kernel(kernel.name(), composite) else None


def _named(kernel: Any, positional: tuple[Any, ...], keywords: dict[str, Any]) -> dict[str, Any]:
    formals = kernel._schema.arguments
    named = {formal.name: formal.default_value for formal in formals}
    named |= {formal.name: value for formal, value in zip(formals, positional)} | keywords
    return {"input" if name == "self" else name: value for name, value in named.items()}


def _does_work(kernel: Any, name: str) -> bool:
    is_view = kernel.is_view or torch.Tag.inplace_view in kernel.tags
    return not is_view and not name.startswith(_WITHOUT_WORK)


def _timed(kernel: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Any, float]:
    # On a GPU a call only starts its kernel.
    waits = torch.cuda.is_initialized() and not torch.cuda.is_current_stream_capturing()
    if waits:
        torch.cuda.synchronize()
    start = time.perf_counter()
    result = kernel(*args, **kwargs)
    if waits:
        torch.cuda.synchronize()
    return result, 1e3 * (time.perf_counter() - start)


class Recorder(TorchDispatchMode):  # type: ignore[misc]
    """Whatever goes wrong in the recording of a call, the model must run on."""

    def __init__(self, captured: Capture, values: bool, is_chosen: Callable[[Any], bool]) -> None:
        super().__init__()
        self._captured, self._values, self._is_chosen = captured, values, is_chosen
        self._book = CaseBook(captured.cases, values)
        self._updates_seen: set[Any] = set()
        self._thread = threading.get_ident()
        self._running: list[Any] = []  # modules, from the outermost
        self._trace: ModuleTrace | None = None

    @contextlib.contextmanager
    def recording(self, has_chosen: bool) -> Iterator[None]:
        # Older versions of PyTorch lack this keyword, and can still record single kernels.
        keywords = {"with_kwargs": True} if has_chosen else {}
        with (
            modules.register_module_forward_pre_hook(self._enter_module),
            modules.register_module_forward_hook(
                self._leave_module, always_call=True, **keywords
            ) as hook,
            self,
        ):
            try:
                yield
            finally:
                # Its handle leaves this behind, and torch.compile would warn of it ever after.
                getattr(modules, "_global_forward_hooks_with_kwargs", {}).pop(hook.id, None)

    def _enter_module(self, module: Any, _: Any) -> None:
        if threading.get_ident() != self._thread:
            return
        self._running.append(module)
        if self._trace is None and self._is_chosen(module):
            self._trace = ModuleTrace(module)

    def _leave_module(self, module: Any, args: Any, *rest: Any) -> None:
        """`rest` is the result, after the keywords if they are asked for and it did not raise."""
        if threading.get_ident() != self._thread or module not in self._running[-1:]:
            return
        self._running.pop()
        trace = self._trace
        if trace is None or trace.module is not module or module in self._running:
            return
        self._trace = None
        try:
            with _disable_current_modes():
                case = trace.case(args, rest[0] if len(rest) > 1 else {}, rest[-1])
                self._book.add_module(trace, case)
        except Exception as reason:
            self._miss(f"{MODULE_PREFIX}{type(module).__name__} ({reason})", trace.milliseconds)

    def _miss(self, label: str, milliseconds: float) -> None:
        self._captured.missed[label] += 1
        self._captured.missed_ms[label] = self._captured.missed_ms.get(label, 0) + milliseconds

    def __torch_dispatch__(
        self,
        kernel: Any,
        types: Any,
        args: tuple[Any, ...] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        kwargs = kwargs or {}
        name = base_name(kernel)
        if (key := _opening_key(kernel, name, args)) is not None:
            with self:
                return kernel._op_dk(key, *args, **kwargs)
        if self._trace is not None:
            result, milliseconds = self._run_in_module(self._trace, kernel, args, kwargs)
        elif _does_work(kernel, name):
            result, milliseconds = self._run_alone(kernel, args, kwargs)
        else:
            result, milliseconds = kernel(*args, **kwargs), 0
        times = self._captured.module_ms
        for kind in {type(module).__name__ for module in self._running if milliseconds}:
            times[kind] = times.get(kind, 0) + milliseconds
        self._book.weights.follow((args, kwargs), result)
        return result

    @staticmethod
    def _run_in_module(
        trace: ModuleTrace, kernel: Any, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> tuple[Any, float]:
        is_traced = not trace.fault and kernel.namespace != "profiler"
        try:
            if is_traced:
                trace.before_call(kernel, args, kwargs)
        except Exception as reason:
            trace.fault, is_traced = str(reason) or repr(reason), False
        result, milliseconds = _timed(kernel, args, kwargs)
        if is_traced:
            trace.after_call(result)
        milliseconds *= _does_work(kernel, base_name(kernel))
        trace.milliseconds += milliseconds
        return result, milliseconds

    def _needs_snapshot(self, kernel: Any, arguments: Any) -> bool:
        """Only a case's first call needs the values that an update in place destroys."""
        if not kernel._schema.is_mutable and "batch_norm" not in base_name(kernel):
            return False
        tensors = (one for one in tree_leaves(arguments) if isinstance(one, torch.Tensor))
        key = (kernel, *((one.dtype, one.shape) for one in tensors if is_plain(one)))
        is_new = key not in self._updates_seen
        self._updates_seen.add(key)
        return self._values or is_new

    def _run_alone(
        self, kernel: Any, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> tuple[Any, float]:
        name, given = base_name(kernel), (args, kwargs)
        before = tree_map(snapshot, given) if self._needs_snapshot(kernel, given) else given
        result, milliseconds = _timed(kernel, args, kwargs)
        try:
            self._record(kernel, given, before, result, milliseconds)
        except Exception as reason:
            why = f" ({reason})" if kernel.namespace == "aten" else ""
            self._miss(f"{kernel.namespace}.{name}{why}", milliseconds)
        return result, milliseconds

    def _record(
        self, kernel: Any, given: Any, before: Any, result: Any, milliseconds: float
    ) -> None:
        if not all(is_plain(one) for one in tree_leaves(given) if isinstance(one, torch.Tensor)):
            raise Inexpressible("on a sparse, nested, quantized or subclassed tensor")
        if kernel.namespace == "aten" and (translate := TRANSLATIONS.get(base_name(kernel))):
            # What ONNX's op lacks, the aten op itself has.
            with contextlib.suppress(Exception):
                is_stored = self._values and kernel._schema.is_mutable
                arguments = Arguments(**_named(kernel, *(before if is_stored else given)))
                call = translate(arguments, *(result if isinstance(result, tuple) else (result,)))
                return self._book.add_onnx(call, milliseconds)
        tensors, attributes = split_call(kernel, *given)
        present = [name for name, one in tensors.items() if one is not None]
        written = written_names(kernel, present, attributes)
        results = flat_results(result, [tensors[name] for name in written])
        aliases = {
            n: name for n, one in enumerate(results) for name in written if one is tensors[name]
        }
        earlier = split_call(kernel, *before)[0]
        self._book.add_aten(
            AtenCall(kernel, earlier, attributes, results, aliases), tensors, milliseconds
        )
