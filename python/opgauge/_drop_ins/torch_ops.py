"""The kernels on torch tensors, and as `torch.ops.opgauge`.

A call goes through the dispatcher only where a compiler or autograd must see it, since that costs
more than a small call does.
"""

from __future__ import annotations

import importlib
from typing import Any

from opgauge._drop_ins import copying, grouping

torch: Any = importlib.import_module("torch")

_INVERSE = 1  # among the three outputs after the values


def _is_traced(x: Any) -> bool:
    return torch.compiler.is_compiling() or type(x) not in (torch.Tensor, torch.nn.Parameter)


def unique(x: Any, options: grouping.Options) -> list[Any]:
    if not _is_traced(x):
        return _unique_now(x, options)
    values, *rest = torch.ops.opgauge.unique(x.detach(), *options)
    return [values] + [rest[slot] for slot in range(3) if options[slot]]


def _unique_now(x: Any, options: grouping.Options) -> list[Any]:
    if x.is_cuda:
        return grouping.unique(x, options)
    if not x.is_cpu:
        raise ValueError(f"unique: x is on {x.device}, not in the CPU's memory")
    x = x.detach().resolve_neg().resolve_conj()
    if x.dtype == torch.bfloat16:
        bits, *rest = grouping.by_kernel(x.view(torch.int16).numpy(), options, holds_bfloat16=True)
        values = torch.from_numpy(bits.view("int16")).view(x.dtype)
    elif x.element_size() == 1 and x.is_floating_point():
        wide = _copy_now(x, None, torch.float32)
        found, *rest = grouping.by_kernel(wide.numpy(), options)
        values = _copy_now(torch.from_numpy(found), None, x.dtype)
    else:
        found, *rest = grouping.unique(x.numpy(), options)
        values = torch.from_numpy(found)
    return [values, *map(torch.from_numpy, rest)]


def copy(src: Any, out: Any, dtype: Any, threads: int | None) -> Any:
    if isinstance(dtype, str):
        dtype = getattr(torch, dtype, dtype)
    if out is not None and dtype is not None and dtype is not out.dtype:
        copying.check_dtype(out, dtype)
    if not isinstance(src, torch.Tensor) or not (out is None or isinstance(out, torch.Tensor)):
        return _copy_now(src, out, dtype, threads)
    sides = [src] if out is None else [src, out]
    if out is not None and out.requires_grad and out.is_leaf:
        raise ValueError("copy: out requires a gradient")
    records = torch.is_grad_enabled() and any(side.requires_grad for side in sides)
    if not records and not any(_is_traced(side) for side in sides):
        return _copy_now(src, out, dtype, threads)
    if out is None:
        return torch.ops.opgauge.copy(src, dtype, threads)
    if not records:
        torch.ops.opgauge.copy_into(src, out, threads)
        return out
    copying.check_shapes(src, out)
    return out.copy_(torch.ops.opgauge.copy(src, out.dtype, threads))  # which autograd follows


def _plain(x: Any, name: str) -> Any:
    if not isinstance(x, torch.Tensor):
        return x
    if not x.is_cpu:
        raise ValueError(f"copy: {name} is on {x.device}, not in the CPU's memory")
    if name == "out" and (x.is_neg() or x.is_conj() or (x.requires_grad and x.is_leaf)):
        raise ValueError("copy: out requires a gradient, or is a negated or conjugated view")
    x = x.detach().resolve_neg().resolve_conj()
    try:
        return x.numpy()
    except TypeError:  # NumPy lacks its dtype
        return x


def _copy_now(src: Any, out: Any, dtype: Any, threads: int | None = None) -> Any:
    is_new = out is None
    if getattr(src, "is_cuda", False) or getattr(out, "is_cuda", False):
        out = copying.copy_on_cuda(src, out, dtype)
    else:
        if is_new:
            out = torch.empty(src.shape, dtype=dtype or src.dtype, device="cpu")
        copying.copy(_plain(src, "src"), _plain(out, "out"), None, threads)
    if not is_new and isinstance(out, torch.Tensor) and not out.is_inference():
        torch.autograd.graph.increment_version(out)
    return out


_library = torch.library.Library("opgauge", "FRAGMENT")
_library.define(
    "unique(Tensor x, bool return_index=False, bool return_inverse=False, "
    "bool return_counts=False, int? axis=None, bool equal_nan=True, bool sorted=True, "
    "int? threads=None, bool consecutive=False) -> (Tensor, Tensor, Tensor, Tensor)",
    tags=(torch.Tag.dynamic_output_shape, torch.Tag.pt2_compliant_tag),
)
_library.define(
    "copy(Tensor src, ScalarType? dtype=None, int? threads=None) -> Tensor",
    tags=(torch.Tag.pt2_compliant_tag,),
)
_library.define(
    "copy_into(Tensor src, Tensor(a!) out, int? threads=None) -> ()",
    tags=(torch.Tag.pt2_compliant_tag,),
)


def _unique_op(x: Any, *given: Any) -> tuple[Any, ...]:
    """An output that was not asked for is empty."""
    options = grouping.Options(*given)
    values, *rest = _unique_now(x, options)
    return values, *(
        rest.pop(0) if wanted else x.new_empty(0, dtype=torch.int64) for wanted in options[:3]
    )


def _fake_unique(x: Any, *given: Any) -> tuple[Any, ...]:
    options = grouping.Options(*given)
    count = torch.library.get_ctx().new_dynamic_size()
    shape, shapes = [count], [[count], x.shape, [count]]
    if options.axis is not None:
        shape = list(x.shape)
        shape[options.axis] = count
        shapes[_INVERSE] = [x.shape[options.axis]]
    return x.new_empty(shape), *(
        x.new_empty(shapes[slot] if options[slot] else 0, dtype=torch.int64) for slot in range(3)
    )


def _copy_op(src: Any, dtype: Any = None, threads: int | None = None) -> Any:
    return _copy_now(src, None, dtype, threads)


def _fake_copy(src: Any, dtype: Any = None, threads: int | None = None) -> Any:
    return src.new_empty(src.shape, dtype=dtype)


def _copy_into_op(src: Any, out: Any, threads: int | None = None) -> None:
    _copy_now(src, out, None, threads)


def _fake_copy_into(src: Any, out: Any, threads: int | None = None) -> None:
    copying.check_shapes(src, out)


def _remember_dtype(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
    ctx.source_dtype = inputs[0].dtype


def _copy_backward(ctx: Any, gradient: Any) -> tuple[Any, None, None]:
    return gradient.to(ctx.source_dtype), None, None


for _name, _op, _fake in [
    ("unique", _unique_op, _fake_unique),
    ("copy", _copy_op, _fake_copy),
    ("copy_into", _copy_into_op, _fake_copy_into),
]:
    _library.impl(_name, _op, "CompositeExplicitAutograd")
    torch.library.register_fake(f"opgauge::{_name}", _fake, lib=_library)
torch.library.register_autograd(
    "opgauge::copy", _copy_backward, setup_context=_remember_dtype, lib=_library
)
