"""What a careful PyTorch user does with constant weights, ahead of the calls."""

from __future__ import annotations

import contextlib
import math
import timeit

import torch

from opgauge.engines._nodes import Kernel, Step
from opgauge.engines._torch_ops.common import Tensor


def _seconds(kernel: Kernel, a: Tensor, bias: Tensor) -> float:
    def call() -> None:
        kernel(a, None, bias)
        if a.is_cuda:
            torch.cuda.synchronize()

    # The first call sets things up, unless it is long enough for that not to count.
    first = timeit.timeit(call, number=1)
    return first if first > 0.1 else min(timeit.repeat(call, number=1, repeat=5))


def _plain_product(b: Tensor, has_bias: bool) -> Kernel:
    if has_bias:
        return lambda a, _, bias, *, out=None: torch.addmm(bias, a, b, out=out)
    return lambda a, *_, out=None: torch.matmul(a, b, out=out)


def product_with(b: Tensor, step: Step, *, has_bias: bool = False) -> Kernel:
    """The quickest of: b by rows, laid out as in nn.Linear, and packed for oneDNN. Which that is
    depends on the dtype, the shapes and the CPU."""
    linear = b.t().contiguous()
    kernels = [_plain_product(matrix, has_bias) for matrix in (b.contiguous(), linear.t())]
    a = torch.ones(step[0].shape, dtype=b.dtype, device=b.device)
    bias = b.new_ones(b.shape[1]) if has_bias else None
    if b.is_cpu and b.is_floating_point() and a.ndim > 1 and a.numel() and b.numel():
        # These are what torch.compile calls for frozen weights; some builds and dtypes lack them.
        with contextlib.suppress(AttributeError, RuntimeError):
            onednn = torch.ops.mkldnn
            packed = onednn._reorder_linear_weight(linear, math.prod(a.shape[:-1]))
            multiply = onednn._linear_pointwise.default
            multiply(a, packed, bias, "none", [], "")
            kernels.append(lambda a, _, bias=None: multiply(a, packed, bias, "none", [], ""))
    return min(kernels, key=lambda kernel: _seconds(kernel, a, bias))


def laid_out_like_input(w: Tensor, step: Step) -> Tensor:
    """A convolution would otherwise convert its weights in each call."""
    strides = step[0].strides
    formats = {4: torch.channels_last, 5: torch.channels_last_3d}
    is_channels_last = w.ndim in formats and bool(strides) and strides[1] == 1 < strides[-1]
    return w.contiguous(memory_format=formats[w.ndim]) if is_channels_last else w.contiguous()
