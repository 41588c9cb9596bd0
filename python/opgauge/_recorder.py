"""Watches the kernels that PyTorch dispatches, and makes a case of each that opgauge knows."""

from __future__ import annotations

import json
import weakref
from collections import Counter
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from opgauge import _dtypes
from opgauge._aten import TRANSLATIONS, Arguments, Call, Inexpressible, Tensor
from opgauge._case_data import storable
from opgauge._dtypes import dtype_name

# Whole layers, whose kernels call other kernels.
_LAYERS = ("_transformer_encoder_layer_fwd", "_native_multi_head_attention")
_WITHOUT_WORK = ("empty", "new_empty", "_unsafe_view", "_local_scalar_dense", "_record_function")


def _opening_key(kernel: Any, name: str, arguments: tuple[Any, ...]) -> Any:
    """Where to enter the kernel, as PyTorch would, so that the calls that it makes are seen."""
    keys = torch._C.DispatchKey
    tensors = [value for value in arguments if isinstance(value, torch.Tensor)]
    if name in TRANSLATIONS or not tensors or not all(map(_is_plain, tensors)):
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


def _is_plain(tensor: Tensor) -> bool:
    is_ordinary = type(tensor) in (torch.Tensor, torch.nn.Parameter)
    return (
        is_ordinary
        and tensor.layout == torch.strided
        and not tensor.is_nested
        and not tensor.is_quantized
    )


def _snapshot(value: Any) -> Any:
    if not isinstance(value, torch.Tensor) or not _is_plain(value):
        return value
    storage = value.untyped_storage().clone()
    return value.new_empty(0).set_(storage, value.storage_offset(), value.shape, value.stride())


def _named(kernel: Any, positional: tuple[Any, ...], keywords: dict[str, Any]) -> dict[str, Any]:
    formals = kernel._schema.arguments
    named = {formal.name: formal.default_value for formal in formals}
    named |= {formal.name: value for formal, value in zip(formals, positional)} | keywords
    return {"input" if name == "self" else name: value for name, value in named.items()}


def _layout(tensor: Tensor) -> dict[str, Any]:
    dtype = dtype_name(tensor.dtype)
    if dtype not in _dtypes.table() or tensor.is_complex() or _dtypes.is_sub_byte(dtype):
        raise Inexpressible(f"on {dtype}")
    strides = {} if tensor.is_contiguous() else {"strides": list(tensor.stride())}
    return {"dtype": dtype, "shape": list(tensor.shape), **strides}


class _Weights:
    """The memory of the model's parameters, and of what it has made from those alone."""

    def __init__(self) -> None:
        self._storages: weakref.WeakSet[Any] = weakref.WeakSet()

    def __contains__(self, tensor: Tensor) -> bool:
        return isinstance(tensor, torch.nn.Parameter) or tensor.untyped_storage() in self._storages

    def follow(self, arguments: Any, results: Any) -> None:
        given, made = (
            [t for t in tree_leaves(values) if isinstance(t, torch.Tensor) and _is_plain(t)]
            for values in (arguments, results)
        )
        from_weights = bool(given) and all(tensor in self for tensor in given)
        for tensor in made:
            note = self._storages.add if from_weights else self._storages.discard
            note(tensor.untyped_storage())


def _mark_weights(inputs: dict[str, Any], call: Call, weights: _Weights) -> None:
    # BatchNormalization's statistics are no parameters, but stay as they are in inference.
    is_fixed = {
        name: call.inputs[name] in weights or (call.op == "BatchNormalization" and name != "x")
        for name in inputs
    }
    # A call on weights alone would leave nothing to time.
    has_data = not all(fixed or name in call.generators for name, fixed in is_fixed.items())
    for name, tensor in inputs.items():
        if is_fixed[name] and has_data:
            tensor["constant"] = True
        elif (call.op, name) in (("MatMul", "b"), ("Conv", "w")):
            tensor["constant"] = False  # or it would be taken for unmarked weights


def _case_of(call: Call, weights: _Weights) -> dict[str, Any]:
    inputs = {name: _layout(tensor) for name, tensor in call.inputs.items() if tensor is not None}
    _mark_weights(inputs, call, weights)
    # An output's shape follows from the op, and for Unique from values that a case makes anew.
    outputs = {
        name: {} if call.op == "Unique" or tensor.is_contiguous() else _layout(tensor)
        for name, tensor in call.outputs.items()
    }
    op = f"ai.onnx.{call.op}"
    if not call.followers:
        return {"op": op, "attrs": call.attributes, "inputs": inputs, "outputs": outputs}
    later = [name for _, name in call.followers]
    nodes: list[dict[str, Any]] = [{"op": op, "inputs": [n for n in inputs if n not in later]}]
    for number, (follower, other) in enumerate(call.followers):
        nodes[-1]["outputs"] = [step := f"step{number}"]
        nodes.append({"op": f"ai.onnx.{follower}", "inputs": [step, other] if other else [step]})
    nodes[-1]["outputs"] = list(outputs)
    return {"nodes": nodes, "inputs": inputs, "outputs": outputs}


class Recorder(TorchDispatchMode):  # type: ignore[misc]
    def __init__(self, cases: list[dict[str, Any]], missed: Counter[str], values: bool) -> None:
        super().__init__()
        self._cases, self._missed, self._values = cases, missed, values
        self._by_layouts: dict[str, dict[str, Any]] = {}
        self._names: Counter[tuple[str, str]] = Counter()
        self._weights = _Weights()

    def __torch_dispatch__(
        self,
        kernel: Any,
        types: Any,
        args: tuple[Any, ...] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        kwargs = kwargs or {}
        name = kernel.overloadpacket.__name__
        name = name.removesuffix("_") if not name.endswith("__") else name
        if (key := _opening_key(kernel, name, args)) is not None:
            with self:
                return kernel._op_dk(key, *args, **kwargs)
        is_known = kernel.namespace == "aten" and name in TRANSLATIONS
        before = (
            tuple(map(_snapshot, args))
            if is_known and self._values and kernel._schema.is_mutable
            else args
        )
        result = kernel(*args, **kwargs)
        label = f"{kernel.namespace}.{name}"
        if is_known:
            try:
                self._record(name, _named(kernel, before, kwargs), result)
            except Exception as reason:  # whatever goes wrong here, the model must run on
                self._missed[f"{label} ({reason})"] += 1
        elif not kernel.is_view and not name.startswith(_WITHOUT_WORK):
            self._missed[label] += 1
        self._weights.follow((args, kwargs), result)
        return result

    def _record(self, name: str, arguments: dict[str, Any], result: Any) -> None:
        tensors = [value for value in arguments.values() if isinstance(value, torch.Tensor)]
        if not all(map(_is_plain, tensors)):
            raise Inexpressible("on a sparse, nested, quantized or subclassed tensor")
        results = result if isinstance(result, tuple) else (result,)
        call = TRANSLATIONS[name](Arguments(**arguments), *results)
        case = _case_of(call, self._weights)
        key = json.dumps(case)
        if key not in self._by_layouts:
            self._add_data(case, call)
            case = {"name": self._new_name(case, call), **case, "provenance": {"calls": 0}}
            self._by_layouts[key] = case
            self._cases.append(case)
        self._by_layouts[key]["provenance"]["calls"] += 1

    def _new_name(self, case: dict[str, Any], call: Call) -> str:
        first, *others = case["inputs"].values()
        shown = [first, *others[:1]] if call.op in ("MatMul", "Conv", "Add", "Mul") else [first]
        shapes = ("x".join(map(str, tensor["shape"])) or "scalar" for tensor in shown)
        name = "-".join([first["dtype"], *shapes])
        self._names[key := (f"{call.op}{call.followers}", name)] += 1
        return name if self._names[key] == 1 else f"{name}.{self._names[key]}"

    def _add_data(self, case: dict[str, Any], call: Call) -> None:
        if not self._values:
            for name, generator in call.generators.items():
                case["inputs"][name] |= generator
            return
        for name, tensor in case["inputs"].items():
            tensor["data"] = storable(call.inputs[name])
        for name, tensor in call.outputs.items() if call.is_exact else ():
            stored = {"dtype": dtype_name(tensor.dtype), "data": storable(tensor)}
            case["outputs"][name] |= stored
