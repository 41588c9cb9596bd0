"""What the families of PyTorch's ops share."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import torch

import opgauge
from opgauge import _dtypes
from opgauge.engines._nodes import Kernel, Step

Tensor = Any


def dtype_of(name: str) -> Any:
    if _dtypes.is_sub_byte(name) or not hasattr(torch, name):
        raise opgauge.Decline(f"PyTorch has no kernels for single {name} elements")
    return getattr(torch, name)


def tensor_of(array: Any) -> Tensor:
    dtype = dtype_of(array.dtype.name)
    return torch.tensor(array.view(_dtypes.carrier_of(array.dtype.name))).view(dtype)


def current_device() -> Any:
    """That of the inputs, while a kernel is being built."""
    return torch.empty(0).device


def pad_list(before: Sequence[int], after: Sequence[int]) -> list[int]:
    return [pad for pair in reversed(list(zip(before, after))) for pad in pair]


def copy_of(step: Step, view: Callable[[Tensor], Tensor]) -> Kernel:
    if not step.is_final:
        return lambda x, *_: view(x)
    return lambda x, *_, out=None: (
        view(x).clone(memory_format=torch.contiguous_format) if out is None else out.copy_(view(x))
    )


def wide_dtype(dtype: Any) -> Any:
    """For an intermediate that may leave float16's range though the result does not."""
    return torch.float32 if dtype == torch.float16 else dtype
