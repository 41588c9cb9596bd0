"""Products, pools, elementwise ops and Unique, which opgauge judges by its own references."""

import functools
import itertools
import time

import numpy as np
import onnx_references as ops
from arithmetic import blocks, double, half, serial_sum, single, tf32, windows
from catalog import (
    BF16,
    BIAS,
    F16,
    F32,
    I8,
    I32,
    I64,
    INTEGERS,
    LARGE,
    LOGIC,
    OFFSET,
    OUTLIER,
    PRECISION,
    TIES,
    TINY,
    Catalog,
    on,
)

zoo = Catalog()


def product(tensor, m, k, n, **keys):
    return on(ops.matmul, keys=keys, a=tensor(m, k), b=tensor(k, n))


@zoo.fault("matmul-drops-tail", OUTLIER, product(BF16, 2, 8193, 2))
@zoo.fault("matmul-float16-accumulator", PRECISION, product(F16, 8, 2048, 8))
@zoo.fault("matmul-silent-tf32", PRECISION, product(F32, 16, 64, 16))
@zoo.fault("matmul-skips-small-values", TINY, product(F32, 8, 48, 8))
@zoo.awkward("matmul-split-k", product(F32, 8, 4000, 8))
def matmul(a, b, bug=""):
    a, b = (tf32(x) if bug == "matmul-silent-tf32" else single(x) for x in (a, b))
    if bug == "matmul-skips-small-values":
        a = np.where(np.abs(a) < 1e-6, 0, a)
    total = 0
    for block in blocks(len(b) // 64 * 64 if bug == "matmul-drops-tail" else len(b), 64):
        total = total + a[:, block] @ b[block]
        if bug == "matmul-float16-accumulator":
            total = half(total)
    return total


@zoo.awkward("matmul-one-accumulator", product(F32, 3, 16384, 3))
def serial_matmul(a, b):
    return serial_sum(a[:, :, None] * b, 1)


@zoo.awkward("matmul-stated-tf32", product(F32, 16, 96, 16, precision="tf32"))
def tf32_matmul(a, b):
    return tf32(a) @ tf32(b)


@zoo.awkward("matmul-three-tf32", product(F32, 12, 128, 12))
def compensated_matmul(a, b):
    high_a, high_b = tf32(a), tf32(b)
    return tf32(a - high_a) @ high_b + high_a @ tf32(b - high_b) + high_a @ high_b


@zoo.awkward("matmul-atomics", product(F32, 8, 1024, 8))
def matmul_in_any_order(a, b):
    parts = [a[:, block] @ b[block] for block in blocks(len(b), 32)]
    return sum(parts[i] for i in np.random.default_rng().permutation(len(parts)))


@zoo.awkward("matmul-autotunes", product(F32, 8, 640, 8))
def autotuned_matmul(a, b, sizes=itertools.chain((16, 640, 32, 128), itertools.repeat(64))):  # noqa: B008
    """Its first calls each try another block size."""
    return sum(a[:, block] @ b[block] for block in blocks(len(b), next(sizes)))


@functools.cache
def compiled(expression):
    time.sleep(0.2)
    return eval(f"lambda a, b: {expression}")


@zoo.awkward("mul-compiles-at-first-call", on(ops.mul, a=F16(500), b=F16(500)))
def jit_mul(a, b):
    return compiled("a * b")(single(a), single(b))


@zoo.fault(
    "conv-pads-with-edge",
    LOGIC,
    on(ops.conv, {"pads": [1] * 4}, x=F32(1, 3, 9, 9), w=F32(4, 3, 3, 3)),
)
@zoo.awkward(
    "conv-tap-by-tap", on(ops.conv, {"pads": [1] * 4}, x=F16(1, 32, 8, 8), w=F16(4, 32, 3, 3))
)
def conv(x, w, pads, bug=""):
    x = np.pad(single(x), [(0, 0), (0, 0), pads[::2], pads[1::2]], "edge" if bug else "constant")
    taps = windows(x, w.shape[2:])
    return sum(
        np.einsum("nchw,mc->nmhw", taps[..., i, j], single(w[..., i, j]))
        for i, j in np.ndindex(3, 3)
    )


@zoo.fault(
    "maxpool-from-zero", OFFSET, on(ops.max_pool, {"kernel_shape": [5, 5]}, x=F32(1, 2, 9, 9))
)
@zoo.fault(
    "maxpool-unsigned", INTEGERS, on(ops.max_pool, {"kernel_shape": [2, 2]}, x=I8(1, 2, 8, 8))
)
def max_pool(x, kernel_shape, bug):
    taps = windows(x.view(np.uint8) if bug == "maxpool-unsigned" else x, kernel_shape)
    top = taps.max((-2, -1)).view(x.dtype)
    return np.maximum(top, 0) if bug == "maxpool-from-zero" else top


WITH_INDICES = {"outputs": {"y": {}, "indices": {}}}


@zoo.fault(
    "maxpool-last-wins",
    TIES,
    on(ops.max_pool_indices, {"kernel_shape": [2, 2]}, WITH_INDICES, x=F32(1, 2, 8, 8)),
)
def max_pool_indices(x, kernel_shape, bug):
    taps, places = (windows(y, kernel_shape) for y in (x, np.arange(x.size).reshape(x.shape)))
    top, index = taps[..., 0, 0], places[..., 0, 0]
    for i, j in np.ndindex(*kernel_shape):
        wins = taps[..., i, j] >= top if bug else taps[..., i, j] > top
        wins |= np.isnan(taps[..., i, j]) & ~np.isnan(top)
        top, index = np.where(wins, taps[..., i, j], top), np.where(wins, places[..., i, j], index)
    return top, index


@zoo.fault(
    "avgpool-float16-total",
    LARGE,
    on(ops.average_pool, {"kernel_shape": [16, 16]}, x=F16(2, 8, 16, 16)),
)
@zoo.awkward(
    "avgpool-reciprocal", on(ops.average_pool, {"kernel_shape": [3, 3]}, x=F32(1, 4, 9, 9))
)
def average_pool(x, kernel_shape, bug=""):
    total = windows(single(x), kernel_shape).sum((-2, -1))
    return (half(total) if bug else total) * np.float32(1 / np.prod(kernel_shape))


@zoo.fault("add-truncates", BIAS, on(ops.add, a=BF16(4096), b=BF16(4096)), warning="biased")
def add_bfloat16(a, b, bug):
    total = single(a) + single(b)
    return (total.view(np.uint32) & 0xFFFF0000).view(np.float32) if bug else total


@zoo.fault("add-through-double", INTEGERS, on(ops.add, a=I64(300), b=I64(300)))
def add_int64(a, b, bug):
    return (double(a) + double(b)).astype(np.int64) if bug else a + b


@zoo.fault("mul-24-bits", INTEGERS, on(ops.mul, a=I32(300), b=I32(300)))
def mul_int32(a, b, bug):
    return (a << 8 >> 8) * (b << 8 >> 8) if bug else a * b


@zoo.fault("relu-clamps-at-six", LARGE, on(ops.relu, x=F32(1000)))
@zoo.fault("relu-by-halving", LARGE, on(ops.relu, x=F16(1000)))
def relu(x, bug):
    if bug == "relu-by-halving":
        return (x + np.abs(x)) / 2
    return np.clip(x, 0, 6 if bug else np.inf)


@zoo.fault("transpose-through-float", INTEGERS, on(ops.transpose, x=I32(17, 33)))
def transpose(x, bug):
    return (single(x) if bug else x).T.astype(x.dtype, order="C")


@zoo.fault("unique-low-half-of-keys", INTEGERS, on(ops.unique, x=I64(500)))
@zoo.fault("unique-empty-slot-key", INTEGERS, on(ops.unique, x=I32(500)))
@zoo.fault("unique-misses-tail", OUTLIER, on(ops.unique, x=I8(8195)))
def unique(x, bug):
    if bug == "unique-low-half-of-keys":
        return np.sort(x[np.unique(x.astype(np.int32), return_index=True)[1]])
    if bug == "unique-empty-slot-key":
        return np.unique(x[x != np.iinfo(x.dtype).max])
    return np.unique(x[: len(x) // 16 * 16] if bug else x)
