"""Number formats and orders of summation, for the NumPy kernels."""

import numpy as np


def single(x):
    return np.asarray(x).astype(np.float32)


def double(x):
    return np.asarray(x).astype(np.float64)


def half(x):
    """A value after it was held in float16."""
    return single(np.asarray(x).astype(np.float16))


def tf32(x):
    return ((single(x).view(np.uint32) + 0x1000) & 0xFFFFE000).view(np.float32)


def blocks(length, size):
    return [slice(start, start + size) for start in range(0, length, size)]


def padded(x, multiple, value=0):
    """The last axis as whole vectors."""
    widths = [(0, 0)] * (x.ndim - 1) + [(0, -x.shape[-1] % multiple)]
    return np.pad(x, widths, constant_values=value)


def row_sum(x):
    return x.sum(-1, keepdims=True)


def row_mean(x):
    return row_sum(x) / x.shape[-1]


def row_max(x):
    return x.max(-1, keepdims=True)


def serial_sum(x, axis=-1):
    """With one accumulator of the values' own type."""
    return np.cumsum(x, axis, dtype=x.dtype).take(-1, axis)


def windows(x, size, pad=0, value=0):
    widths = [(0, 0), (0, 0), (pad, pad), (pad, pad)]
    x = np.pad(x, widths, constant_values=value)
    return np.lib.stride_tricks.sliding_window_view(x, tuple(size), (2, 3))
