"""Runs checks on PyTorch kernels, all defined in this script, and writes their results."""

import ctypes
import json
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import opgauge
import torch
from torch import nn
from torch.nn import functional

torch.manual_seed(0)
x = torch.randn(8, 48)


def define_square(name, slope, fake):
    @torch.library.custom_op(f"checked::{name}", mutates_args=())
    def square(x: torch.Tensor) -> torch.Tensor:
        return x * x

    def save(ctx, inputs, output):
        ctx.save_for_backward(*inputs)

    square.register_fake(fake)
    square.register_autograd(lambda ctx, g: slope * g * ctx.saved_tensors[0], setup_context=save)
    return square


right = define_square("right", 2, torch.empty_like)
wrong_backward = define_square("wrong_backward", 1, torch.empty_like)
wrong_fake = define_square("wrong_fake", 2, lambda x: x.new_empty(1))


@torch.library.custom_op("checked::accumulate", mutates_args=["into"])
def accumulate(x: torch.Tensor, into: torch.Tensor) -> None:
    into.add_(x)


library = torch.library.Library("defined", "DEF")
library.define("scale_(Tensor(a!) x, float by, *, bool twice=False) -> ()")
library.define("quadruple(Tensor x) -> Tensor")
library.impl("quadruple", lambda x: torch.ops.defined.times2(x) * 2)


@torch.library.impl(library, "scale_", "CPU")
def scale_(x, by, *, twice=False):
    x.mul_(2 * by if twice else by)


def define_times(factor, fake):
    name = f"defined::times{factor}"
    torch.library.define(name, "(Tensor x) -> Tensor")
    torch.library.register_kernel(name, "cpu", lambda x: x * factor)
    torch.library.register_fake(name, fake)
    torch.library.register_autograd(name, lambda ctx, g: g * factor)


define_times(2, torch.empty_like)
define_times(3, lambda x: x.new_empty(1))


class Norm(nn.Module):
    def __init__(self, weighs=True):
        super().__init__()
        self.gain = nn.Parameter(torch.full((48,), 3.0))
        self.weighs = weighs

    def forward(self, x):
        normal = x.float() * torch.rsqrt(x.float().square().mean(-1, keepdim=True) + 1e-6)
        return (normal * self.gain if self.weighs else normal).to(x.dtype)


def overruns(x):
    y = torch.empty_like(x).copy_(2 * x)
    # Only where the tensor is guarded, so that the test itself harms no memory.
    if not y.untyped_storage().resizable():
        ctypes.memset(y.data_ptr() + y.nbytes, 0, 4)
    return y


def skips_zeros(x):
    y = torch.empty_like(x)
    y[1:] = x[1:]
    return y if y[0].isnan().any() else y.index_fill(0, torch.tensor(0), 0)


def attention(q, causal):
    return functional.scaled_dot_product_attention(q, q, q, is_causal=causal)


def biased_attention(q, bias):
    return (q @ (q + bias).mT / 48**0.5).softmax(-1) @ q


def fused_attention(q, bias):
    return functional.scaled_dot_product_attention(q, q + bias, q)


def leaky_attention(q, bias):
    """Its forward pass is right, and its gradient forgets that the weights sum to one."""
    scores = (q @ (q + bias).mT / 48**0.5).float()
    return (scores - scores.logsumexp(-1, keepdim=True).detach()).exp().to(q.dtype) @ q


heads = (x.reshape(1, 2, 4, 48), x[0])
short_heads = tuple(one.bfloat16() for one in heads)
norm = nn.RMSNorm(48, eps=1e-6)
CHECKS = {
    "defined": (torch.ops.defined.quadruple, lambda x: 4 * x, x, {"grad": True}),
    "defined-in-place": (torch.ops.defined.scale_, lambda x, by: x * by, (x, 0.5), {}),
    "defined-wrong-fake": (torch.ops.defined.times3, lambda x: 3 * x, x, {"grad": True}),
    "library-op": (torch.ops.checked.right, torch.square, x, {"grad": True}),
    "wrong-backward": (wrong_backward, torch.square, x, {"grad": True}),
    "wrong-fake": (wrong_fake, torch.square, x, {"grad": True}),
    "schema-mutates": (accumulate, lambda x, total: total + x, (x, x.flip(0)), {}),
    "module": (
        Norm().bfloat16(),
        nn.RMSNorm(48, eps=1e-6).bfloat16(),
        x.bfloat16(),
        {"grad": True},
    ),
    "ignores-ones": (Norm(weighs=False), norm, x, {}),
    "holds-weights": (lambda x: functional.rms_norm(x, [48], norm.weight, 1e-6), norm, x, {}),
    "overruns": (overruns, lambda x: 2 * x, x, {}),
    "poisoned": (skips_zeros, lambda x: x.index_fill(0, torch.tensor(0), 0), x, {}),
    "bool": (attention, attention, (x.reshape(1, 2, 4, 48), True), {}),
    "flash": (fused_attention, biased_attention, heads, {"grad": True}),
    "flash-16": (fused_attention, biased_attention, short_heads, {"grad": True}),
    "leaky": (leaky_attention, biased_attention, short_heads, {"grad": True, "domain": (-4, 4)}),
    "loss": (lambda z: z.float().sum(), lambda z: z.double().sum().float(), x.bfloat16(), {}),
    "timed": (
        torch.compile(lambda x: torch.ops.checked.right(x) + 1, backend="aot_eager"),
        lambda x: x * x + 1,
        x,
        {"grad": True, "benchmark": True, "max_time": 0.05},
    ),
}


def run(name):
    *arguments, keywords = CHECKS[name]
    return name, dict(opgauge.check(*arguments, **keywords).document)


with ThreadPoolExecutor(2) as pool:
    Path("checked.json").write_text(json.dumps(dict(pool.map(run, sys.argv[1:] or CHECKS))))
