"""Known ops in float64, as far as the zoo's cases go. opgauge uses references of its own."""

import numpy as np
from arithmetic import double, row_max, row_mean, row_sum, windows
from catalog import onnx


def exact(x):
    return x if x.dtype.kind in "iu" else double(x)


@onnx("Softmax")
def softmax(x):
    weights = np.exp(double(x) - row_max(double(x)))
    return weights / row_sum(weights)


@onnx("RMSNormalization")
def rms_norm(x, scale, epsilon=1e-5):
    return double(x) / np.sqrt(row_mean(double(x) ** 2) + epsilon) * double(scale)


@onnx("LayerNormalization")
def layer_norm(x, scale, epsilon=1e-5):
    return rms_norm(double(x) - row_mean(double(x)), scale, epsilon)


@onnx("BatchNormalization")
def batch_norm(x, *parameters, epsilon=1e-5):
    scale, bias, mean, variance = (double(p)[:, None] for p in parameters)
    return (double(x) - mean) / np.sqrt(variance + epsilon) * scale + bias


@onnx("MatMul")
def matmul(a, b):
    return exact(a) @ exact(b)


@onnx("Conv")
def conv(x, w, pads=(0,)):
    return np.einsum("nchwij,mcij->nmhw", windows(double(x), w.shape[2:], pads[0]), double(w))


@onnx("Conv")
def same_conv(x, w, auto_pad):
    return conv(x, w, [w.shape[2] // 2])


@onnx("MaxPool")
def same_max_pool(x, kernel_shape, auto_pad):
    return windows(double(x), kernel_shape, kernel_shape[0] // 2, -np.inf).max((-2, -1))


@onnx("MaxPool")
def max_pool(x, kernel_shape):
    return windows(exact(x), kernel_shape).max((-2, -1))


@onnx("MaxPool")
def max_pool_indices(x, kernel_shape):
    taps = windows(double(x), kernel_shape)
    places = windows(np.arange(x.size).reshape(x.shape), kernel_shape)
    winners = taps.reshape(*taps.shape[:4], -1).argmax(-1)[..., None]
    indices = np.take_along_axis(places.reshape(*taps.shape[:4], -1), winners, -1)[..., 0]
    return taps.max((-2, -1)), indices


@onnx("AveragePool")
def average_pool(x, kernel_shape):
    return windows(double(x), kernel_shape).mean((-2, -1))


@onnx("Attention")
def attention(q, k, v, mask=True, is_causal=0):
    k, v = (np.repeat(double(x), q.shape[1] // x.shape[1], 1) for x in (k, v))
    scores = double(q) @ k.swapaxes(-1, -2) / q.shape[-1] ** 0.5
    visible = np.tri(*scores.shape[-2:], dtype=bool) if is_causal else mask
    return np.nan_to_num(softmax(np.where(visible, scores, -np.inf))) @ v


@onnx("Add")
def add(a, b):
    return exact(a) + exact(b)


@onnx("Mul")
def mul(a, b):
    return exact(a) * exact(b)


@onnx("Abs")
def absolute(x):
    return np.abs(x)


@onnx("Relu")
def relu(x):
    return np.maximum(exact(x), 0)


@onnx("Transpose")
def transpose(x):
    return x.T


@onnx("Unique")
def unique(x):
    return np.unique(x)
