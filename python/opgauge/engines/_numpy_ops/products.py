"""Matrix products."""

from __future__ import annotations

import numpy as np

import opgauge
from opgauge.engines import _settings as settings
from opgauge.engines._nodes import Builder, Kernel, Step
from opgauge.engines._numpy_ops.common import Array, deliver, scratch, working_dtype


def matmul(step: Step) -> Kernel:
    if step[0].dtype != "float16":
        return lambda a, b, *, out=None: np.asarray(np.matmul(a, b, out))
    widened = step.ahead(range(1, 2), lambda b: b.astype("float32"))
    return lambda a, b, *, out=None: deliver(
        np.asarray(a.astype("float32") @ widened(b)), "float16", out
    )


def gemm(step: Step) -> Kernel:
    dtype, working = step[0].dtype, working_dtype(step)
    alpha, beta = settings.gemm_factors(step)
    turns_a, turns_b = step.get("transA", 0), step.get("transB", 0)
    right = step.ahead([1], lambda b: (b.T if turns_b else b).astype(working, copy=False))

    def kernel(a: Array, b: Array, c: Array = None, *, out: Array = None) -> Array:
        left = (a.T if turns_a else a).astype(working, copy=False)
        y = np.matmul(left, right(b), scratch(out, working))
        if alpha != 1:
            y *= alpha
        if beta != 0:
            y += c if beta == 1 else np.multiply(c, beta, dtype=working)
        return deliver(y, dtype, out)

    return kernel


def einsum(step: Step) -> Kernel:
    equation, dtype, working = (
        step.get("equation").replace(" ", ""),
        step[0].dtype,
        working_dtype(step),
    )
    terms, arrow, result = equation.partition("->")
    if "..." in terms and arrow and "..." not in result:
        raise opgauge.Decline("np.einsum does not sum over an ellipsis")
    stand_ins = [np.broadcast_to(0, operand.shape) for operand in filter(None, step.operands)]
    # With a path it calls BLAS; one operand is quicker without.
    path = len(stand_ins) > 1 and np.einsum_path(equation, *stand_ins, optimize="greedy")[0]

    def kernel(*factors: Array, out: Array = None) -> Array:
        widened = (factor.astype(working, copy=False) for factor in factors)
        y = np.einsum(equation, *widened, optimize=path, out=scratch(out, working))
        return deliver(y, dtype, out)

    return kernel


def matmul_integer(step: Step) -> Kernel:
    # BLAS has no integers, and float64 holds these sums exactly.
    def centring(slot: int) -> Kernel:
        if not step.has(slot + 2):
            return step.ahead([slot], lambda x, _=None: x.astype("float64"))
        shape = settings.zero_point_shape(step, slot + 2)
        return step.ahead(
            [slot, slot + 2], lambda x, zero: np.subtract(x, zero.reshape(shape), dtype="float64")
        )

    left, right = centring(0), centring(1)
    return lambda a, b, a_zero=None, b_zero=None, *, out=None: deliver(
        left(a, a_zero) @ right(b, b_zero), "int32", out
    )


BUILDERS: dict[str, Builder] = {
    "Einsum": einsum,
    "Gemm": gemm,
    "MatMul": matmul,
    "MatMulInteger": matmul_integer,
}
