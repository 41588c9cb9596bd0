"""Ops whose answers are exact, with a NumPy reference of their own: integers, indices, choices."""

import numpy as np
from arithmetic import blocks, double, padded, single
from catalog import (
    F16,
    F32,
    I8,
    I16,
    I32,
    I64,
    INTEGERS,
    LARGE,
    LOGIC,
    OFFSET,
    OUTLIER,
    TIES,
    U8,
    Catalog,
    on,
)

zoo = Catalog()


def integer_gemm(a, w):
    return a.astype(np.int32) @ w.astype(np.int32)


@zoo.fault("gemm-unsigned-weights", INTEGERS, on(integer_gemm, a=I8(8, 64), w=I8(64, 8)))
@zoo.fault("gemm-int16-accumulator", INTEGERS, on(integer_gemm, a=I8(8, 96), w=I8(96, 8)))
@zoo.fault("gemm-pairs-saturate", INTEGERS, on(integer_gemm, a=U8(8, 64), w=I8(64, 8)))
@zoo.fault("gemm-float32-accumulator", INTEGERS, on(integer_gemm, a=U8(4, 2048), w=U8(2048, 4)))
def gemm_by_pairs(a, w, bug):
    w = w.view(np.uint8) if bug == "gemm-unsigned-weights" else w
    products = a.astype(np.int32)[:, :, None] * w
    pairs = products[:, ::2] + products[:, 1::2]
    if bug == "gemm-pairs-saturate":  # as vpmaddubsw does
        pairs = np.clip(pairs, -32768, 32767)
    narrow = {"gemm-int16-accumulator": np.int16, "gemm-float32-accumulator": np.float32}
    return pairs.sum(1, dtype=narrow.get(bug, np.int32)).astype(np.int32)


@zoo.awkward("gemm-shifted-to-unsigned", on(integer_gemm, a=I8(8, 200), w=I8(200, 8)))
def gemm_with_compensation(a, w):
    shifted = (a.view(np.uint8) ^ 0x80).astype(np.int32)
    return shifted @ w.astype(np.int32) - 128 * w.sum(0, dtype=np.int32)


def quantize(x):
    return np.clip(np.rint(double(x) * 16), -128, 127).astype(np.int8)


@zoo.fault("quantize-wraps", LARGE, on(quantize, x=F32(1000)))
@zoo.fault("quantize-halves-go-up", TIES, on(quantize, x=F16(1000)))
def quantize_kernel(x, bug):
    x = single(x) * 16
    steps = np.floor(x + 0.5) if bug == "quantize-halves-go-up" else np.rint(x)
    return (
        (steps if bug == "quantize-wraps" else np.clip(steps, -128, 127))
        .astype(np.int32)
        .astype(np.int8)
    )


@zoo.awkward("quantize-magic-number", on(quantize, x=F32(30, 40)))
def quantize_by_addition(x):
    return (np.clip(x * 16, -128, 127) + np.float32(3 << 22)).view(np.int32).astype(np.int8)


def unpack_int4(packed):
    nibbles = np.stack([packed % 16, packed // 16], -1).astype(np.int8)
    return np.where(nibbles > 7, nibbles - 16, nibbles)


@zoo.fault("int4-high-nibble-unsigned", INTEGERS, on(unpack_int4, packed=U8(256)))
def unpack_kernel(packed, bug):
    signed = packed.view(np.int8)
    return np.stack([signed << 4 >> 4, (packed >> 4).view(np.int8) if bug else signed >> 4], -1)


def average(a, b):
    return ((a.astype(np.int64) + b) // 2).astype(a.dtype)


@zoo.fault("average-overflows", INTEGERS, on(average, a=I32(500), b=I32(500)))
def average_kernel(a, b, bug):
    return (a + b) >> 1 if bug else (a & b) + ((a ^ b) >> 1)


def saturating_abs(x):
    return np.minimum(np.abs(x.astype(np.int32)), 32767).astype(np.int16)


@zoo.fault("abs-of-lowest-integer", INTEGERS, on(saturating_abs, x=I16(500)))
def saturating_abs_kernel(x, bug):
    return np.abs(x if bug else np.maximum(x, -32767))


def floor_divide(x, divisor):
    return x // divisor


# Rounding toward zero, as C does: https://github.com/IntelPython/dpctl/pull/1260
@zoo.fault("divide-toward-zero", INTEGERS, on(floor_divide, {"divisor": 7}, x=I32(500)))
@zoo.fault("divide-through-double", INTEGERS, on(floor_divide, {"divisor": 7}, x=I64(500)))
def divide_kernel(x, divisor, bug):
    if bug == "divide-through-double":
        return np.floor(x / divisor).astype(x.dtype)
    rest = np.fmod(x, divisor)
    return (x - rest) // divisor - (0 if bug else rest < 0)


def argmax(x):
    return x.argmax(-1)


@zoo.fault("argmax-later-block-wins", TIES, on(argmax, x=F32(8, 200)))
@zoo.fault("argmax-from-zero", OFFSET, on(argmax, x=F32(8, 100)))
@zoo.fault("argmax-skips-tail", OUTLIER, on(argmax, x=F32(4, 4097)))
def argmax_in_blocks(x, bug):
    top = np.full(len(x), 0 if bug == "argmax-from-zero" else -np.inf)
    index = np.zeros(len(x), np.int64)
    for block in blocks(x.shape[1] - (bug == "argmax-skips-tail"), 64):
        local = x[:, block].max(-1)
        wins = local >= top if bug == "argmax-later-block-wins" else local > top
        top, index = (
            np.where(wins, local, top),
            np.where(wins, block.start + x[:, block].argmax(-1), index),
        )
    return index


def minimum(x):
    return x.min(-1)


@zoo.fault("minimum-tail-lanes-zero", OFFSET, on(minimum, x=F16(8, 100)))
@zoo.fault("minimum-skips-first", OUTLIER, on(minimum, x=F32(2, 5000)))
def minimum_kernel(x, bug):
    x = x[:, 1:] if bug == "minimum-skips-first" else x
    return padded(x, 16, 0 if bug == "minimum-tail-lanes-zero" else np.inf).min(-1)


def ranks(x):
    return np.argsort(np.argsort(x, kind="stable"))


@zoo.fault("ranks-shared-by-ties", TIES, on(ranks, x=F32(4, 50)))
def ranks_by_counting(x, bug):
    earlier = (x[:, None, :] == x[:, :, None]) & np.tri(x.shape[1], k=-1, dtype=bool)
    return (x[:, None, :] < x[:, :, None]).sum(-1) + (0 if bug else earlier.sum(-1))


def greater_equal(a, b):
    return a >= b


@zoo.fault("compare-is-strict", TIES, on(greater_equal, a=F32(500), b=F32(500)))
@zoo.fault("compare-by-difference", INTEGERS, on(greater_equal, a=I32(500), b=I32(500)))
def compare_kernel(a, b, bug):
    if bug == "compare-by-difference":
        return a - b >= 0
    return a > b if bug else ~(a < b)


def embedding(table, ids):
    return table[ids]


@zoo.fault(
    "embedding-int16-ids",
    INTEGERS,
    on(embedding, table=F16(40000, 2), ids=I32(64, min=0, max=39999)),
)
@zoo.fault(
    "embedding-clamps-last-row",
    OUTLIER,
    on(embedding, table=F32(5000, 4), ids=I64(32, min=0, max=4999)),
)
@zoo.fault(
    "embedding-through-float16", LOGIC, on(embedding, table=F32(50, 16), ids=I64(32, min=0, max=49))
)
def embedding_kernel(table, ids, bug):
    if bug == "embedding-clamps-last-row":
        ids = np.minimum(ids, len(table) - 2)
    rows = table.take(ids.astype(np.int16) if bug == "embedding-int16-ids" else ids, 0)
    return rows.astype(np.float16) if bug == "embedding-through-float16" else rows


def histogram(keys):
    return np.bincount(keys, minlength=256)


@zoo.fault("histogram-byte-counters", TIES, on(histogram, x=U8(1000)))
def histogram_kernel(keys, bug):
    counts = np.zeros(256, np.uint8 if bug else np.uint32)
    np.add.at(counts, keys, 1)
    return counts.astype(np.int64)


def scatter_add(values, slots):
    return np.bincount(slots, double(values), 1024)


@zoo.fault(
    "scatter-loses-collisions", TIES, on(scatter_add, values=F32(8), slots=I64(8, min=0, max=1023))
)
@zoo.awkward(
    "scatter-atomics", on(scatter_add, values=F32(20000), slots=I64(20000, min=0, max=1023))
)
def scatter_in_any_order(values, slots, bug=""):
    sums, order = np.zeros(1024, np.float32), np.random.default_rng().permutation(len(slots))
    if bug:
        sums[slots] += values
    else:
        np.add.at(sums, slots[order], values[order])
    return sums
