"""Tensors over the harness's memory, and where a returned tensor lies."""

from __future__ import annotations

import ctypes
import dataclasses
import importlib
import json
import math
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from opgauge import _dtypes
from opgauge._dlpack import DLPackTensor, borrow
from opgauge._region import CPU, CUDA, Region, is_dense, region_of_torch
from opgauge.engine import Decline, Descriptor


def is_torch_tensor(value: Any) -> bool:
    return "torch" in sys.modules and isinstance(value, sys.modules["torch"].Tensor)


def _loaded_type(module: str, name: str) -> Any:
    return getattr(sys.modules.get(module), name, None)


def describe_arrays(arrays: Sequence[Any]) -> tuple[str, list[Any]]:
    """For native code to copy: where each NumPy array lies, and what keeps them alive."""
    regions = [None if array is None else vars(Memory.region(array)) for array in arrays]
    return json.dumps(regions), list(arrays)


def packs_elements(tensors: str, device: str, packed: bool) -> bool:
    """Only NumPy, through ml_dtypes, has sub-byte elements that each take a byte."""
    return packed or tensors != "numpy" or device != "cpu"


class Memory:
    """The kind of tensor that one variant takes."""

    def __init__(self, tensors: str, device: str, packed: bool = False, alignment: int = 0) -> None:
        if device not in ("cpu", "cuda"):
            raise Decline(f"Python kernels cannot take tensors on the device '{device}'")
        self._torch = importlib.import_module("torch") if tensors == "torch" else None
        self._device = device
        self._packs = packs_elements(tensors, device, packed)
        self._alignment = alignment
        # NumPy has no arrays on a device.
        self._lends = tensors == "dlpack" or (tensors == "numpy" and device == "cuda")
        if self._torch is not None and device == "cuda" and not self._torch.cuda.is_available():
            raise Decline("this PyTorch cannot use CUDA")

    def work_on(self, stream: int) -> None:
        """Else PyTorch and Triton launch on the default stream, whose waits would be timed."""
        if self._torch is not None and self._device == "cuda":
            self._torch.cuda.set_stream(self._torch.cuda.ExternalStream(stream))

    def _is_seen_as_bytes(self, descriptor: Descriptor) -> bool:
        return self._packs and not self._lends and _dtypes.is_sub_byte(descriptor.dtype)

    def _as_seen(self, descriptor: Descriptor) -> Descriptor:
        """Packed elements are uint8, with a shorter last axis; or flat, if that does not divide."""
        if not self._is_seen_as_bytes(descriptor):
            return descriptor
        per_byte = 8 // _dtypes.table()[descriptor.dtype].bits
        *outer, last = descriptor.shape or (1,)
        if last % per_byte:
            outer, last = [], math.prod(descriptor.shape)
        return Descriptor.dense(descriptor.name, "uint8", (*outer, -(-last // per_byte)))

    def check_supports(self, descriptor: Descriptor) -> None:
        if self._lends:
            return
        if self._is_seen_as_bytes(descriptor):
            if -1 in descriptor.shape or not is_dense(descriptor.shape, descriptor.strides):
                raise Decline(f"packed {descriptor.dtype} is given only dense and of a known shape")
        elif self._torch is None:
            _dtypes.numpy_dtype(descriptor.dtype)
        elif not hasattr(self._torch, descriptor.dtype):
            raise Decline(f"this PyTorch has no {descriptor.dtype}")
        elif any(stride < 0 for stride in descriptor.strides):
            raise Decline("PyTorch has no negative strides")

    def plain_types(self) -> tuple[type, ...]:
        """Those whose contents are complete when they are returned."""
        of_libraries = (_loaded_type("torch", "Tensor"), _loaded_type("cupy", "ndarray"))
        return (np.ndarray, DLPackTensor, type(None), *filter(None, of_libraries))

    def _region_at(self, descriptor: Descriptor, address: int) -> Region:
        dtype, device_type = descriptor.dtype, CUDA if self._device == "cuda" else CPU
        bits = _dtypes.table()[dtype].bits if self._packs else 8 * _dtypes.size_of(dtype)
        return Region(address, dtype, descriptor.shape, descriptor.strides, bits, device_type)

    def _over(self, memory: Any, offset: int, descriptor: Descriptor) -> Any:
        name = descriptor.dtype
        dtype = _dtypes.numpy_dtype(name if self._torch is None else _dtypes.carrier_of(name))
        strides = [stride * dtype.itemsize for stride in descriptor.strides]
        array: Any = np.ndarray(descriptor.shape, dtype, memory, offset, strides)
        if self._torch is None:
            return array
        return self._torch.from_numpy(array).view(getattr(self._torch, name))

    def view(self, descriptor: Descriptor | None, address: int) -> Any:
        assert descriptor is not None
        descriptor = self._as_seen(descriptor)
        if self._lends or self._device == "cuda":
            lent = DLPackTensor(self._region_at(descriptor, address))
            return lent if self._torch is None else self._torch.from_dlpack(lent)
        low, high = self._region_at(descriptor, address).bounds()
        memory = (ctypes.c_char * max(high - low, 1)).from_address(low)
        return self._over(memory, address - low, descriptor)

    def allocate(self, descriptor: Descriptor) -> Any:
        if self._lends:
            return None
        descriptor = self._as_seen(descriptor)
        low, high = self._region_at(descriptor, 0).bounds()
        if self._torch is None:
            memory = np.empty(high - low + self._alignment, np.uint8)
            padding = (low - memory.ctypes.data) % self._alignment if self._alignment else 0
            return self._over(memory, padding - low, descriptor)
        shape, strides = descriptor.shape, descriptor.strides
        settings = {"dtype": getattr(self._torch, descriptor.dtype), "device": self._device}
        if not self._alignment:
            return self._torch.empty_strided(shape, strides, **settings)
        width = _dtypes.size_of(descriptor.dtype)
        flat = self._torch.empty((high + self._alignment) // width, **settings)
        return flat.as_strided(shape, strides, -flat.data_ptr() % self._alignment // width)

    def as_output(self, region: Region, output: Descriptor) -> Region:
        """Where bytes stand for packed elements, the region of those elements."""
        if not self._is_seen_as_bytes(output) or region.bits != 8 or not region.is_dense():
            return region
        if math.prod(region.shape) != math.prod(self._as_seen(output).shape):
            return region
        return dataclasses.replace(
            self._region_at(output, region.address), device_type=region.device_type
        )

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
        return value.copy(order="C")

    @staticmethod
    def readable(value: Any, name: str) -> Any:
        """The same values, in a form whose region tells all about them."""
        if isinstance(value, DLPackTensor):
            return value
        if is_torch_tensor(value):
            return value.detach().resolve_neg().resolve_conj()
        if type(value) is _loaded_type("cupy", "ndarray"):
            return borrow(value)
        if value.dtype.name not in _dtypes.table():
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
        return Region(value.ctypes.data, value.dtype.name, value.shape, strides, 8 * value.itemsize)
