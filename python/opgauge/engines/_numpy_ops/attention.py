"""Attention and RotaryEmbedding."""

from __future__ import annotations

import numpy as np

import opgauge
from opgauge.engines import _geometry as geometry
from opgauge.engines._nodes import Builder, Kernel, Step
from opgauge.engines._numpy_ops.common import Array, working_dtype
from opgauge.engines._numpy_ops.normalization import softmax


def attention(step: Step) -> Kernel:
    if step.wants(3) or step.has(6):
        raise opgauge.Decline("qk_matmul_output and nonpad_kv_seqlen are not mapped to NumPy")
    sizes, dtype, working = geometry.attention_sizes(step), step[0].dtype, working_dtype(step)
    softcap = step.get("softcap", 0)
    visible = geometry.visible_keys(step, sizes)
    hidden = None if visible is None else ~visible
    may_be_blind = step.has(3) or (visible is not None and not visible.any(1).all())

    def by_heads(x: Array, heads: int) -> Array:
        if not sizes.packed:
            return x
        return x.reshape(*x.shape[:2], heads, x.shape[2] // heads).swapaxes(1, 2)

    def grouped_product(a: Array, b: Array) -> Array:
        groups = a.reshape(len(a), sizes.key_heads, a.shape[1] // sizes.key_heads, *a.shape[2:])
        product = groups @ b.astype(working, copy=False)[:, :, None]
        return product.reshape(*a.shape[:3], b.shape[3])

    def kernel(q: Array, k: Array, v: Array, mask: Array = None, *past: Array) -> tuple[Array, ...]:
        k, v = by_heads(k, sizes.key_heads), by_heads(v, sizes.key_heads)
        if step.has(4):
            k, v = np.concatenate((past[0], k), 2), np.concatenate((past[1], v), 2)
        q = np.multiply(by_heads(q, sizes.query_heads), sizes.scale, dtype=working)
        scores = grouped_product(q, k.swapaxes(2, 3))
        if softcap:
            scores = softcap * np.tanh(scores / softcap)
        if mask is not None:
            reached = sizes.keys - sizes.missing_mask_keys
            scores[..., :reached] += np.where(mask, 0, -np.inf) if mask.dtype == bool else mask
            scores[..., reached:] = -np.inf
        if hidden is not None:
            np.copyto(scores, -np.inf, where=hidden)
        blind = np.isneginf(scores.max(-1, initial=-np.inf)) if may_be_blind else False
        y = grouped_product(softmax(scores, (-1,), scores), v)
        y[blind] = 0
        if sizes.packed:
            y = y.swapaxes(1, 2).reshape(len(y), sizes.queries, y.shape[1] * y.shape[3])
        present = (x if step.has(4) else x.copy() for x in (k, v))
        return (
            y.astype(dtype, copy=False),
            *(present if step.wants(1) or step.wants(2) else (None, None)),
            None,
        )

    return kernel


def rotary_embedding(step: Step) -> Kernel:
    rotation, dtype, working = geometry.rotation_of(step), step[0].dtype, working_dtype(step)

    def kernel(x: Array, cosines: Array, sines: Array, positions: Array = None) -> Array:
        if positions is not None:
            cosines, sines = cosines[positions], sines[positions]
        cosines, sines = (t[rotation.angles].astype(working, copy=False) for t in (cosines, sines))
        heads, y = x.reshape(rotation.shape), np.empty(rotation.shape, dtype)
        first, second = heads[rotation.first], heads[rotation.second]
        np.subtract(first * cosines, second * sines, y[rotation.first])
        np.add(first * sines, second * cosines, y[rotation.second])
        y[rotation.unturned] = heads[rotation.unturned]
        return y.reshape(x.shape)

    return kernel


BUILDERS: dict[str, Builder] = {"Attention": attention, "RotaryEmbedding": rotary_embedding}
