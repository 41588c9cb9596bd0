"""Tensors over the harness's memory, and where a returned tensor lies."""

from __future__ import annotations

import ctypes
import importlib
import math
import sys
from dataclasses import dataclass
from typing import Any

import numpy as np

from opgauge._dlpack import DLPackTensor, borrow
from opgauge.engine import Decline, Descriptor

_CPU = 1  # DLPack's device types
_CUDA = 2


@dataclass(frozen=True)
class Region:
    address: int
    dtype: str
    shape: tuple[int, ...]
    strides: tuple[int, ...]  # in elements
    width: int
    device_type: int = _CPU

    def bounds(self) -> tuple[int, int]:
        if 0 in self.shape:
            return self.address, self.address
        reaches = [(n - 1) * s * self.width for n, s in zip(self.shape, self.strides)]
        return (
            self.address + sum(min(reach, 0) for reach in reaches),
            self.address + sum(max(reach, 0) for reach in reaches) + self.width,
        )

    def overlaps(self, other: Region) -> bool:
        (low, high), (other_low, other_high) = self.bounds(), other.bounds()
        return max(low, other_low) < min(high, other_high)

    def repeats_elements(self) -> bool:
        low, high = self.bounds()
        return high - low < math.prod(self.shape) * self.width

    def is_dense(self) -> bool:
        return 0 in self.shape or all(
            extent == 1 or stride == math.prod(self.shape[axis + 1 :])
            for axis, (extent, stride) in enumerate(zip(self.shape, self.strides))
        )


def _numpy_dtype(name: str) -> np.dtype[Any]:
    if name != "bfloat16":
        return np.dtype(name)
    try:
        bfloat16: np.dtype[Any] = np.dtype(importlib.import_module("ml_dtypes").bfloat16)
    except ImportError:
        command = f"{sys.executable} -m pip install ml_dtypes"
        raise Decline(f"NumPy has no bfloat16 of its own; add it with: {command}") from None
    return bfloat16


def _is_torch_tensor(value: Any) -> bool:
    return "torch" in sys.modules and isinstance(value, sys.modules["torch"].Tensor)


class Memory:
    """The kind of tensor that one variant takes."""

    def __init__(self, tensors: str, device: str) -> None:
        if device not in ("cpu", "cuda"):
            raise Decline(f"Python kernels cannot take tensors on the device '{device}'")
        self._torch = importlib.import_module("torch") if tensors == "torch" else None
        self._device = device
        # NumPy has no arrays on a device.
        self._lends = tensors == "dlpack" or (tensors == "numpy" and device == "cuda")
        if self._torch is not None and device == "cuda" and not self._torch.cuda.is_available():
            raise Decline("this PyTorch cannot use CUDA")

    def check_supports(self, descriptor: Descriptor) -> None:
        if self._lends:
            return
        if self._torch is None:
            _numpy_dtype(descriptor.dtype)
        elif not hasattr(self._torch, descriptor.dtype):
            raise Decline(f"this PyTorch has no {descriptor.dtype}")
        elif any(stride < 0 for stride in descriptor.strides):
            raise Decline("PyTorch has no negative strides")

    def plain_types(self) -> tuple[type, ...]:
        """Those whose contents are complete when they are returned."""
        torch = sys.modules.get("torch")
        return (np.ndarray, DLPackTensor, type(None), *([torch.Tensor] if torch else []))

    def _dtype(self, descriptor: Descriptor) -> np.dtype[Any]:
        through_integers = self._torch is not None and descriptor.dtype == "bfloat16"
        return _numpy_dtype("int16" if through_integers else descriptor.dtype)

    def _region_at(self, descriptor: Descriptor, address: int) -> Region:
        width = self._dtype(descriptor).itemsize
        return Region(address, descriptor.dtype, descriptor.shape, descriptor.strides, width)

    def _over(self, memory: Any, offset: int, descriptor: Descriptor) -> Any:
        dtype = self._dtype(descriptor)
        strides = [stride * dtype.itemsize for stride in descriptor.strides]
        array: Any = np.ndarray(descriptor.shape, dtype, memory, offset, strides)
        if self._torch is None:
            return array
        return self._torch.from_numpy(array).view(getattr(self._torch, descriptor.dtype))

    def view(self, descriptor: Descriptor | None, address: int) -> Any:
        assert descriptor is not None
        if self._lends or self._device == "cuda":
            device_type = _CUDA if self._device == "cuda" else _CPU
            lent = DLPackTensor(
                address, descriptor.dtype, descriptor.shape, descriptor.strides, device_type
            )
            return lent if self._torch is None else self._torch.from_dlpack(lent)
        low, high = self._region_at(descriptor, address).bounds()
        memory = (ctypes.c_char * max(high - low, 1)).from_address(low)
        return self._over(memory, address - low, descriptor)

    def allocate(self, descriptor: Descriptor) -> Any:
        if self._lends:
            return None
        if self._torch is not None:
            dtype = getattr(self._torch, descriptor.dtype)
            return self._torch.empty_strided(
                descriptor.shape, descriptor.strides, dtype=dtype, device=self._device
            )
        low, high = self._region_at(descriptor, 0).bounds()
        return self._over(np.empty(high - low, np.uint8), -low, descriptor)

    def plain(self, value: Any) -> Any:
        if type(value) in self.plain_types():
            return value
        if _is_torch_tensor(value):
            return value.detach().clone()
        if hasattr(value, "__dlpack_device__") and value.__dlpack_device__()[0] != _CPU:
            return borrow(value)
        if hasattr(value, "__dlpack__") and not hasattr(value, "__array__"):
            return np.from_dlpack(value)
        return np.asarray(value)

    @staticmethod
    def dense_copy(value: Any) -> Any:
        if isinstance(value, DLPackTensor):
            raise TypeError("an output is only a view of other memory; return a tensor of its own")
        if _is_torch_tensor(value):
            return value.clone(memory_format=sys.modules["torch"].contiguous_format)
        return np.array(value, order="C")

    @staticmethod
    def readable(value: Any, name: str) -> Any:
        """The same values, in a form whose region tells all about them."""
        if isinstance(value, DLPackTensor):
            return value
        if _is_torch_tensor(value):
            return value.detach().resolve_neg()
        if value.dtype.kind not in "biuf" and value.dtype.name != "bfloat16":
            raise TypeError(f"output '{name}' is no numeric tensor: its dtype is {value.dtype}")
        if value.dtype.isnative and not any(stride % value.itemsize for stride in value.strides):
            return value
        return value.astype(value.dtype.newbyteorder("="))

    @staticmethod
    def region(value: Any) -> Region:
        if isinstance(value, DLPackTensor):
            return Region(
                value.address,
                value.dtype,
                value.shape,
                value.strides,
                value.width,
                value.device_type,
            )
        if _is_torch_tensor(value):
            return Region(
                value.data_ptr(),
                str(value.dtype).removeprefix("torch."),
                tuple(value.shape),
                value.stride(),
                value.element_size(),
                _CUDA if value.is_cuda else _CPU,
            )
        strides = tuple(stride // value.itemsize for stride in value.strides)
        return Region(value.ctypes.data, value.dtype.name, value.shape, strides, value.itemsize)
