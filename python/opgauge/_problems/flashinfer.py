"""FlashInfer-Bench: how it draws inputs and judges outputs."""

from __future__ import annotations

from typing import Any

import torch

from opgauge._problems.definitions import Definition, Operand, Workload
from opgauge._problems.tensors import random_tensor
from opgauge._problems.trial import Declined, Fault

_TOLERANCE = 1e-2


class FlashInferBench:
    name = "FlashInfer-Bench"
    draws = 3
    zeroes_outputs = False

    def __init__(self, definition: Definition, _: Workload) -> None:
        self._definition = definition

    def drawn(self, _: str, operand: Operand, shape: list[int]) -> Any:
        return random_tensor(shape, operand.dtype)

    def fault(self, got: Any, want: Any) -> Fault:
        name, op_type = self._definition.name, self._definition.op_type
        if name.startswith(("dsa_topk_indexer", "dsa_sparse_attention")):
            raise Declined("it has an evaluator of its own for this definition")
        got, want = got.float(), want.float()
        if not torch.isfinite(got).all():
            return "is not finite"
        error = (got - want).abs()
        is_off = (error > _TOLERANCE) & (error / (want.abs() + 1e-8) > _TOLERANCE)
        required = 0.95 if op_type == "moe" or "moe_fp8_block_scale" in name else 1.0
        count = int(is_off.sum())
        if count and 1 - count / got.numel() < required:
            return f"{count} of {got.numel()} elements are off, by up to {error.max():.3g}"
        return None
