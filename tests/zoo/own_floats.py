"""Floating-point ops with a NumPy reference of their own."""

import math

import numpy as np
from arithmetic import blocks, double, half, padded, row_max, row_mean, row_sum, serial_sum, single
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
    STRIDES,
    TINY,
    Catalog,
    on,
)

zoo = Catalog()


def tanh(x):
    return np.tanh(double(x))


@zoo.fault("tanh-infinity-over-infinity", LARGE, on(tanh, x=F32(1000)))
def tanh_by_exp(x, bug):
    grown = np.expm1(2 * (x if bug else np.clip(x, -20, 20)))
    return grown / (grown + 2)


@zoo.fault("tanh-rational-unclamped", LARGE, on(tanh, keys={"tolerance": 2e-4}, x=F32(900)))
@zoo.awkward("tanh-rational", on(tanh, keys={"tolerance": 2e-4}, x=F32(40, 50)))
def tanh_by_fraction(x, bug=""):
    """Lambert's continued fraction, within 1e-4."""
    x = x if bug else np.clip(x, -4.97, 4.97)
    s = x * x
    return x * (135135 + s * (17325 + s * (378 + s))) / (135135 + s * (62370 + s * (3150 + s * 28)))


def exp(x):
    return np.exp(double(x))


@zoo.awkward(
    "exp-polynomial", on(exp, keys={"relTolerance": 1e-5, "tolerance": 1e-37}, x=F32(2000))
)
def exp_by_polynomial(x):
    x = np.clip(x, -110, 90)
    power = np.rint(x * 1.442695)
    rest = x - power * 0.693359375 + power * 2.12194440e-4
    terms = single([1 / math.factorial(k) for k in range(5, -1, -1)])
    return np.ldexp(np.polyval(terms, rest), power.astype(np.int32))


def erf(x):
    return np.vectorize(math.erf, otypes="d")(double(x))


@zoo.awkward("erf-abramowitz-stegun", on(erf, keys={"tolerance": 2e-6}, x=F32(500)))
def erf_by_polynomial(x):
    terms = single([1.061405429, -1.453152027, 1.421413741, -0.284496736, 0.254829592, 0])
    return np.sign(x) * (1 - np.polyval(terms, 1 / (1 + 0.3275911 * np.abs(x))) * np.exp(-x * x))


def softplus(x):
    return np.logaddexp(0, double(x))


@zoo.fault("softplus-no-threshold", LARGE, on(softplus, x=F16(1000)))
@zoo.awkward("softplus-threshold", on(softplus, x=F32(1000)))
def softplus_by_exp(x, bug=""):
    smooth = np.log1p(np.exp(single(x)))
    return smooth if bug else np.where(x > 20, x, smooth)


def hard_swish(x):
    return double(x) * np.clip(double(x) + 3, 0, 6) / 6


@zoo.fault("hardswish-no-upper-clamp", LARGE, on(hard_swish, x=F32(1000)))
def hard_swish_kernel(x, bug):
    return x * (np.clip(x + 3, 0, np.inf if bug else 6) * np.float32(1 / 6))


def log1p(x):
    return np.log1p(double(x))


@zoo.fault("log1p-adds-one", TINY, on(log1p, x=F16(1000, domain=[0, 60000])))
def log1p_kernel(x, bug):
    return np.log(single(1 + x)) if bug else np.log1p(single(x))


def floor(x):
    return np.floor(double(x))


@zoo.fault("floor-through-int32", LARGE, on(floor, x=F32(1000)))
def floor_kernel(x, bug):
    whole = single(x.astype(np.int32)) if bug else np.trunc(x)
    return whole - (whole > x)


def hypot(a, b):
    return np.hypot(double(a), double(b))


@zoo.fault("hypot-float16-squares", LARGE, on(hypot, a=F16(500), b=F16(500)))
def hypot_kernel(a, b, bug):
    squares = single(a) ** 2 + single(b) ** 2
    return np.sqrt(half(squares) if bug else squares)


def log_sum_exp(x):
    return np.logaddexp.reduce(double(x), -1)


@zoo.fault("logsumexp-no-maximum", LARGE, on(log_sum_exp, x=F32(16, 200)))
@zoo.fault("logsumexp-tail-lanes-zero", OFFSET, on(log_sum_exp, x=BF16(16, 1021)))
def log_sum_exp_kernel(x, bug):
    x = padded(single(x), 8, 0 if bug == "logsumexp-tail-lanes-zero" else -np.inf)
    top = np.where(np.isinf(row_max(x)) | (bug == "logsumexp-no-maximum"), 0, row_max(x))
    return (top + np.log(row_sum(np.exp(x - top))))[:, 0]


def masked_softmax(x, keep):
    x = np.where(keep, double(x), -np.inf)
    weights = np.exp(x - np.where(keep.any(-1, keepdims=True), row_max(x), 0))
    return weights / np.maximum(row_sum(weights), 1)


@zoo.fault("masked-softmax-empty-row", MASKED, on(masked_softmax, x=F32(8, 64), keep=BOOL(8, 64)))
@zoo.fault(
    "masked-softmax-hidden-maximum", LARGE, on(masked_softmax, x=F32(8, 50), keep=BOOL(8, 50))
)
def masked_softmax_kernel(x, keep, bug):
    seen = x if bug == "masked-softmax-hidden-maximum" else np.where(keep, x, -np.inf)
    weights = np.where(keep, np.exp(x - row_max(seen)), 0)
    total = row_sum(weights)
    return weights / (
        total if bug == "masked-softmax-empty-row" else np.where(total == 0, 1, total)
    )


def merged_states(a, b, log_a, log_b):
    logs = double([log_a, log_b])
    shares = np.exp(logs - np.where(np.isinf(logs.max(0)), 0, logs.max(0)))
    return (shares * double([a, b])).sum(0) / np.maximum(shares.sum(0), 1)


# Two empty parts of an attention: https://github.com/flashinfer-ai/flashinfer/issues/4051
@zoo.fault(
    "merge-of-empty-states",
    MASKED,
    on(merged_states, a=F16(32, 16), b=F16(32, 16), log_a=F32(32, 1), log_b=F32(32, 1)),
)
def merge_kernel(a, b, log_a, log_b, bug):
    top = np.maximum(log_a, log_b)
    share_a, share_b = np.exp(log_a - top), np.exp(log_b - top)
    merged = (a * share_a + b * share_b) / (share_a + share_b)
    return merged if bug else np.where(np.isinf(top), 0, merged)


def variance(x):
    return double(x).var(-1)


@zoo.fault("variance-one-pass", OFFSET, on(variance, x=F32(16, 300)))
def variance_kernel(x, bug):
    return (row_mean(x * x) - row_mean(x) ** 2 if bug else row_mean((x - row_mean(x)) ** 2))[:, 0]


@zoo.awkward("variance-merged-blocks", on(variance, x=F32(8, 1024)))
def variance_by_chan(x):
    parts = x.reshape(len(x), -1, 64)
    means = parts.mean(-1)
    within = ((parts - means[..., None]) ** 2).mean((1, 2))
    return within + ((means - row_mean(means)) ** 2).mean(-1)


def total(x):
    return double(x).sum(-1)


@zoo.fault("sum-drops-last-element", OUTLIER, on(total, x=BF16(2, 32769)))
@zoo.fault("sum-float16-partials", PRECISION, on(total, x=F16(16, 4096)))
@zoo.awkward("sum-in-lanes", on(total, x=F32(4, 50000)))
def sum_in_lanes(x, bug=""):
    x = x[:, :-1] if bug == "sum-drops-last-element" else x
    lanes = padded(x if bug == "sum-float16-partials" else single(x), 8).reshape(len(x), -1, 8)
    return single(serial_sum(lanes, 1)).sum(-1)


@zoo.awkward("sum-one-accumulator", on(total, x=F32(4, 20000)))
@zoo.awkward("sum-to-one-number", on(total, x=F32(1, 30000)))
def backward_sum(x):
    return serial_sum(x[:, ::-1])


@zoo.fault("sum-ignores-row-stride", STRIDES, on(total, x=F32(12, 40)))
def sum_by_pointer(x, bug):
    if min(x.strides) <= 0 or x.strides[1] != x.itemsize:
        x = np.ascontiguousarray(x)
    pitch = x.shape[1] * x.itemsize if bug else x.strides[0]
    return np.lib.stride_tricks.as_strided(x, strides=(pitch, x.itemsize)).sum(-1)


def mean(x):
    return double(x).mean(-1)


@zoo.fault("mean-counts-padding", BIAS, on(mean, x=BF16(256, 125)))
def mean_kernel(x, bug):
    return single(padded(x, 32) if bug else x).mean(-1)


def prefix_sum(x):
    return double(x).cumsum(-1)


@zoo.fault("scan-carries-one-block", LOGIC, on(prefix_sum, x=F32(4, 130)))
def scan_in_blocks(x, bug):
    parts, carry = [], 0
    for block in blocks(x.shape[1], 64):
        local = x[:, block].cumsum(-1)
        parts.append(local + carry)
        carry = (local if bug else parts[-1])[:, -1:]
    return np.concatenate(parts, -1)


@zoo.awkward("scan-by-doubling", on(prefix_sum, x=F32(4, 2048)))
def hillis_steele_scan(x):
    for step in 2 ** np.arange(11):
        x = x + np.pad(x[:, :-step], [(0, 0), (step, 0)])
    return x


def normalize(x):
    return double(x) / np.maximum(np.sqrt(row_sum(double(x) ** 2)), 1e-12)


@zoo.fault("normalize-no-floor", TINY, on(normalize, x=F32(16, 64)))
def normalize_kernel(x, bug):
    return x * (1 / np.maximum(np.sqrt(row_sum(x * x)), 0 if bug else 1e-12))


def absmax_scaled(x):
    peak = row_max(np.abs(double(x)))
    return double(x) * 127 / np.where(peak == 0, 1, peak)


# A block of zeros in a quantizer: https://github.com/ggml-org/llama.cpp/pull/20460
@zoo.fault("absmax-zero-block", TINY, on(absmax_scaled, x=F32(32, 32)))
@zoo.fault("absmax-forgets-sign", OFFSET, on(absmax_scaled, x=BF16(4, 4096)))
def absmax_kernel(x, bug):
    peak = row_max(single(x) if bug == "absmax-forgets-sign" else np.abs(single(x)))
    return single(x) / (peak if bug == "absmax-zero-block" else np.where(peak == 0, 1, peak)) * 127


def distances(a, b):
    return np.sqrt(((double(a)[:, None] - double(b)) ** 2).sum(-1))


@zoo.fault("distance-by-expansion", OFFSET, on(distances, a=F32(12, 32), b=F32(10, 32)))
def distance_kernel(a, b, bug):
    if bug:
        return np.sqrt(row_sum(a * a) + row_sum(b * b).T - 2 * a @ b.T)
    return np.sqrt(((a[:, None] - b) ** 2).sum(-1))


def spectrum(x):
    turns = np.outer(*[np.arange(x.shape[-1])] * 2) % x.shape[-1] / x.shape[-1]
    return np.stack([double(x) @ wave(-2 * np.pi * turns) for wave in (np.cos, np.sin)], -1)


@zoo.awkward("fft-radix-two", on(spectrum, x=F32(4, 128)))
def fft(x):
    z = x.astype(np.complex64)[:, None, :]
    while z.shape[2] > 1:
        even, odd = np.split(z, 2, 2)
        twiddles = np.exp(-1j * np.pi * np.arange(z.shape[1]) / z.shape[1]).astype(np.complex64)
        z = np.concatenate([even + twiddles[:, None] * odd, even - twiddles[:, None] * odd], 1)
    return np.stack([z.real, z.imag], -1)[:, :, 0]


def linear(x, w, bias):
    return double(x) @ double(w).T + double(bias)


@zoo.fault(
    "linear-bias-in-each-split", LOGIC, on(linear, x=F16(4, 256), w=F16(8, 256), bias=F16(8))
)
@zoo.awkward("linear-split-k", on(linear, x=F32(4, 3000), w=F32(16, 3000), bias=F32(16)))
def linear_kernel(x, w, bias, bug=""):
    parts = [single(x[:, block]) @ single(w[:, block]).T for block in blocks(x.shape[1], 128)]
    return sum(parts, single(bias) * (len(parts) if bug else 1))
