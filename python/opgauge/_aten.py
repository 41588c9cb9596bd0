"""PyTorch's kernels as the ops that opgauge knows."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any

import torch

Tensor = Any
# A call's arguments, by the names in its schema; `self` is called `input`.
Arguments = SimpleNamespace


class Inexpressible(Exception):
    """The call does something that the op does not."""


@dataclass
class Call:
    op: str  # without "ai.onnx."
    inputs: dict[str, Tensor]  # None for one that is absent
    outputs: dict[str, Tensor]
    attributes: dict[str, Any] = field(default_factory=dict)
    generators: dict[str, dict[str, Any]] = field(default_factory=dict)  # by input
    # Ops that are fused behind it, each with the name of its other input, if it has one.
    followers: list[tuple[str, str | None]] = field(default_factory=list)
    is_exact: bool = True  # the case's inputs give the model's outputs


def _require(condition: object, otherwise: str) -> None:
    if not condition:
        raise Inexpressible(otherwise)


def _per_axis(values: Sequence[int], count: int) -> list[int]:
    return list(values) * (count if len(values) == 1 else 1)


def _constant(value: Any) -> dict[str, Any]:
    return {"dist": "constant", "value": value}


def _unary(op: str, given: Arguments, y: Tensor) -> Call:
    return Call(op, {"x": given.input}, {"y": y})


def _binary(op: str, given: Arguments, c: Tensor) -> Call:
    _require(getattr(given, "alpha", 1) == 1, "alpha is not 1")
    _require(c.dtype != torch.bool, "on bools")
    call = Call(op, {"a": given.input, "b": given.other}, {"c": c})
    for name, operand in call.inputs.items():
        if isinstance(operand, torch.Tensor) and (operand.ndim > 0 or operand.dtype == c.dtype):
            _require(operand.dtype == c.dtype, "on different dtypes")
            continue
        scalar = call.inputs[name] = torch.as_tensor(operand, dtype=c.dtype, device="cpu")
        call.generators[name] = _constant(scalar.item())
        # Beside a 16-bit tensor, PyTorch keeps a scalar in float32.
        call.is_exact &= c.element_size() > 2 or scalar.item() == float(operand)
    return call


def _matmul(given: Arguments, y: Tensor) -> Call:
    return Call("MatMul", {"a": given.input, "b": given.mat2}, {"y": y})


def _matmul_with_bias(given: Arguments, y: Tensor) -> Call:
    _require(given.alpha == 1 and given.beta == 1, "alpha or beta is not 1")
    a, b = (given.mat1, given.mat2) if y.ndim == 2 else (given.batch1, given.batch2)
    call = Call(
        "MatMul", {"a": a, "b": b, "bias": given.input}, {"y": y}, followers=[("Add", "bias")]
    )
    if hasattr(given, "use_gelu"):
        _require(not given.use_gelu, "fused with GELU")
        call.followers.append(("Relu", None))
    return call


def _convolution(given: Arguments, y: Tensor) -> Call:
    _require(not given.transposed, "transposed")
    axes = y.ndim - 2
    attributes = {
        "strides": _per_axis(given.stride, axes),
        "pads": _per_axis(given.padding, axes) * 2,
        "dilations": _per_axis(given.dilation, axes),
        "group": given.groups,
    }
    return Call(
        "Conv", {"x": given.input, "w": given.weight, "bias": given.bias}, {"y": y}, attributes
    )


def _pool(op: str, axes: int, given: Arguments, y: Tensor, *_: Tensor) -> Call:
    attributes = {
        "kernel_shape": _per_axis(given.kernel_size, axes),
        "strides": _per_axis(given.stride or given.kernel_size, axes),
        "pads": _per_axis(given.padding, axes) * 2,
        "ceil_mode": int(given.ceil_mode),
    }
    if op == "MaxPool":
        attributes["dilations"] = _per_axis(given.dilation, axes)
    else:
        _require(given.divisor_override is None, "with divisor_override")
        attributes["count_include_pad"] = int(given.count_include_pad)
    x, y = (given.input, y) if y.ndim == axes + 2 else (given.input[None], y[None])
    return Call(op, {"x": x}, {"y": y}, attributes)


def _softmax(given: Arguments, y: Tensor) -> Call:
    _require(y.dtype == given.input.dtype and y.ndim > 0, "into another dtype, or of a scalar")
    # The "safe" form gives zeros where Softmax gives NaN.
    is_exact = not hasattr(given, "dtype")
    return Call("Softmax", {"x": given.input}, {"y": y}, {"axis": given.dim}, is_exact=is_exact)


def _with_default(call: Call, name: str, value: int, shape: Sequence[int], like: Tensor) -> None:
    """ONNX needs a parameter that PyTorch lets a model leave out."""
    if call.inputs[name] is None:
        call.inputs[name] = torch.full(tuple(shape), value, dtype=like.dtype, device="cpu")
        call.generators[name] = _constant(value)


def _batch_normalization(given: Arguments, y: Tensor, *_: Tensor) -> Call:
    _require(not getattr(given, "training", False), "in training mode")
    mean = given.running_mean
    inputs = {"x": given.input, "scale": given.weight, "b": given.bias}
    inputs |= {"inputMean": mean, "inputVar": given.running_var}
    epsilon = given.eps if hasattr(given, "eps") else given.epsilon
    call = Call("BatchNormalization", inputs, {"y": y}, {"epsilon": epsilon})
    _with_default(call, "scale", 1, mean.shape, mean)
    _with_default(call, "b", 0, mean.shape, mean)
    return call


def _row_normalization(op: str, given: Arguments, y: Tensor, *_: Tensor) -> Call:
    _require(given.weight is None or given.weight.dtype == y.dtype, "on different dtypes")
    epsilon = given.eps
    if epsilon is None:
        epsilon = torch.finfo(torch.promote_types(y.dtype, torch.float32)).eps
    inputs = {"x": given.input, "scale": given.weight, "b": getattr(given, "bias", None)}
    call = Call(op, inputs, {"y": y}, {"axis": -len(given.normalized_shape), "epsilon": epsilon})
    _with_default(call, "scale", 1, given.normalized_shape, y)
    return call


def _attention(given: Arguments, y: Tensor, *_: Any) -> Call:
    _require(given.dropout_p == 0, "with dropout")
    mask = getattr(given, "attn_mask", getattr(given, "attn_bias", None))
    if mask is not None:
        _require(mask.dtype in (y.dtype, torch.bool), "with a mask of another dtype")
        # ONNX would take a mask of one key to hide all the others.
        mask = mask.expand(*mask.shape[:-1], given.key.shape[-2])
    attributes = {"is_causal": int(given.is_causal)}
    if given.scale is not None:
        attributes["scale"] = given.scale
    inputs = {"q": given.query, "k": given.key, "v": given.value, "attn_mask": mask}
    return Call("Attention", inputs, {"y": y}, attributes)


def _unique(given: Arguments, y: Tensor, inverse: Tensor, counts: Tensor = None) -> Call:
    x, axis = given.input, getattr(given, "dim", None)
    call = Call("Unique", {"x": x}, {"y": y}, {} if axis is None else {"axis": axis})
    if given.return_inverse:
        call.outputs["inverse_indices"] = inverse.reshape(-1)
    if getattr(given, "return_counts", False):
        call.outputs["counts"] = counts
    if y.numel() == 0:
        return call
    # Unique's work depends on how many values differ, and on their range.
    call.generators["x"] = {"dist": "distinct", "count": y.shape[axis or 0]}
    if y.is_floating_point():
        call.is_exact = not y.isnan().any()  # PyTorch keeps NaNs apart
    elif y.dtype != torch.bool:
        values = y.numpy(force=True)
        call.generators["x"] |= {"min": int(values.min()), "max": int(values.max())}
    return call


def _strided_copy(given: Arguments, y: Tensor) -> Call:
    """A view costs nothing, so Transpose and Expand happen where a view is copied."""
    x = getattr(given, "src", given.input)
    _require((x.dtype, x.device) == (y.dtype, y.device), "to another dtype or device")
    order = sorted(range(y.ndim), key=lambda axis: -y.stride(axis))
    x, y = x.expand(y.shape).permute(order), y.permute(order)
    _require(not (x.is_contiguous() and y.is_contiguous()), "a plain copy")
    repeated = [axis for axis in range(x.ndim) if x.stride(axis) == 0 and x.shape[axis] > 1]
    if repeated:
        source = x[tuple(slice(1 if axis in repeated else None) for axis in range(x.ndim))]
        shape = {"shape": {"data": {"kind": "values", "values": list(y.shape)}}}
        inputs = {"input": source, "shape": torch.tensor(y.shape, device="cpu")}
        return Call("Expand", inputs, {"output": y}, generators=shape)
    stored = sorted(range(x.ndim), key=lambda axis: -x.stride(axis))
    permutation = [stored.index(axis) for axis in range(x.ndim)]
    return Call("Transpose", {"x": x.permute(stored)}, {"y": y}, {"perm": permutation})


_partial = functools.partial
# By the kernel's name, without the underscore that marks its in-place form.
TRANSLATIONS: dict[str, Callable[..., Call]] = {
    "abs": _partial(_unary, "Abs"),
    "relu": _partial(_unary, "Relu"),
    "add": _partial(_binary, "Add"),
    "mul": _partial(_binary, "Mul"),
    "mm": _matmul,
    "bmm": _matmul,
    "addmm": _matmul_with_bias,
    "baddbmm": _matmul_with_bias,
    "_addmm_activation": _matmul_with_bias,
    "convolution": _convolution,
    "_convolution": _convolution,
    "max_pool2d_with_indices": _partial(_pool, "MaxPool", 2),
    "max_pool3d_with_indices": _partial(_pool, "MaxPool", 3),
    "avg_pool2d": _partial(_pool, "AveragePool", 2),
    "avg_pool3d": _partial(_pool, "AveragePool", 3),
    "_softmax": _softmax,
    "_safe_softmax": _softmax,
    "native_batch_norm": _batch_normalization,
    "_native_batch_norm_legit_no_training": _batch_normalization,
    "cudnn_batch_norm": _batch_normalization,
    "native_layer_norm": _partial(_row_normalization, "LayerNormalization"),
    "rms_norm": _partial(_row_normalization, "RMSNormalization"),
    "_fused_rms_norm": _partial(_row_normalization, "RMSNormalization"),
    "_scaled_dot_product_flash_attention_for_cpu": _attention,
    "_scaled_dot_product_flash_attention": _attention,
    "_scaled_dot_product_efficient_attention": _attention,
    "_scaled_dot_product_cudnn_attention": _attention,
    "_unique": _unique,
    "_unique2": _unique,
    "unique_dim": _unique,
    "clone": _strided_copy,
    "copy": _strided_copy,
    "_to_copy": _strided_copy,
}
