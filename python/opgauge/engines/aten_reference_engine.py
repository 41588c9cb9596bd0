"""PyTorch in float64, which judges the cases of aten ops."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

import torch

import opgauge
from opgauge._aten import Tensor
from opgauge._aten_calls import BoundCall, base_name, widened_dtype
from opgauge._aten_random import RULES, check_draw, is_random
from opgauge._aten_replay import bound_call, prepare_replay

engine = opgauge.Engine("aten", version=str(torch.__version__))

torch.set_grad_enabled(False)

# In float64 these compute another function: they read the dtype's limits, round a bound or a step
# to it, or may choose other signs. They run as given, and the harness tries float64 beside that.
_BOUND_TO_DTYPE = (
    *("nextafter", "nan_to_num", "frexp", "histc", "histogram", "round", "fmod", "remainder"),
    *("floor_divide", "fake_quantize", "_fake_quantize", "linalg_", "_linalg_", "view"),
    "glu_backward",  # stores the sigmoid before it takes that from 1
)


def _is_inexact(tensor: Tensor) -> bool:
    return tensor is not None and (tensor.is_floating_point() or tensor.is_complex())


def _is_wide(tensor: Tensor) -> bool:
    return bool(tensor.dtype == widened_dtype(tensor.dtype))


@contextlib.contextmanager
def _default_dtype(dtype: Any) -> Iterator[None]:
    torch.set_default_dtype(dtype)
    try:
        yield
    finally:
        torch.set_default_dtype(torch.float32)


def _in_float64(problem: opgauge.Problem, inputs: Sequence[Tensor]) -> tuple[Any, ...]:
    wide = [None if one is None else one.to(widened_dtype(one.dtype)) for one in inputs]
    with _default_dtype(torch.float64):
        return prepare_replay(problem, widens=True)(*wide)


def _rounded_like(exact: Tensor, own: Tensor) -> Tensor:
    if exact is None or own is None or exact.shape != own.shape:
        return own
    rounded = exact.to(own.dtype)
    if _is_inexact(own) and own.dtype.itemsize > 1 and (rounded.isfinite() & ~own.isfinite()).any():
        raise opgauge.Decline("on these values PyTorch itself overflows before the result does")
    return rounded


def _check_order(call: BoundCall, inputs: Sequence[Tensor]) -> None:
    given = call.arguments(inputs)
    for name in given.keys() & {"boundaries", "sorted_sequence"}:
        if given.get("sorter") is None and (given[name][..., 1:] < given[name][..., :-1]).any():
            raise opgauge.Decline(f"'{name}' is not sorted")


@engine.reference("*", tensors="torch")
def replay(*inputs: Tensor, problem: opgauge.Problem) -> tuple[Any, ...]:
    call, attributes = bound_call(problem), problem.nodes[0].attributes
    as_given = prepare_replay(problem)
    reals = [one for one in inputs if _is_inexact(one)]
    declared = [one for one in problem.outputs if one and "float" in one.dtype]
    asks_float64 = all(map(_is_wide, reals)) and all(
        one.dtype == "float64" and -1 not in one.shape for one in declared
    )
    if not isinstance(call, BoundCall):
        # A module rounds between its kernels, and is no less right for it.
        return _in_float64(problem, inputs) if reals and asks_float64 else as_given(*inputs)
    name = base_name(call.kernel)
    if is_random(call.kernel, attributes):
        if name not in RULES:
            raise opgauge.Decline("it is random, and opgauge does not know its distribution")
        return as_given(*inputs)
    _check_order(call, inputs)
    if not reals or name.startswith(_BOUND_TO_DTYPE) or "rounding_mode" in attributes:
        return as_given(*inputs)
    if asks_float64 and declared:
        return _in_float64(problem, inputs)

    try:
        own = as_given(*inputs)
    except opgauge.Decline:  # the CPU has no kernel for this dtype
        return _in_float64(problem, inputs)
    # A comparison rounds its scalar to the tensor's dtype, and has no error of its own.
    if all(one is not None and one.dtype == torch.bool for one in own):
        return own
    try:
        exact = _in_float64(problem, inputs)
    except (opgauge.Decline, RuntimeError):  # nor has every op one for float64
        return own
    return tuple(map(_rounded_like, exact, own))


def is_possible(inputs: Any, got: Any, want: Any, problem: opgauge.Problem) -> None:
    call = bound_call(problem)
    assert isinstance(call, BoundCall)
    check_draw(call.kernel, call.arguments(inputs), got, want)


for _name in (*RULES, *(f"{name}_" for name in RULES)):
    if _packet := getattr(torch.ops.aten, _name, None):
        for _overload in _packet.overloads():
            engine.check(f"aten.{_name}.{_overload}", tensors="torch")(is_possible)
