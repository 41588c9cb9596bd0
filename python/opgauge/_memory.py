"""Tensors over the harness's memory, and where a returned tensor lies."""

from __future__ import annotations

import ctypes
import importlib
import sys
from typing import Any

import numpy as np

from opgauge._dlpack import DLPackTensor, borrow, width_of
from opgauge._region import CPU, CUDA, Region, region_of_torch
from opgauge.engine import Decline, Descriptor


def _numpy_dtype(name: str) -> np.dtype[Any]:
    if name != "bfloat16":
        return np.dtype(name)
    try:
        bfloat16: np.dtype[Any] = np.dtype(importlib.import_module("ml_dtypes").bfloat16)
    except ImportError:
        command = f"{sys.executable} -m pip install ml_dtypes"
        raise Decline(f"NumPy has no bfloat16 of its own; add it with: {command}") from None
    return bfloat16


def is_torch_tensor(value: Any) -> bool:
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
        dtype, device_type = descriptor.dtype, CUDA if self._device == "cuda" else CPU
        return Region(
            address, dtype, descriptor.shape, descriptor.strides, width_of(dtype), device_type
        )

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
            lent = DLPackTensor(self._region_at(descriptor, address))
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
        if is_torch_tensor(value):
            return value.detach().clone()
        if hasattr(value, "__dlpack_device__") and value.__dlpack_device__()[0] != CPU:
            return borrow(value)
        if hasattr(value, "__dlpack__") and not hasattr(value, "__array__"):
            return np.from_dlpack(value)
        return np.asarray(value)

    @staticmethod
    def dense_copy(value: Any) -> Any:
        if isinstance(value, DLPackTensor):
            raise TypeError("an output is only a view of other memory; return a tensor of its own")
        if is_torch_tensor(value):
            return value.clone(memory_format=sys.modules["torch"].contiguous_format)
        return np.array(value, order="C")

    @staticmethod
    def readable(value: Any, name: str) -> Any:
        """The same values, in a form whose region tells all about them."""
        if isinstance(value, DLPackTensor):
            return value
        if is_torch_tensor(value):
            return value.detach().resolve_neg()
        if value.dtype.kind not in "biuf" and value.dtype.name != "bfloat16":
            raise TypeError(f"output '{name}' is no numeric tensor: its dtype is {value.dtype}")
        if value.dtype.isnative and not any(stride % value.itemsize for stride in value.strides):
            return value
        return value.astype(value.dtype.newbyteorder("="))

    @staticmethod
    def region(value: Any) -> Region:
        if isinstance(value, DLPackTensor):
            return value.region
        if is_torch_tensor(value):
            return region_of_torch(value)
        strides = tuple(stride // value.itemsize for stride in value.strides)
        return Region(value.ctypes.data, value.dtype.name, value.shape, strides, value.itemsize)
