"""SOL-ExecBench: how it draws inputs and judges outputs."""

from __future__ import annotations

import math
import re
from typing import Any

import torch

from opgauge._problems.definitions import Definition, Operand, Workload
from opgauge._problems.tensors import random_tensor
from opgauge._problems.trial import BadInput, Fault

_DEFAULTS = {
    "max_atol": 1e-2,
    "max_rtol": 1e-2,
    "required_matched_ratio": 0.99,
    "max_error_cap": math.inf,
    "allow_negative_inf": False,
}
_DECAYS = {"A": (-1, -0.001), "A_log": (-5, -1), "A_cumsum": (-0.1, 0), "g": (-5, 0)}


def _suited(name: str, about: str, shape: list[int], lowest: float) -> Any:
    """It guesses an input's role from its name and description. None if it has no guess."""

    def named(pattern: str) -> bool:
        return re.fullmatch(pattern, name) is not None

    if named(r".*norm\d*_(weight|bias)"):
        return torch.full(shape, float(name.endswith("weight")))
    is_causal = named("(attention|causal)_mask") or (
        "attention mask" in about and "causal" in about
    )
    if is_causal and len(shape) > 1 and shape[-1] == shape[-2]:
        return torch.full(shape, lowest, dtype=torch.float64).triu(1)
    hints = ("binary", "{0, 1}", "0 or 1", "1.0 for valid", "0.0 for masked")
    if named("(x|text|aspect_ratio|drop|attention)_mask") or (
        named(".*_mask") and any(hint in about for hint in hints)
    ):
        return torch.randint(0, 2, shape)
    if named("(cos|sin)(_cached)?|rope_(cos|sin)"):
        angles = torch.randn(shape).clamp(-math.pi, math.pi)
        return angles.cos() if "cos" in name else angles.sin()
    if named(r"(.*_)?(r?std|var)\d*|.*_variance|variance\d*"):
        return torch.randn(shape).abs() + 0.1
    if name in _DECAYS:
        steps = torch.empty(shape).uniform_(*_DECAYS[name])
        return steps.cumsum(-1) if name == "A_cumsum" else steps
    if named("(attn|attention|routing)_weights") or ("softmax" in about and "output" in about):
        return torch.randn(shape).softmax(-1)
    if len(shape) > 1 and named(r"(weight|.*_(weights?|projs?|weight_matrix))\d*"):
        return torch.randn(shape) / math.sqrt(shape[-1])
    return None


class SolExecBench:
    name = "SOL-ExecBench"
    draws = 10
    zeroes_outputs = True

    def __init__(self, _: Definition, workload: Workload) -> None:
        given = {key: workload.tolerance.get(key) for key in _DEFAULTS}
        self._limits = _DEFAULTS | {key: one for key, one in given.items() if one is not None}
        for key, value in self._limits.items():
            if not isinstance(value, (int, float)):
                raise BadInput(f"{workload.place}: tolerance: '{key}' must be a number or a bool")

    def drawn(self, name: str, operand: Operand, shape: list[int]) -> Any:
        dtype = operand.dtype
        if operand.axes is not None and dtype.is_floating_point and dtype.itemsize > 1:
            values = _suited(name, operand.description.lower(), shape, torch.finfo(dtype).min)
            if values is not None:
                return values.to(dtype)
        return random_tensor(shape, dtype)

    def fault(self, got: Any, want: Any) -> Fault:
        limits = self._limits
        got, want = got.float(), want.float()
        if want.any() and not got.any():
            return "is all zeros"
        if limits["allow_negative_inf"]:
            compared = ~(got.isneginf() & want.isneginf())
            got, want = got[compared], want[compared]
        if not (got.isfinite().all() and want.isfinite().all()):
            return "is not finite, or the reference's is not"
        if not got.numel():
            return None
        error = (got - want).abs()
        count = int((error > limits["max_atol"] + limits["max_rtol"] * want.abs()).sum())
        if 1 - count / got.numel() < limits["required_matched_ratio"]:
            return f"{count} of {got.numel()} elements are off, by up to {error.max():.3g}"
        if error.max() > limits["max_error_cap"]:
            return f"is off by {error.max():.3g}, which is over max_error_cap"
        return None
