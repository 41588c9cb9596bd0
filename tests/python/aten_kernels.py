"""Kernels for the cases of aten_models.py. Those whose names start with `right` are."""

import opgauge
import torch

engine = opgauge.Engine("mine")


def kernel(op):
    return engine.kernel(f"aten.{op}", tensors="torch")


@kernel("embedding.default")
def right_lookup(weight, indices):
    return weight[indices]


@kernel("embedding.default")
def clamped_lookup(weight, indices):
    return weight[indices.clamp(max=15)]


@kernel("exp.out")
def right_exp(x, target):
    target.copy_(x.double().exp())


@kernel("exp.out")
def half_exp(x, target):
    target.copy_(x.half().exp())


@kernel("topk.default")
def right_last_tie_first(x, k):
    values, places = x.flip(-1).sort(descending=True, stable=True)
    return values[:, :k], x.shape[-1] - 1 - places[:, :k]


@kernel("topk.default")
def skips_last_column(x, k):
    return tuple(x[:, :-1].topk(k))


@kernel("native_dropout.default")
def right_dropout(x, p, train):
    mask = torch.rand(x.shape) >= p
    return x * mask / (1 - p), mask


@kernel("native_dropout.default")
def unscaled(x, p, train):
    mask = torch.rand(x.shape) >= p
    return x * mask, mask


@kernel("native_dropout.default")
def drops_everything(x, p, train):
    return x * 0, torch.zeros(x.shape, dtype=torch.bool)


@kernel("normal_.default")
def right_normal(x):
    x.copy_(torch.randn(x.shape, dtype=torch.float64))


@kernel("normal_.default")
def idle(x):
    pass


def norm_backward(grad, x, weight, *, centres):
    dtype, (grad, x, weight) = x.dtype, (one.double() for one in (grad, x, weight))
    rstd = (x.var(-1, correction=0, keepdim=True) + 1e-5).rsqrt()
    normal, scaled = (x - x.mean(-1, keepdim=True)) * rstd, grad * weight
    inner = scaled - normal * (scaled * normal).mean(-1, keepdim=True)
    results = rstd * (inner - centres * scaled.mean(-1, keepdim=True)), grad * normal, grad
    return results[0].to(dtype), *(one.sum((0, 1)).to(dtype) for one in results[1:])


@kernel("native_layer_norm_backward.default")
def right_with_own_statistics(grad, x, mean, rstd, weight, bias, **_):
    return norm_backward(grad, x, weight, centres=True)


@kernel("native_layer_norm_backward.default")
def uncentred(grad, x, mean, rstd, weight, bias, **_):
    return norm_backward(grad, x, weight, centres=False)


def gated(x, scale, gate, up, total, activation):
    y = activation(x.float() @ gate.float().T) * (x.float() @ up.float().T) * scale
    total += y.sum((0, 1))
    return y.to(x.dtype)


@kernel("module.Gated")
def right_fused(x, scale, gate, up, total, program):
    return gated(x, scale, gate, up, total, torch.nn.functional.silu)


@kernel("module.Gated")
def with_gelu(x, scale, gate, up, total, program):
    return gated(x, scale, gate, up, total, torch.nn.functional.gelu)


@kernel("module.Gated")
def forgets_the_buffer(x, scale, gate, up, total, program):
    return gated(x, scale, gate, up, total.clone(), torch.nn.functional.silu)
