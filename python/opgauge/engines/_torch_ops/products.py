"""Matrix products."""

from __future__ import annotations

import torch

from opgauge.engines import _settings as settings
from opgauge.engines._nodes import Builder, Kernel, Step
from opgauge.engines._torch_ops import weights
from opgauge.engines._torch_ops.common import Tensor, dtype_of


def matmul(step: Step) -> Kernel:
    b = step.weights(1)
    if b is None or b.ndim != 2 or b.element_size() == 1:
        return lambda a, b, *, out=None: torch.matmul(a, b, out=out)
    return weights.product_with(b, step)


def gemm(step: Step) -> Kernel:
    alpha, beta = settings.gemm_factors(step)
    turns_a, turns_b, known = step.get("transA", 0), step.get("transB", 0), step.weights(1)
    if known is not None and known.is_floating_point() and alpha == 1 and not turns_a:
        known = known.t() if turns_b else known
        if not step.has(2):
            return weights.product_with(known, step)
        if beta == 1 and step[2].shape == (known.shape[1],):
            return weights.product_with(known, step, has_bias=True)

    def kernel(a: Tensor, b: Tensor, c: Tensor = None, *, out: Tensor = None) -> Tensor:
        a, b = a.t() if turns_a else a, b.t() if turns_b else b
        if c is None and alpha == 1:
            return torch.mm(a, b, out=out)
        return torch.addmm(
            a.new_empty(()) if c is None else c, a, b, beta=beta, alpha=alpha, out=out
        )

    return kernel


def einsum(step: Step) -> Kernel:
    equation, dtype = step.get("equation").replace(" ", ""), dtype_of(step[0].dtype)
    # It sums integers as int64.
    return lambda *factors: torch.einsum(equation, *factors).to(dtype)


def matmul_integer(step: Step) -> Kernel:
    is_plain = all(
        step[slot].dtype == "int8" and len(step[slot].shape) == 2 and not step.has(slot + 2)
        for slot in (0, 1)
    )
    if is_plain and hasattr(torch, "_int_mm"):
        return lambda a, b, *_, out=None: torch._int_mm(a, b, out=out)

    # The other forms have no integer kernel, and float64 holds their sums exactly.
    def centring(slot: int) -> Kernel:
        if not step.has(slot + 2):
            return step.ahead([slot], lambda x, _=None: x.double())
        shape = settings.zero_point_shape(step, slot + 2)
        return step.ahead([slot, slot + 2], lambda x, zero: x.double().sub_(zero.reshape(shape)))

    left, right = centring(0), centring(1)
    return lambda a, b, a_zero=None, b_zero=None: (left(a, a_zero) @ right(b, b_zero)).int()


BUILDERS: dict[str, Builder] = {
    "Einsum": einsum,
    "Gemm": gemm,
    "MatMul": matmul,
    "MatMulInteger": matmul_integer,
}
