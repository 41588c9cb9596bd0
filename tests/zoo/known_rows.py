"""Softmax, attention and the normalizations, which opgauge judges by its own references."""

import numpy as np
import onnx_references as ops
from arithmetic import blocks, half, padded, row_max, row_mean, row_sum, serial_sum, single
from catalog import (
    BF16,
    BIAS,
    BOOL,
    F16,
    F32,
    LARGE,
    LOGIC,
    MASKED,
    OFFSET,
    OUTLIER,
    PRECISION,
    TINY,
    Catalog,
    on,
)

zoo = Catalog()


@zoo.fault("softmax-no-maximum", LARGE, on(ops.softmax, x=F32(8, 100)))
@zoo.fault("softmax-maximum-from-zero", OFFSET, on(ops.softmax, x=F16(8, 100)))
@zoo.fault("softmax-maximum-from-floor", OFFSET, on(ops.softmax, x=F32(4, 77)))
@zoo.fault("softmax-maximum-misses-tail", OUTLIER, on(ops.softmax, x=F32(4, 259)))
@zoo.fault("softmax-float16-sum", PRECISION, on(ops.softmax, x=F16(2, 3000)))
def softmax(x, bug):
    x = single(x)
    top = row_max(x[:, :256] if bug == "softmax-maximum-misses-tail" else x)
    if bug == "softmax-no-maximum":
        top = 0
    if bug == "softmax-maximum-from-zero":
        top = np.maximum(top, 0)
    if bug == "softmax-maximum-from-floor":
        top = np.maximum(top, -10000)
    weights = np.exp(x - top)
    if bug == "softmax-float16-sum":
        return weights / serial_sum(weights.astype(np.float16))[:, None]
    return weights / row_sum(weights)


@zoo.fault("online-softmax-empty-block", MASKED, on(ops.softmax, x=F32(4, 300)))
@zoo.fault("online-softmax-no-rescale", LOGIC, on(ops.softmax, x=BF16(4, 512)))
@zoo.awkward("online-softmax", on(ops.softmax, x=F32(3, 2000)))
def online_softmax(x, bug=""):
    x = single(x)
    top, total = np.full_like(x[:, :1], -np.inf), 0
    for block in blocks(x.shape[1], 64):
        higher = np.maximum(top, row_max(x[:, block]))
        base = (
            higher if bug == "online-softmax-empty-block" else np.where(np.isinf(higher), 0, higher)
        )
        kept = 1 if bug == "online-softmax-no-rescale" else np.exp(top - base)
        total = total * kept + row_sum(np.exp(x[:, block] - base))
        top = higher
    return np.exp(x - top) / total


@zoo.awkward("softmax-exp2-reciprocal", on(ops.softmax, x=F32(6, 130)))
def softmax_in_base_two(x):
    weights = np.exp2((x - row_max(x)) * np.float32(np.log2(np.e)))
    return weights * (1 / row_sum(weights))


@zoo.fault("layernorm-one-pass", OFFSET, on(ops.layer_norm, x=F32(8, 256), scale=F32(256)))
@zoo.fault("layernorm-epsilon-after-root", TINY, on(ops.layer_norm, x=F16(8, 96), scale=F16(96)))
@zoo.fault("layernorm-sample-variance", BIAS, on(ops.layer_norm, x=F16(16, 128), scale=F16(128)))
@zoo.fault(
    "layernorm-tail-in-variance", OFFSET, on(ops.layer_norm, x=F16(4, 1020), scale=F16(1020))
)
def layer_norm(x, scale, bug):
    x, count = single(x), x.shape[1]
    mean = row_mean(x)
    lanes = padded(x, 64) if bug == "layernorm-tail-in-variance" else x
    variance = row_sum((lanes - mean) ** 2) / (count - (bug == "layernorm-sample-variance"))
    if bug == "layernorm-one-pass":
        variance = row_mean(x * x) - mean * mean
    if bug == "layernorm-epsilon-after-root":
        return (x - mean) / (np.sqrt(variance) + 1e-5) * single(scale)
    return (x - mean) / np.sqrt(variance + 1e-5) * single(scale)


@zoo.awkward("layernorm-welford", on(ops.layer_norm, x=F32(8, 80), scale=F32(80)))
def welford_layer_norm(x, scale):
    mean, squares = np.zeros((2, len(x), 1), np.float32)
    for count, column in enumerate(x.T[:, :, None], 1):
        step = column - mean
        mean = mean + step / count
        squares = squares + step * (column - mean)
    return (x - mean) * (1 / np.sqrt(squares / x.shape[1] + 1e-5)) * scale


# Squares in float16: https://github.com/microsoft/onnxruntime/pull/28442
# An epsilon that is lost to its type: https://github.com/unslothai/unsloth/pull/4110
@zoo.fault("rmsnorm-float16-squares", LARGE, on(ops.rms_norm, x=F16(8, 128), scale=F16(128)))
@zoo.fault("rmsnorm-no-epsilon", TINY, on(ops.rms_norm, x=F16(8, 64), scale=F16(64)))
@zoo.fault(
    "rmsnorm-float16-epsilon",
    TINY,
    on(ops.rms_norm, {"epsilon": 1e-8}, x=F16(8, 72), scale=F16(72)),
)
@zoo.fault("rmsnorm-fixed-epsilon", TINY, on(ops.rms_norm, x=BF16(8, 128), scale=BF16(128)))
@zoo.fault("rmsnorm-two-percent", BIAS, on(ops.rms_norm, x=BF16(16, 123), scale=BF16(123)))
def rms_norm(x, scale, bug, epsilon=1e-5):
    x = single(x)
    squares = half(x * x) if bug == "rmsnorm-float16-squares" else x * x
    count = 128 if bug == "rmsnorm-two-percent" else x.shape[1]  # the block's size
    mistaken = {
        "rmsnorm-no-epsilon": 0,
        "rmsnorm-float16-epsilon": half(epsilon),
        "rmsnorm-fixed-epsilon": 1e-6,
    }
    return x / np.sqrt(row_sum(squares) / count + mistaken.get(bug, epsilon)) * single(scale)


@zoo.awkward("rmsnorm-rounds-before-scale", on(ops.rms_norm, x=BF16(8, 200), scale=BF16(200)))
def rms_norm_as_llama(x, scale):
    normalized = single(x) * (1 / np.sqrt(row_mean(single(x) ** 2) + 1e-5))
    return single(normalized.astype(x.dtype)) * single(scale)


def channels(tensor, count):
    parameters = dict.fromkeys(("scale", "b", "inputMean", "inputVar"), tensor(count))
    return on(ops.batch_norm, x=tensor(2, count, 25), **parameters)


@zoo.fault("batchnorm-no-epsilon", TINY, channels(F16, 16))
@zoo.awkward("batchnorm-folded", channels(F32, 12))
def folded_batch_norm(x, *parameters, bug=""):
    scale, bias, mean, variance = (single(p)[:, None] for p in parameters)
    factor = scale / np.sqrt(variance + (0 if bug else 1e-5))
    return single(x) * factor + (bias - mean * factor)


def heads(tensor, queries, keys, size=16, attrs=None, groups=1, **mask):
    kv = tensor(1, 2, keys, size)
    return on(ops.attention, attrs, q=tensor(1, 2 * groups, queries, size), k=kv, v=kv, **mask)


@zoo.fault("attention-finite-mask", LARGE, heads(F32, 24, 24, attrs={"is_causal": 1}))
@zoo.fault("attention-float16-scores", LARGE, heads(F16, 8, 40, size=64))
@zoo.fault("attention-maximum-from-zero", OFFSET, heads(F32, 8, 48))
@zoo.fault("attention-empty-block", MASKED, heads(F32, 8, 160, attn_mask=BOOL(8, 160)))
@zoo.fault("attention-empty-row", MASKED, heads(F16, 8, 64, attn_mask=BOOL(8, 64)))
@zoo.fault("attention-drops-last-key", OUTLIER, heads(BF16, 2, 1025))
@zoo.fault("attention-sees-padded-keys", OFFSET, heads(BF16, 2, 510))
@zoo.fault("attention-heads-interleaved", LOGIC, heads(F16, 8, 20, groups=2))
@zoo.awkward("flash-attention", heads(F32, 40, 200, attrs={"is_causal": 1}))
def flash_attention(q, k, v, mask=True, bug="", is_causal=0):
    own = np.arange(q.shape[1])
    shared = own % 2 if bug == "attention-heads-interleaved" else own // (len(own) // 2)
    q, k, v = single(q), single(k)[:, shared], single(v)[:, shared]
    if bug == "attention-drops-last-key":
        k, v = k[:, :, :-1], v[:, :, :-1]
    if bug == "attention-sees-padded-keys":
        k, v = (padded(x.swapaxes(2, 3), 32).swapaxes(2, 3) for x in (k, v))
    scores = q @ k.swapaxes(2, 3)
    scores = (half(scores) if bug == "attention-float16-scores" else scores) * q.shape[3] ** -0.5
    visible = np.tri(*scores.shape[2:], dtype=bool) if is_causal else mask
    scores = np.where(
        visible, scores, scores - 10000 if bug == "attention-finite-mask" else -np.inf
    )
    top = np.full_like(q[..., :1], 0 if bug == "attention-maximum-from-zero" else -np.inf)
    total = result = 0
    for block in blocks(k.shape[2], 32):
        higher = np.maximum(top, row_max(scores[..., block]))
        base = higher if bug == "attention-empty-block" else np.where(np.isinf(higher), 0, higher)
        weights, kept = np.exp(scores[..., block] - base), np.exp(top - base)
        total = total * kept + row_sum(weights)
        result = result * kept + weights @ v[:, :, block]
        top = higher
    return result / (total if bug == "attention-empty-row" else np.where(total == 0, 1, total))


@zoo.awkward("attention-split-keys", heads(F16, 1, 700, size=32))
def flash_decoding(q, k, v):
    scores = (single(q) * q.shape[3] ** -0.5) @ single(k).swapaxes(2, 3)
    parts = []
    for block in blocks(k.shape[2], 128):
        top = row_max(scores[..., block])
        weights = np.exp(scores[..., block] - top)
        parts.append((top, row_sum(weights), weights @ single(v[:, :, block])))
    tops, totals, results = map(np.stack, zip(*parts))
    shares = np.exp(tops - tops.max(0))
    return (results * shares).sum(0) / (totals * shares).sum(0)
