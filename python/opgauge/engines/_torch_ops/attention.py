"""Attention and RotaryEmbedding."""

from __future__ import annotations

from typing import Any

import torch
from torch.nn import functional

import opgauge
from opgauge.engines import _geometry as geometry
from opgauge.engines._nodes import Builder, Kernel, Step
from opgauge.engines._torch_ops.common import Tensor, tensor_of


def attention(step: Step) -> Kernel:
    if step.wants(3) or step.has(6) or step.get("softcap", 0):
        raise opgauge.Decline(
            "scaled_dot_product_attention has no softcap, qk_matmul_output or nonpad_kv_seqlen"
        )
    sizes = geometry.attention_sizes(step)
    options: dict[str, Any] = {"scale": sizes.scale}
    if sizes.query_heads != sizes.key_heads:
        options["enable_gqa"] = True
    visible = None
    is_only_causal = step.get("is_causal", 0) and step.get("left_window_size", -1) < 0
    if is_only_causal and not sizes.past and not step.has(3):
        options["is_causal"] = True
    elif (window := geometry.visible_keys(step, sizes)) is not None:
        visible = tensor_of(window)
    hidden = False if step.has(3) and step[3].dtype == "bool" else -torch.inf

    def by_heads(x: Tensor, heads: int) -> Tensor:
        return x.unflatten(2, (heads, -1)).transpose(1, 2) if sizes.packed else x

    def kernel(q: Tensor, k: Tensor, v: Tensor, mask: Tensor = None, *past: Tensor) -> Any:
        k, v = by_heads(k, sizes.key_heads), by_heads(v, sizes.key_heads)
        if step.has(4):
            k, v = torch.cat((past[0], k), 2), torch.cat((past[1], v), 2)
        if sizes.missing_mask_keys:
            mask = functional.pad(mask, (0, sizes.missing_mask_keys), value=hidden)
        if visible is not None:
            mask = visible if mask is None else torch.where(visible, mask, hidden)
        y = functional.scaled_dot_product_attention(
            by_heads(q, sizes.query_heads), k, v, mask, **options
        )
        present = (x if step.has(4) else x.clone() for x in (k, v))
        return (
            y.transpose(1, 2).flatten(2) if sizes.packed else y,
            *(present if step.wants(1) or step.wants(2) else (None, None)),
            None,
        )

    return kernel


def rotary_embedding(step: Step) -> Kernel:
    rotation = geometry.rotation_of(step)
    is_partial = bool(step.get("rotary_embedding_dim", 0))

    def kernel(x: Tensor, cosines: Tensor, sines: Tensor, positions: Tensor = None) -> Tensor:
        if positions is not None:
            cosines, sines = cosines[positions.long()], sines[positions.long()]
        cosines, sines = cosines[rotation.angles], sines[rotation.angles]
        heads, y = x.reshape(rotation.shape), x.new_empty(rotation.shape)
        first, second = heads[rotation.first], heads[rotation.second]
        torch.mul(first, cosines, out=y[rotation.first]).addcmul_(second, sines, value=-1)
        torch.mul(first, sines, out=y[rotation.second]).addcmul_(second, cosines)
        if is_partial:
            y[rotation.unturned] = heads[rotation.unturned]
        return y.view(x.shape)

    return kernel


BUILDERS: dict[str, Builder] = {"Attention": attention, "RotaryEmbedding": rotary_embedding}
