"""Judges matvec.c, and quantises the weights that its cases derive from real ones."""

from typing import Any

import numpy as np
import opgauge

engine = opgauge.Engine("int4")


@engine.reference("example.QuantizeBlocks")
def quantize(weights: Any) -> tuple[Any, Any]:
    blocks = weights.reshape(len(weights), -1, 32)
    scales = np.abs(blocks).max(-1) / 7
    codes = (np.rint(blocks / scales[..., None]) + 8).astype(np.uint8)
    return codes[..., 0::2] | codes[..., 1::2] << 4, scales


@engine.reference("com.microsoft.MatMulNBits")
def product(a: Any, b: Any, scales: Any, **_: int) -> opgauge.Within:
    codes = np.stack([b & 15, b >> 4], -1).reshape(*scales.shape, 32)
    weights = ((codes - 8.0) * scales[..., None]).reshape(len(b), -1).T
    # What float32 sums may lose, in any order: a few roundings of the terms' sizes.
    return opgauge.Within(a @ weights, error=8 * 2.0**-24 * (np.abs(a) @ np.abs(weights)))
