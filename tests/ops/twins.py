"""Kernels of the op families. With FAULTY=1 each has one ordinary bug."""

import math
import os

import numpy as np
import opgauge

engine = opgauge.Engine("twins")
FAULTY = os.environ.get("FAULTY") == "1"
np.seterr(all="ignore")
erf = np.vectorize(math.erf, otypes=["f8"])


def kernel(op):
    return engine.kernel(op if "." in op else f"ai.onnx.{op}")


@kernel("Gelu")
def gelu(x):
    inner = np.tanh(0.7978846 * (x + 0.044715 * x**3)) if FAULTY else erf(x * 0.70710678)
    return (0.5 * x * (1 + inner)).astype(x.dtype)


@kernel("Softplus")
def softplus(x):
    return np.log(1 + np.exp(x)) if FAULTY else np.logaddexp(x, x.dtype.type(0))


@kernel("Tanh")
def tanh(x):
    return (np.exp(2 * x) - 1) / (np.exp(2 * x) + 1) if FAULTY else 1 - 2 / (np.exp(2 * x) + 1)


@kernel("Round")
def round_(x):
    return np.floor(x + 0.5) if FAULTY else np.rint(x)


@kernel("Div")
def divide(a, b):
    if a.dtype.kind == "f":
        return a * (1 / b)
    return a // b if FAULTY else np.sign(a) * np.sign(b) * (abs(a) // abs(b))


@kernel("Less")
def less(a, b):
    return a <= b if FAULTY else a < b


@kernel("Cast")
def cast(x, *, to):
    assert to == 10
    return ((x.view("u4") & 0xFFFFE000).view("f4") if FAULTY else x).astype("f2")


@kernel("QuantizeLinear")
def quantize(x, scale, zero):
    steps = np.rint(x * (1 / scale)) + zero
    return (steps.astype("i8") if FAULTY else steps.clip(0, 255)).astype("u1")


@kernel("MatMulInteger")
def matmul_integer(a, b, a_zero, b_zero):
    sums = (a.astype("i4") - a_zero) @ (b.astype("i4") - b_zero)
    return sums.astype("i2").astype("i4") if FAULTY else sums


@kernel("ReduceMax")
def reduce_max(x, axes):
    return x.max(tuple(axes), keepdims=True, initial=0 if FAULTY else -np.inf)


@kernel("ReduceLogSumExp")
def log_sum_exp(x, axes):
    shift = 0 if FAULTY else x.max(-1, keepdims=True)
    return shift + np.log(np.exp(x - shift).sum(-1, keepdims=True))


@kernel("ReduceSum")
def reduce_sum(x, axes):
    return np.cumsum(x, -1, "f2" if FAULTY else "f4")[:, -1:].astype(x.dtype)


@kernel("ArgMax")
def arg_max(x, *, axis):
    places = x.shape[-1] - 1 - x[:, ::-1].argmax(-1) if FAULTY else x.argmax(-1)
    return places[:, None]


@kernel("CumSum")
def cumulative_sum(x, axis):
    return np.cumsum(x.astype("f2").astype("f4") if FAULTY else x, int(axis))


@kernel("Gemm")
def gemm(a, b, c, *, alpha, beta):
    return alpha * (a @ b + beta * c) if FAULTY else alpha * (a @ b) + beta * c


@kernel("ScatterND")
def scatter(data, indices, updates, *, reduction):
    result = data.copy()
    if FAULTY:
        result[indices[:, 0]] += updates
    else:
        np.add.at(result, indices[::-1, 0], updates[::-1])
    return result


@kernel("Gather")
def gather(data, indices):
    return data[np.maximum(indices, 0) if FAULTY else indices]


@kernel("InstanceNormalization")
def instance_norm(x, scale, bias):
    centred = x - x.mean((2, 3), keepdims=True)
    variance = (centred * centred).mean((2, 3), keepdims=True)
    deviation = np.sqrt(variance) + 1e-5 if FAULTY else np.sqrt(variance + 1e-5)
    return centred / deviation * scale[:, None, None] + bias[:, None, None]


@kernel("SoftmaxCrossEntropyLoss")
def cross_entropy(scores, labels, weights, *, ignore_index, reduction):
    shifted = scores - scores.max(1, keepdims=True)
    logs = shifted - np.log(np.exp(shifted).sum(1, keepdims=True))
    safe = np.where(labels == ignore_index, 0, labels)
    factors = weights[safe] * (labels != ignore_index)
    total = -(np.take_along_axis(logs, safe[:, None], 1)[:, 0] * factors).sum()
    return np.asarray(total / ((labels != ignore_index).sum() if FAULTY else factors.sum()), "f4")


@kernel("com.microsoft.MatMulNBits")
def matmul_nbits(a, b, scales, **attributes):
    nibbles = [b >> 4, b & 15] if FAULTY else [b & 15, b >> 4]
    weights = (np.stack(nibbles, -1).reshape(*scales.shape, -1) - np.float32(8)) * scales[..., None]
    return a @ weights.reshape(attributes["N"], -1)[:, : attributes["K"]].T
