"""A Triton softmax, judged by PyTorch's. Without a GPU, run it with TRITON_INTERPRET=1."""

import os

import opgauge
import torch
import triton
import triton.language as tl


@triton.jit
def softmax_rows(source, target, row_stride, column_stride, width, block: tl.constexpr):
    row = tl.program_id(0)
    columns = tl.arange(0, block)
    inside = columns < width
    places = source + row * row_stride + columns * column_stride
    scores = tl.load(places, mask=inside, other=float("-inf"))
    powers = tl.exp(scores - tl.max(scores, 0))
    tl.store(target + row * width + columns, powers / tl.sum(powers, 0), mask=inside)


def softmax(x):
    rows, width = x.shape
    y = torch.empty(x.shape, dtype=x.dtype, device=x.device)
    softmax_rows[(rows,)](x, y, *x.stride(), width, block=triton.next_power_of_2(width))
    return y


if __name__ == "__main__":
    device = "cpu" if os.environ.get("TRITON_INTERPRET") == "1" else "cuda"
    result = opgauge.check(softmax, lambda x: x.softmax(-1), torch.randn(4, 100, device=device))
    print(result.status, result.reason or "")
    raise SystemExit(0 if result else 1)
