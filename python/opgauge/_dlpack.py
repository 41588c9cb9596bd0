"""DLPack in both directions, for memory that NumPy cannot hold, such as a CUDA device's."""

from __future__ import annotations

import ctypes
import functools
import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any

from opgauge import _dtypes
from opgauge._region import Region

# A capsule keeps a pointer to its name, so these must outlive it.
_PLAIN = b"dltensor"
_VERSIONED = b"dltensor_versioned"

_new_capsule = ctypes.PYFUNCTYPE(
    ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p
)(("PyCapsule_New", ctypes.pythonapi))
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)

# DLPack allows a null deleter, but CuPy before 13.4 calls it unchecked.
_DOES_NOTHING = ctypes.cast(ctypes.pythonapi.Py_IsInitialized, ctypes.c_void_p).value


class _Tensor(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("device_type", ctypes.c_int32),
        ("device_id", ctypes.c_int32),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    )


class _Managed(ctypes.Structure):
    _fields_ = (("tensor", _Tensor), ("context", ctypes.c_void_p), ("deleter", ctypes.c_void_p))


class _ManagedVersioned(ctypes.Structure):
    _fields_ = (
        ("major", ctypes.c_uint32),
        ("minor", ctypes.c_uint32),
        ("context", ctypes.c_void_p),
        ("deleter", ctypes.c_void_p),
        ("flags", ctypes.c_uint64),
        ("tensor", _Tensor),
    )


class Lender(ABC):
    """Memory that any library's `from_dlpack` can take without a copy."""

    @abstractmethod
    def __dlpack_device__(self) -> tuple[int, int]: ...

    @abstractmethod
    def _capsule(self, may_be_versioned: bool) -> Any: ...

    def __dlpack__(
        self,
        *,
        stream: Any = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        # Its contents are complete before it is lent, so no stream has anything to wait for.
        if copy or dl_device not in (None, self.__dlpack_device__()):
            raise BufferError("opgauge lends its tensors where they are, and does not copy them")
        return self._capsule(max_version is not None and max_version[0] >= 1)


@dataclass(frozen=True)
class DLPackTensor(Lender):
    region: Region
    owner: Any = field(default=None, compare=False, repr=False)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self.region.device_type, self.region.device_id

    def _capsule(self, may_be_versioned: bool) -> Any:
        address = ctypes.addressof(_describe(self.region, may_be_versioned))
        return _new_capsule(address, _VERSIONED if may_be_versioned else _PLAIN, None)


# Kept for good, since a consumer reads the description until its own tensor dies. A deleter written
# in Python could be called after the interpreter has gone.
@functools.cache
def _describe(lent: Region, versioned: bool) -> ctypes.Structure:
    extents = ctypes.c_int64 * len(lent.shape)
    tensor = _Tensor(
        data=lent.address,
        device_type=lent.device_type,
        device_id=lent.device_id,
        ndim=len(lent.shape),
        code=_dtypes.table()[lent.dtype].dlpack_code,
        bits=lent.bits,
        lanes=1,
        shape=extents(*lent.shape),
        strides=extents(*lent.strides),
    )
    if versioned:
        return _ManagedVersioned(major=1, tensor=tensor, deleter=_DOES_NOTHING)
    return _Managed(tensor=tensor, deleter=_DOES_NOTHING)


def borrow(value: Any, stream: int | None = None) -> DLPackTensor:
    """Where another library's tensor lies, ready for `stream`. The result keeps it alive."""
    capsule = value.__dlpack__() if stream is None else value.__dlpack__(stream=stream)
    tensor = _Tensor.from_address(_capsule_pointer(capsule, _PLAIN))
    names = {(row.dlpack_code, row.bits, 1): row.name for row in _dtypes.table().values()}
    name = names.get((tensor.code, tensor.bits, tensor.lanes))
    if name is None:
        raise TypeError(
            f"a tensor has DLPack's dtype code {tensor.code}, with {tensor.lanes} lanes of "
            f"{tensor.bits} bits, which opgauge lacks"
        )
    shape = tuple(tensor.shape[: tensor.ndim])
    dense = (math.prod(shape[axis + 1 :]) for axis in range(tensor.ndim))
    region = Region(
        (tensor.data or 0) + tensor.byte_offset,
        name,
        shape,
        tuple(tensor.strides[: tensor.ndim] if tensor.strides else dense),
        tensor.bits,
        tensor.device_type,
        tensor.device_id,
    )
    return DLPackTensor(region, owner=(value, capsule))
