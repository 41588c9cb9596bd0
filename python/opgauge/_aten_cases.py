"""Any call of an aten op as a case, with inputs that are valid for it."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch

from opgauge import _dtypes
from opgauge._aten import Inexpressible, Tensor
from opgauge._aten_calls import base_name, find_kernel
from opgauge._aten_random import RULES, is_random
from opgauge._case_data import storable
from opgauge._dtypes import dtype_name

Json = dict[str, Any]

_MOST_LISTED = 1 << 16
# Their later outputs are scratch space, whose contents are each implementation's own.
_MEANT_OUTPUTS = {
    "_embedding_bag": 1,
    "_embedding_bag_forward_only": 1,
    "_ctc_loss": 1,
    "log_sigmoid_forward": 1,
    "mkldnn_rnn_layer": 3,
}
# A range of integers may hold a divisor of 0, though the values do not.
_DIVIDING = ("div", "floor_divide", "fmod", "remainder")
# Attention's backward kernel takes exp(score - logsumexp), which is noise once the scores are so
# large that the stored logsumexp has lost its fraction.
_ATTENDED = ("query", "key", "value")
_LARGEST_ATTENDED = 4


@dataclass(frozen=True)
class _Forward:
    """The op whose results a backward op reads."""

    op: str
    results: tuple[str | None, ...]  # as the backward op names them
    attributes: Mapping[str, Any] = field(default_factory=dict)  # those that it is not told


_FORWARDS = {
    "_softmax_backward_data": _Forward("_softmax", ("output",), {"half_to_float": False}),
    "_log_softmax_backward_data": _Forward("_log_softmax", ("output",), {"half_to_float": False}),
    "tanh_backward": _Forward("tanh", ("output",)),
    "sigmoid_backward": _Forward("sigmoid", ("output",)),
    "native_layer_norm_backward": _Forward(
        "native_layer_norm", (None, "mean", "rstd"), {"eps": 1e-5}
    ),
    "native_group_norm_backward": _Forward(
        "native_group_norm", (None, "mean", "rstd"), {"eps": 1e-5}
    ),
    "native_batch_norm_backward": _Forward(
        "native_batch_norm", (None, "save_mean", "save_invstd"), {"training": True, "momentum": 0.1}
    ),
    "nll_loss_backward": _Forward("nll_loss_forward", (None, "total_weight")),
    "nll_loss2d_backward": _Forward("nll_loss2d_forward", (None, "total_weight")),
    "max_pool2d_with_indices_backward": _Forward("max_pool2d_with_indices", (None, "indices")),
    "max_pool3d_with_indices_backward": _Forward("max_pool3d_with_indices", (None, "indices")),
    "_scaled_dot_product_flash_attention_for_cpu_backward": _Forward(
        "_scaled_dot_product_flash_attention_for_cpu", ("out", "logsumexp")
    ),
}


def is_plain(tensor: Tensor) -> bool:
    is_ordinary = type(tensor) in (torch.Tensor, torch.nn.Parameter)
    return (
        is_ordinary
        and tensor.layout == torch.strided
        and not tensor.is_nested
        and not tensor.is_quantized
    )


def snapshot(value: Any) -> Any:
    if not isinstance(value, torch.Tensor) or not is_plain(value):
        return value
    storage = value.untyped_storage().clone()
    return value.new_empty(0).set_(storage, value.storage_offset(), value.shape, value.stride())


def layout_of(tensor: Tensor, *, takes_complex: bool = True) -> Json:
    if not is_plain(tensor):
        raise Inexpressible("on a sparse, nested, quantized or subclassed tensor")
    dtype = dtype_name(tensor.dtype)
    is_unfit = tensor.is_complex() and not takes_complex
    if dtype not in _dtypes.table() or is_unfit or _dtypes.is_sub_byte(dtype):
        raise Inexpressible(f"on {dtype}")
    strides = {} if tensor.is_contiguous() else {"strides": list(tensor.stride())}
    return {"dtype": dtype, "shape": list(tensor.shape), **strides}


def check_replayable(kernel: Any, attributes: Json, tensors: Sequence[Tensor]) -> None:
    if kernel.namespace != "aten":
        raise Inexpressible("no aten op")
    if len({one.device for one in tensors if one is not None and one.ndim > 0}) > 1:
        raise Inexpressible("between devices")
    if not torch._C._dispatch_has_computed_kernel_for_dispatch_key(kernel.name(), "CPU"):
        raise Inexpressible("the CPU has no kernel to judge it by")
    if is_random(kernel, attributes) and base_name(kernel) not in RULES:
        raise Inexpressible("random, with a distribution that opgauge does not know")
    if base_name(kernel) == "mkldnn_rnn_layer_backward":
        raise Inexpressible("it reads the forward kernel's scratch space")


def stored_output(tensor: Tensor) -> Json:
    return {"dtype": dtype_name(tensor.dtype), "data": storable(tensor)}


def _kept(tensor: Tensor) -> Json:
    values = storable(tensor)
    is_one_value = (values == values.flat[0]).all()
    if values.dtype.kind == "c" or (values.size > _MOST_LISTED and not is_one_value):
        return {"data": values}
    listed = (values.ravel()[:1] if is_one_value else values.ravel()).tolist()
    listed = [value if math.isfinite(value) else json.dumps(value) for value in listed]
    if is_one_value:
        return {"dist": "constant", "value": listed[0]}
    return {"data": {"kind": "values", "values": listed}}


def fill_like(name: str, tensor: Tensor, *, is_leading: bool, is_index: bool = True) -> Json:
    """A generator whose values are as valid as the model's. Where none is, the model's own."""
    if tensor.numel() == 0 or tensor.is_complex():
        return {}
    if not tensor.is_floating_point():
        if is_index:
            return _kept(tensor)
        return (
            {}
            if tensor.dtype == torch.bool
            else {"min": int(tensor.min()), "max": int(tensor.max())}
        )
    if tensor.dtype.itemsize == 1:
        return {}
    low, high = map(float, tensor.detach().aminmax())
    is_mask = ("mask" in name or "bias" in name) and (low <= -1e4 or ("mask" in name and high == 0))
    is_setting = tensor.ndim == 0 and not is_leading
    if is_mask or is_setting or name in ("boundaries", "sorted_sequence"):
        return _kept(tensor)
    # Roots, logarithms and probabilities need their sign, and the last also their bound.
    return {"min": 0, "max": 1 if high <= 1 else 2} if low >= 0 else {}


def _derivation(kernel: Any, inputs: Json, attributes: Json) -> Json | None:
    """A kernel may compute the forward op's results anew, so they must agree with its inputs."""
    forward = _FORWARDS.get(base_name(kernel))
    if forward is None or attributes.get("train") is False:
        return None
    op = f"aten.{forward.op}.default"
    formals = find_kernel(op)._schema.arguments
    reads = [f.name if f.name in inputs else None for f in formals if "Tensor" in str(f.type)]
    derivation: Json = {}
    if reads[0] is None:
        reads[0] = "source"
        like = inputs[str(forward.results[0])]
        derivation["inputs"] = {"source": {"dtype": like["dtype"], "shape": like["shape"]}}
    told = {f.name: attributes[f.name] for f in formals if f.name in attributes}
    node = {"op": op, "attrs": {**forward.attributes, **told}, "inputs": reads}
    return derivation | {"nodes": [node | {"outputs": list(forward.results)}]}


def _has_gaps(names: list[str | None]) -> bool:
    while names and names[-1] is None:
        names.pop()
    return None in names


@dataclass
class AtenCall:
    kernel: Any
    inputs: dict[str, Tensor]  # as they were before the call; None for one that is absent
    attributes: Json
    results: list[Tensor]
    aliases: dict[int, str]  # for a result that is an input updated in place, its name

    def _outputs(self) -> list[tuple[str, Tensor]]:
        results = self.results[: _MEANT_OUTPUTS.get(base_name(self.kernel))]
        names = (
            [f"output_{n}" for n in range(len(results))] if len(self.results) > 1 else ["output"]
        )
        return list(zip(names, results))

    def _has_shapes_from_values(self) -> bool:
        if base_name(self.kernel) == "index":
            indices = list(self.inputs.values())[1:]
            return any(one is not None and one.dtype.itemsize == 1 for one in indices)
        return torch.Tag.dynamic_output_shape in self.kernel.tags

    def case(self) -> Json:
        """All but the inputs' values."""
        check_replayable(self.kernel, self.attributes, [*self.inputs.values(), *self.results])
        inputs = {name: layout_of(one) for name, one in self.inputs.items() if one is not None}
        outputs: Json = {}
        for slot, (name, one) in enumerate(self._outputs()):
            if slot in self.aliases:
                # An `out` argument may have been resized.
                inputs[self.aliases[slot]] = layout_of(one)
                outputs[name] = {"alias": self.aliases[slot]}
            elif one is not None:
                layout = layout_of(one)
                outputs[name] = (
                    {"dtype": layout["dtype"]} if self._has_shapes_from_values() else layout
                )
        if not outputs:
            raise Inexpressible("it has no result")
        node: Json = {"op": str(self.kernel), "attrs": self.attributes}
        reads = [name if name in inputs else None for name in self.inputs]
        writes = [name if name in outputs else None for name, _ in self._outputs()]
        # Only a node can leave a place empty, so that a kernel finds each tensor at its own.
        if _has_gaps(reads) | _has_gaps(writes):
            node = {"nodes": [node | {"inputs": reads, "outputs": writes}]}
        return node | {"inputs": inputs, "outputs": outputs}

    def add_generators(self, case: Json) -> None:
        name = base_name(self.kernel)
        derivation = _derivation(self.kernel, case["inputs"], self.attributes)
        derived = derivation["nodes"][0]["outputs"] if derivation else []
        is_index = torch.Tag.pointwise not in self.kernel.tags or name in _DIVIDING
        for place, (label, described) in enumerate(case["inputs"].items()):
            tensor = self.inputs[label]
            if label in derived or list(tensor.shape) != described["shape"]:
                continue
            if "linalg_" in name or "cholesky" in name:  # such matrices may have to be definite
                described |= _kept(tensor) if tensor.numel() else {}
            else:
                described |= fill_like(label, tensor, is_leading=place == 0, is_index=is_index)
            if derivation and label in _ATTENDED:
                described |= {
                    "min": -1,
                    "max": 1,
                    "domain": [-_LARGEST_ATTENDED, _LARGEST_ATTENDED],
                }
        if derivation:
            case["derive"] = derivation

    def add_values(self, case: Json) -> None:
        for name, described in case["inputs"].items():
            tensor = self.inputs[name]
            is_resized = list(tensor.shape) != described["shape"]
            described["data"] = storable(
                tensor.new_zeros(described["shape"]) if is_resized else tensor
            )
        # Stored outputs would allow one draw, or one order of ties.
        if is_random(self.kernel, self.attributes) or base_name(self.kernel) in ("topk", "sort"):
            return
        for name, tensor in self._outputs():
            if tensor is not None:
                case["outputs"][name] |= stored_output(tensor)
