"""The reference for append.c, and its baseline: the same append in NumPy, also in place."""

from collections.abc import Callable
from typing import Any

import numpy as np
import opgauge

engine = opgauge.Engine("numpy-append")


@engine.reference("example.KVAppend")
def appended(cache: Any, keys: Any, position: Any) -> Any:
    new = cache.copy()
    for sequence, at in enumerate(position):
        new[sequence, :, at] = keys[sequence]
    return new


@engine.prepare("example.KVAppend")
def prepare(cache: opgauge.Descriptor, *_: opgauge.Descriptor) -> Callable[..., None]:
    sequences = np.arange(cache.shape[0])

    def append(cache: Any, keys: Any, position: Any) -> None:
        cache[sequences, :, position] = keys

    return append
