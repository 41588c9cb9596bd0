"""A Transpose that moves no axis, by the C library's memcpy on equal shares."""

from __future__ import annotations

import ctypes
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Callable

import numpy as np
import opgauge

engine = opgauge.Engine("memcpy", framework=True)


@engine.prepare("ai.onnx.Transpose")
def prepare(x: Any, *, threads: int, perm: list[int] | None = None) -> Callable[[Any], Any]:
    if len(x.shape) != 1:
        raise opgauge.Decline("only tensors of one axis")
    pool = ThreadPoolExecutor(threads)
    out = np.empty(x.shape, x.dtype)
    cuts = [out.nbytes * part // threads // 64 * 64 for part in range(threads)] + [out.nbytes]

    def kernel(array: Any) -> Any:
        def move(begin: int, end: int) -> None:  # ctypes releases the GIL
            ctypes.memmove(out.ctypes.data + begin, array.ctypes.data + begin, end - begin)

        others = [pool.submit(move, *ends) for ends in zip(cuts[1:], cuts[2:])]
        move(cuts[0], cuts[1])
        for other in others:
            other.result()
        return out

    return kernel
