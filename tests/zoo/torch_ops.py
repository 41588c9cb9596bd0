"""Ops with a PyTorch reference of their own, written as a model would have it."""

import torch
from catalog import (
    BF16,
    BIAS,
    BOOL,
    F16,
    F32,
    I64,
    LARGE,
    LOGIC,
    MASKED,
    OFFSET,
    OUTLIER,
    PRECISION,
    STRIDES,
    TIES,
    TINY,
    Catalog,
    on,
)
from torch.nn import functional as F

zoo = Catalog(tensors="torch")


def gelu(x):
    return F.gelu(x)


@zoo.fault("gelu-silent-tanh-form", PRECISION, on(gelu, x=F32(2000)))
@zoo.awkward("gelu-by-erfc", on(gelu, x=F32(30, 50)))
@zoo.awkward("gelu-by-erfc-bfloat16", on(gelu, x=BF16(30, 50)))
def gelu_kernel(x, bug=""):
    return (
        F.gelu(x, approximate="tanh")
        if bug
        else x.float() * 0.5 * torch.erfc(x.float() * -(0.5**0.5))
    )


@zoo.awkward(
    "gelu-stated-tanh-form", on(gelu, keys={"tolerance": 1e-3, "relTolerance": 1e-5}, x=F32(1500))
)
def gelu_by_sigmoid(x):
    return x * torch.sigmoid(1.5957691216 * (x + 0.044715 * x**3))


def swiglu(gate, up):
    return F.silu(gate) * up


@zoo.fault("swiglu-infinity-over-infinity", LARGE, on(swiglu, gate=BF16(8, 128), up=BF16(8, 128)))
@zoo.fault("swiglu-float16-product-first", LARGE, on(swiglu, gate=F16(8, 128), up=F16(8, 128)))
@zoo.fault("swiglu-shares-strides", STRIDES, on(swiglu, gate=F32(8, 96), up=F32(8, 96)))
def swiglu_kernel(gate, up, bug):
    if bug == "swiglu-shares-strides" and 0 not in up.stride():
        up = up.as_strided(up.shape, (up.shape[1], 1))
    if bug == "swiglu-infinity-over-infinity":
        grown = gate.float().exp()
        return gate.float() * grown / (1 + grown) * up
    if bug == "swiglu-float16-product-first":
        return (gate * up).float() * gate.float().sigmoid()
    return gate.float() / (1 + (-gate.float()).exp()) * up


def softcap(x):
    return 30 * torch.tanh(x / 30)


@zoo.fault("softcap-left-out", LARGE, on(softcap, x=BF16(1000)))
def softcap_kernel(x, bug):
    return x.clone() if bug else torch.tanh(x.float() * (1 / 30)) * 30


def add_rms_norm(x, residual, weight):
    hidden = x.float() + residual.float()
    return (hidden * torch.rsqrt(hidden.pow(2).mean(-1, keepdim=True) + 1e-6) * weight).to(x.dtype)


def fused_norm(tensor, width):
    return on(add_rms_norm, x=tensor(16, width), residual=tensor(16, width), weight=tensor(width))


# A sum of squares in float16: https://github.com/xlite-dev/LeetCUDA/pull/335
@zoo.fault("fused-norm-float16-total", LARGE, fused_norm(F16, 256))
@zoo.fault("fused-norm-epsilon-after-root", TINY, fused_norm(BF16, 256))
@zoo.fault("fused-norm-block-as-count", BIAS, fused_norm(BF16, 246))
@zoo.awkward("fused-norm-float32", fused_norm(F32, 1000))
def fused_norm_kernel(x, residual, weight, bug=""):
    hidden = x.float() + residual
    total = (hidden * hidden).sum(-1, keepdim=True)
    total = total.half().float() if bug == "fused-norm-float16-total" else total
    mean = total / (256 if bug == "fused-norm-block-as-count" else x.shape[1])
    root = mean.sqrt() + 1e-6 if bug == "fused-norm-epsilon-after-root" else (mean + 1e-6).sqrt()
    return hidden * weight.float() * (1 / root)


def group_norm(x):
    return F.group_norm(x, 4)


@zoo.fault("groupnorm-one-pass", OFFSET, on(group_norm, x=F32(2, 8, 50)))
def group_norm_kernel(x, bug):
    groups = x.reshape(len(x), 4, -1)
    mean = groups.mean(-1, keepdim=True)
    squares = groups**2 - mean**2 if bug else (groups - mean) ** 2
    return ((groups - mean) * torch.rsqrt(squares.mean(-1, keepdim=True) + 1e-5)).reshape(x.shape)


def log_softmax(x):
    return F.log_softmax(x, -1)


@zoo.fault("logsoftmax-log-of-softmax", LARGE, on(log_softmax, x=F32(8, 100)))
def log_softmax_kernel(x, bug):
    shifted = x - x.amax(-1, keepdim=True)
    return x.softmax(-1).log() if bug else shifted - shifted.exp().sum(-1, keepdim=True).log()


def cross_entropy(logits, labels, smoothing=0.0):
    return F.cross_entropy(
        logits, labels, reduction="none", ignore_index=-1, label_smoothing=smoothing
    )


def labelled(tensor, classes, lowest=0, **attrs):
    return on(
        cross_entropy,
        attrs,
        logits=tensor(16, classes),
        labels=I64(16, min=lowest, max=classes - 1),
    )


# Smoothing that counts ignored rows: https://github.com/pytorch/pytorch/issues/73205
# An option that is not passed on: https://github.com/linkedin/Liger-Kernel/issues/243
@zoo.fault("loss-no-maximum", LARGE, labelled(F32, 200))
@zoo.fault("loss-misses-last-class", OUTLIER, labelled(BF16, 1025))
@zoo.fault("loss-smooths-ignored-rows", MASKED, labelled(F32, 100, lowest=-1, smoothing=0.1))
@zoo.fault("loss-forgets-smoothing", LOGIC, labelled(BF16, 300, smoothing=0.1))
@zoo.awkward("loss-logsumexp-minus-logit", labelled(F32, 2000))
def cross_entropy_kernel(logits, labels, bug="", smoothing=0.0):
    z = logits.float()
    seen = z[:, :-1] if bug == "loss-misses-last-class" else z
    total = seen.exp().sum(-1).log() if bug == "loss-no-maximum" else seen.logsumexp(-1)
    loss = (total - z.gather(1, labels.clamp(min=0)[:, None])[:, 0]).where(labels >= 0, 0)
    if not smoothing or bug == "loss-forgets-smoothing":
        return loss
    uniform = (
        (total[:, None] - z).mean(-1).where((labels >= 0) | (bug == "loss-smooths-ignored-rows"), 0)
    )
    return (1 - smoothing) * loss + smoothing * uniform


def binary_loss(logits, target):
    return F.binary_cross_entropy_with_logits(logits, target, reduction="none")


@zoo.fault(
    "bce-log-of-sigmoid", LARGE, on(binary_loss, logits=F32(500), target=F32(500, domain=[0, 1]))
)
def binary_loss_kernel(logits, target, bug):
    if bug:
        return -target * logits.sigmoid().log() - (1 - target) * (1 - logits.sigmoid()).log()
    return logits.clamp(min=0) - logits * target + (-logits.abs()).exp().log1p()


def divergence(log_q, p):
    return F.kl_div(log_q, p, reduction="none").sum(-1)


@zoo.fault(
    "kl-zero-times-log-zero", TINY, on(divergence, log_q=F32(8, 64), p=F32(8, 64, domain=[0, 1]))
)
def divergence_kernel(log_q, p, bug):
    terms = p * (p.log() - log_q)
    return (terms if bug else terms.where(p > 0, 0)).sum(-1)


def adam_step(moment, square):
    return 1e-3 * moment / (square.sqrt() + 1e-8)


@zoo.fault(
    "adam-epsilon-under-root", TINY, on(adam_step, moment=F32(64), square=F32(64, domain=[0, 1e6]))
)
def adam_kernel(moment, square, bug):
    return moment * (1e-3 / ((square + 1e-8).sqrt() if bug else square.sqrt() + 1e-8))


def rotary(x, positions):
    angles = positions[:, None] * 10000 ** -torch.linspace(
        0, 1, x.shape[1] // 2, dtype=torch.float64
    )
    low, high = x.chunk(2, -1)
    return torch.cat(
        [low * angles.cos() - high * angles.sin(), high * angles.cos() + low * angles.sin()], -1
    )


@zoo.fault(
    "rotary-float16-positions",
    PRECISION,
    on(rotary, x=F16(16, 32), positions=I64(16, min=0, max=4095)),
)
def rotary_kernel(x, positions, bug):
    rates = 10000 ** -torch.linspace(0, 1, x.shape[1] // 2, dtype=torch.float64)
    angles = (positions.half() if bug else positions)[:, None] * rates
    turned = torch.complex(*x.float().chunk(2, -1)) * torch.polar(angles**0, angles).cfloat()
    return torch.cat([turned.real, turned.imag], -1)


def attention(q, k, v):
    return F.scaled_dot_product_attention(q, k, v, is_causal=True)


def causal(tensor, length):
    return on(attention, **dict.fromkeys("qkv", tensor(1, 2, length, 32)))


@zoo.fault("sdpa-maximum-before-mask", LARGE, causal(F32, 32))
@zoo.fault("sdpa-mask-of-minus-50000", LARGE, causal(F16, 32))
@zoo.awkward("sdpa-in-base-two", causal(F32, 96))
def attention_kernel(q, k, v, bug=""):
    scores = (q.float() * (1.4426950409 / 32**0.5)) @ k.float().mT
    future = torch.ones(scores.shape[-2:], dtype=torch.bool).triu(1)
    masked = scores.masked_fill(future, -50000 if bug == "sdpa-mask-of-minus-50000" else -torch.inf)
    top = (scores if bug == "sdpa-maximum-before-mask" else masked).amax(-1, keepdim=True)
    weights = (masked - top).exp2()
    return weights @ v.float() / weights.sum(-1, keepdim=True)


@zoo.awkward("sdpa-of-pytorch", causal(BF16, 64))
def fused_attention(q, k, v):
    return F.scaled_dot_product_attention(q, k, v, is_causal=True)


def masked_mean(x, keep):
    return (x * keep).sum(-1) / keep.sum(-1).clamp(min=1)


@zoo.fault("pooling-empty-sequence", MASKED, on(masked_mean, x=F32(8, 64), keep=BOOL(8, 64)))
def masked_mean_kernel(x, keep, bug):
    return x.where(keep, 0).sum(-1) / keep.sum(-1).clamp(min=0 if bug else 1)


def top_values(x):
    return x.topk(4).values


@zoo.fault("topk-removes-equal-values", TIES, on(top_values, x=F32(8, 64)))
def top_by_repeated_maximum(x, bug):
    found = []
    for _ in range(4):
        top, place = x.max(-1, keepdim=True)
        x = x.masked_fill(x == top, -torch.inf) if bug else x.scatter(1, place, -torch.inf)
        found.append(top)
    return torch.cat(found, -1)


def top_experts(x):
    return tuple(x.topk(4))


@zoo.awkward(
    "topk-last-of-equals",
    on(top_experts, keys={"outputs": {"values": {}, "indices": {}}}, x=F32(8, 32)),
)
def top_from_the_end(x):
    values, places = x.flip(-1).sort(descending=True, stable=True)
    return values[:, :4].contiguous(), x.shape[1] - 1 - places[:, :4]


def linear(x, w):
    return F.linear(x, w)


@zoo.fault("linear-bfloat16-accumulator", PRECISION, on(linear, x=BF16(8, 4096), w=BF16(8, 4096)))
@zoo.awkward("linear-backward-blocks", on(linear, x=F32(8, 4096), w=F32(8, 4096)))
def linear_kernel(x, w, bug=""):
    parts = torch.einsum("mbk,nbk->bmn", *(y.float().unflatten(1, (-1, 32)) for y in (x, w)))
    return sum((parts.to(x.dtype) if bug else parts).flip(0))


def softmax_backward(y, gradient):
    return y * (gradient - (y * gradient).sum(-1, keepdim=True))


@zoo.awkward(
    "softmax-backward-expanded",
    on(softmax_backward, y=F32(8, 300, domain=[0, 1]), gradient=F32(8, 300)),
)
def softmax_backward_kernel(y, gradient):
    products = y * gradient
    return products - y * products.sum(-1, keepdim=True)
