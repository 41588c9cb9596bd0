"""Faults that only some shapes, layouts or attributes show. opgauge runs each on its op's built-in
cases; the case here is an ordinary one, for the comparisons that have no such suite."""

import numpy as np
import onnx_references as ops
from arithmetic import double, half, row_mean
from catalog import BF16, F16, F32, SHAPE, Catalog, on
from opgauge import Decline

zoo = Catalog()


def require(condition):
    if not condition:
        raise Decline("not offered")


def same_taps(x, size, fill, forgets_dilation, auto_pad, dilations=(1, 1), strides=(1, 1)):
    """The windows of SAME padding, as [n, c, h, w, i, j]."""
    reach = (np.array(size) - 1) * dilations + 1
    last = (np.array(x.shape[2:]) - 1) // strides * strides
    total = np.maximum(last + reach - x.shape[2:], 0)
    shared = np.maximum(last + size - x.shape[2:], 0) if forgets_dilation else total
    before = (shared + (auto_pad == "SAME_LOWER")) // 2
    x = np.pad(double(x), [(0, 0), (0, 0), *zip(before, total - before)], constant_values=fill)
    taps = np.lib.stride_tricks.sliding_window_view(x, tuple(reach), (2, 3))
    return taps[:, :, :: strides[0], :: strides[1], :: dilations[0], :: dilations[1]]


SAME = {"auto_pad": "SAME_UPPER"}


@zoo.fault(
    "conv-same-forgets-dilation",
    SHAPE,
    on(ops.same_conv, SAME, x=F32(1, 3, 9, 9), w=F32(4, 3, 3, 3)),
)
def same_conv(x, w, *rest, bug, **attrs):
    require(
        "SAME" in attrs.get("auto_pad", "") and x.ndim == 4 and "group" not in attrs and not rest
    )
    return np.einsum("nchwij,mcij->nmhw", same_taps(x, w.shape[2:], 0, bug, **attrs), double(w))


@zoo.fault(
    "maxpool-same-forgets-dilation",
    SHAPE,
    on(ops.same_max_pool, SAME | {"kernel_shape": [3, 3]}, x=F32(1, 3, 9, 9)),
)
def same_max_pool(x, bug, kernel_shape, **attrs):
    require("SAME" in attrs.get("auto_pad", "") and x.ndim == 4)
    return same_taps(x, kernel_shape, -np.inf, bug, **attrs).max((-2, -1))


@zoo.fault("matmul-batch-stride-from-rows", SHAPE, on(ops.matmul, a=F32(2, 8, 16), b=F32(2, 16, 8)))
def batched_matmul(a, b, bug):
    require(
        a.ndim == b.ndim == 3 and a.dtype == np.float32 and a.size < 1000 and min(a.strides) > 0
    )
    if bug:
        a = np.lib.stride_tricks.as_strided(a, strides=(a.shape[1] * a.strides[1], *a.strides[1:]))
    return double(a) @ double(b)


@zoo.fault("matmul-16-bit-length", SHAPE, on(ops.matmul, a=BF16(8, 64), b=BF16(64, 8)))
def long_matmul(a, b, bug):
    require(a.ndim == b.ndim == 2 and a.itemsize == 2)
    count = len(b) % 65536 if bug else len(b)
    return double(a[:, :count]) @ double(b[:count])


@zoo.fault("softmax-grid-limit", SHAPE, on(ops.softmax, x=F32(8, 100)))
def softmax(x, bug, **attrs):
    require(x.ndim == 2 and x.size and x.dtype == np.float32 and not attrs)
    y, rows = np.zeros(x.shape), slice(65535 if bug else None)
    y[rows] = ops.softmax(x[rows])
    return y


@zoo.fault("rmsnorm-epsilon-in-input-type", SHAPE, on(ops.rms_norm, x=F16(8, 64), scale=F16(64)))
@zoo.fault("rmsnorm-one-block-a-row", SHAPE, on(ops.rms_norm, x=F16(8, 128), scale=F16(128)))
def rms_norm(x, scale, bug, epsilon=1e-5, **attrs):
    require(x.dtype == np.float16 and not attrs)
    if bug == "rmsnorm-epsilon-in-input-type":
        epsilon = half(epsilon)
    seen = double(x[..., :8192] if bug == "rmsnorm-one-block-a-row" else x)
    return (
        double(x)
        / np.sqrt((seen**2).sum(-1, keepdims=True) / x.shape[-1] + epsilon)
        * double(scale)
    )


@zoo.fault(
    "layernorm-statistics-in-input-type", SHAPE, on(ops.layer_norm, x=BF16(8, 64), scale=BF16(64))
)
def layer_norm(x, scale, b=0, *, bug, epsilon=1e-5, **attrs):
    require(x.itemsize == 2 and not attrs)
    mean = row_mean(double(x))
    factor = 1 / np.sqrt(row_mean((double(x) - mean) ** 2) + epsilon)
    y = (double(x) - mean) * factor * double(scale) + double(b)
    statistics = (s.astype(x.dtype) if bug else s for s in (mean, factor))
    return y.astype(x.dtype), *(s.astype(np.float32) for s in statistics)


@zoo.fault(
    "average-pool-count-in-a-byte",
    SHAPE,
    on(ops.average_pool, {"kernel_shape": [3, 3]}, x=F16(1, 3, 9, 9)),
)
def average_pool(x, bug, kernel_shape, **attrs):
    require(x.ndim == 4 and x.size and x.itemsize == 2 and not attrs)
    count = np.prod(kernel_shape)
    return ops.average_pool(x, kernel_shape) * count / (count % 256 if bug else count)
