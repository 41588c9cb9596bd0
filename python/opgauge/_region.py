"""Where a tensor's elements lie."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

CPU = 1  # DLPack's device types
CUDA = 2


def is_dense(shape: Sequence[int], strides: Sequence[int]) -> bool:
    return 0 in shape or all(
        extent == 1 or stride == math.prod(shape[axis + 1 :])
        for axis, (extent, stride) in enumerate(zip(shape, strides))
    )


@dataclass(frozen=True)
class Region:
    address: int
    dtype: str
    shape: tuple[int, ...]
    strides: tuple[int, ...]  # in elements
    bits: int  # of an element; below 8, they are packed
    device_type: int = CPU
    device_id: int = 0

    def bounds(self) -> tuple[int, int]:
        if 0 in self.shape:
            return self.address, self.address
        reaches = [(n - 1) * s * self.bits for n, s in zip(self.shape, self.strides)]
        return (
            self.address + sum(min(reach, 0) for reach in reaches) // 8,
            self.address + (sum(max(reach, 0) for reach in reaches) + self.bits + 7) // 8,
        )

    def overlaps(self, other: Region) -> bool:
        (low, high), (other_low, other_high) = self.bounds(), other.bounds()
        return max(low, other_low) < min(high, other_high)

    def repeats_elements(self) -> bool:
        low, high = self.bounds()
        return 8 * (high - low) < math.prod(self.shape) * self.bits

    def is_dense(self) -> bool:
        return is_dense(self.shape, self.strides)


def region_of_torch(tensor: Any) -> Region:
    return Region(
        tensor.data_ptr(),
        str(tensor.dtype).removeprefix("torch."),
        tuple(tensor.shape),
        tensor.stride(),
        8 * tensor.element_size(),
        *((CUDA, tensor.get_device()) if tensor.is_cuda else (CPU, 0)),
    )
