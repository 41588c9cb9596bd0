"""Adds rounding errors to each step of a PyTorch reference that runs in a wider type.

Moving the inputs does not show the error of terms that cancel inside, as they do in most backward
passes: the exact function is flat there.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils._python_dispatch import TorchDispatchMode

# Any other op moves, picks or compares values, or is left as exact.
_SOFTMAXES = {"_softmax", "_safe_softmax"}
_ARITHMETIC = """
    add sub rsub mul div reciprocal addcmul addcdiv lerp pow sqrt rsqrt exp exp2 expm1 log log2
    log1p sin cos tanh erf sigmoid silu gelu softplus sum mean var std var_mean cumsum logsumexp
    linalg_vector_norm dot mv mm bmm addmm baddbmm convolution convolution_backward _log_softmax
    native_layer_norm native_group_norm native_batch_norm native_layer_norm_backward
    native_group_norm_backward native_batch_norm_backward _softmax_backward_data
    _log_softmax_backward_data tanh_backward sigmoid_backward silu_backward gelu_backward
"""
_ROUNDING = {*_SOFTMAXES, *_ARITHMETIC.split()}
_SCRAMBLER = 0x5851F42D4C957F2D
_LARGEST_EXPONENT = 8


@dataclass(frozen=True)
class Roundings:
    """As `Roundings` in src/core/problem.hpp."""

    stored_bits: int
    working_bits: int
    narrowest_bits: int


def _is_wide(value: Any) -> bool:
    return isinstance(value, torch.Tensor) and value.dtype in (torch.float32, torch.float64)


class _Rounding(TorchDispatchMode):  # type: ignore[misc]
    def __init__(self, roundings: Roundings) -> None:
        super().__init__()
        self._roundings = roundings
        self._step = 0

    def _noise(self, values: torch.Tensor, bits: int) -> torch.Tensor:
        """Within 2^-bits of zero. As with real roundings, a step's equal values get the same."""
        self._step += 1
        words = values.abs().double().view(torch.int64) + self._step
        for shift in (29, 32):
            words = (words ^ (words >> shift)) * _SCRAMBLER
        return words.to(values.dtype) * 2.0 ** (-63 - bits)

    def __torch_dispatch__(
        self, op: Any, _: Any, args: Sequence[Any] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        results = op(*args, **(kwargs or {}))
        name = op.overloadpacket.__name__.rstrip("_")
        if name not in _ROUNDING:
            return results
        for result in filter(_is_wide, results if isinstance(results, tuple) else [results]):
            if result.numel() > 0:
                self._allow_for_flash_attention(name, args, result)
                self._round(result)
        return results

    def _round(self, result: torch.Tensor) -> None:
        # Float32 is what the reference has asked for by name.
        is_stored = result.dtype == torch.float64
        bits = self._roundings.stored_bits if is_stored else self._roundings.working_bits
        # Whole numbers and halves may be indices or coordinates.
        is_exact = 2 * result == (2 * result).round()
        result.mul_(1 + self._noise(result, bits).masked_fill(is_exact, 0))

    def _allow_for_flash_attention(self, name: str, args: Sequence[Any], result: Any) -> None:
        """Its backward pass makes the weights again from a stored logsumexp, and takes their sum
        with the gradient from the stored output. Neither then cancels as autograd's do."""
        if name in _SOFTMAXES | {"_log_softmax"} and args[0].requires_grad:
            largest = args[0].amax(args[1], keepdim=True).nan_to_num(0, 0, 0).to(result.dtype)
            error = largest * self._noise(largest, self._roundings.working_bits)
            if error.abs().max() > _LARGEST_EXPONENT:
                raise OverflowError("the scores are too large for a stored logsumexp")
            if name in _SOFTMAXES:
                result.mul_(error.exp())
            else:
                result.add_(error)
        elif name == "_softmax_backward_data":
            gradient, weights, axis = args[:3]
            size = gradient.square().mean(axis, keepdim=True).sqrt()
            size = size.clamp(min=size.median())  # A row's may be small by chance.
            result.add_(weights * size * self._noise(size, self._roundings.narrowest_bits - 1))


@contextmanager
def rounding(roundings: Roundings) -> Iterator[None]:
    # Attention then shows its steps.
    with sdpa_kernel(SDPBackend.MATH), _Rounding(roundings):
        yield
