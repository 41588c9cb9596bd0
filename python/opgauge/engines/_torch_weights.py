"""What a careful PyTorch user does with constant weights, ahead of the calls."""

from __future__ import annotations

import contextlib
import math
import timeit
from typing import Any

import torch

from opgauge.engines._nodes import Kernel, Step

Tensor = Any


def _seconds(kernel: Kernel, a: Tensor) -> float:
    def call() -> None:
        kernel(a, None)
        if a.is_cuda:
            torch.cuda.synchronize()

    # The first call sets things up, unless it is long enough for that not to count.
    first = timeit.timeit(call, number=1)
    return first if first > 0.1 else min(timeit.repeat(call, number=1, repeat=5))


def product_with(b: Tensor, step: Step) -> Kernel:
    """The quickest of: b as it is, laid out as in nn.Linear, and packed for oneDNN. Which that is
    depends on the dtype, the shapes and the CPU."""
    linear = b.t().contiguous()
    columns = linear.t()
    kernels: list[Kernel] = [
        lambda a, _, *, out=None: torch.matmul(a, b, out=out),
        lambda a, _, *, out=None: torch.matmul(a, columns, out=out),
    ]
    a = torch.ones(step[0].shape, dtype=b.dtype, device=b.device)
    if b.is_cpu and b.is_floating_point() and a.ndim > 1 and a.numel() and b.numel():
        # These are what torch.compile calls for frozen weights; some builds and dtypes lack them.
        with contextlib.suppress(AttributeError, RuntimeError):
            onednn = torch.ops.mkldnn
            packed = onednn._reorder_linear_weight(linear, math.prod(a.shape[:-1]))
            multiply = onednn._linear_pointwise.default
            multiply(a, packed, None, "none", [], "")
            kernels.append(lambda a, _: multiply(a, packed, None, "none", [], ""))
    return min(kernels, key=lambda kernel: _seconds(kernel, a))


def laid_out_like_input(w: Tensor, step: Step) -> Tensor:
    """A convolution would otherwise convert its weights in each call."""
    strides = step[0].strides
    formats = {4: torch.channels_last, 5: torch.channels_last_3d}
    is_channels_last = w.ndim in formats and bool(strides) and strides[1] == 1 < strides[-1]
    return w.contiguous(memory_format=formats[w.ndim]) if is_channels_last else w.contiguous()
