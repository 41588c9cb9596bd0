"""The tuned kernels on CUDA tensors. Each library gives its stream, and makes the results."""

from __future__ import annotations

import dataclasses
import math
import sys
from collections.abc import Sequence
from typing import Any

from opgauge import _dtypes, _kernels
from opgauge._dlpack import Lender, borrow
from opgauge._memory import is_torch_tensor
from opgauge._region import CUDA, Region, region_of_torch

_LEGACY_STREAM = 1  # the default stream's name, both for DLPack and for the driver
_INVERSE = 2


def holds(x: Any) -> bool:
    """Whether `x` is a tensor in a CUDA device's memory."""
    if is_torch_tensor(x):
        return bool(x.is_cuda)
    return hasattr(x, "__dlpack_device__") and x.__dlpack_device__()[0] == CUDA


class CudaArray(Lender):
    """A dense result, whose memory lasts as long as any tensor that is made from it."""

    def __init__(self, shape: Sequence[int], dtype: str, device: int) -> None:
        self.shape = tuple(shape)
        self.dtype = dtype
        self._device = device
        self._memory = _kernels.CudaMemory(device, math.prod(shape) * _dtypes.size_of(dtype))

    def __dlpack_device__(self) -> tuple[int, int]:
        return CUDA, self._device

    def _capsule(self, may_be_versioned: bool) -> Any:
        return self._memory.capsule(self.dtype, self.shape)


def _plain_torch_tensor(x: Any, written: bool) -> Any:
    if written and (x.requires_grad or x.is_neg()):
        raise ValueError("copy: out requires a gradient, or is a negated view")
    return x.resolve_neg()


class _AnyLibrary:
    """One call for a library that we know only by DLPack. It could free or read a tensor on any
    stream of its own, so the call waits for its work."""

    waits = True

    def __init__(self, like: Any) -> None:
        self._like = like
        self._lent: list[Any] = []
        self.stream = _LEGACY_STREAM

    def region(self, x: Any, *, written: bool = False) -> Region:
        if is_torch_tensor(x):
            x = _plain_torch_tensor(x, written).detach()
        self._lent.append(borrow(x, self.stream))
        region: Region = self._lent[-1].region
        return region

    def empty(self, shape: Sequence[int], like: Region, *, int64: bool = False) -> tuple[Any, int]:
        """A dense tensor on the same device, and its address."""
        array = CudaArray(shape, "int64" if int64 else like.dtype, like.device_id)
        return array, array._memory.address

    def result(self, array: Any) -> Any:
        if hasattr(self._like, "__array_namespace__"):
            library = self._like.__array_namespace__()
        else:
            library = sys.modules.get(type(self._like).__module__.partition(".")[0])
        return getattr(library, "from_dlpack", lambda same: same)(array)


class _KnownLibrary(_AnyLibrary):
    """It has a current stream, which also orders the reuse of its memory."""

    waits = False

    def result(self, array: Any) -> Any:
        return array


class _CuPy(_KnownLibrary):
    def __init__(self, like: Any) -> None:
        super().__init__(like)
        with like.device:
            self.stream = sys.modules["cupy"].cuda.get_current_stream().ptr or _LEGACY_STREAM

    def empty(self, shape: Sequence[int], like: Region, *, int64: bool = False) -> tuple[Any, int]:
        with self._like.device:
            array = sys.modules["cupy"].empty(tuple(shape), "int64" if int64 else self._like.dtype)
        return array, array.data.ptr


class _Torch(_KnownLibrary):
    def __init__(self, like: Any) -> None:
        super().__init__(like)
        self._torch = sys.modules["torch"]
        stream = self._torch.cuda.current_stream(like.get_device()).cuda_stream
        self.stream = stream or _LEGACY_STREAM

    def region(self, x: Any, *, written: bool = False) -> Region:
        self._lent.append(_plain_torch_tensor(x, written))
        return region_of_torch(self._lent[-1])

    def empty(self, shape: Sequence[int], like: Region, *, int64: bool = False) -> tuple[Any, int]:
        tensor = self._like.new_empty(shape, dtype=self._torch.int64 if int64 else None)
        return tensor, tensor.data_ptr()


def _library_of(x: Any) -> type[_AnyLibrary]:
    for name, kind, library in (("torch", "Tensor", _Torch), ("cupy", "ndarray", _CuPy)):
        if isinstance(x, getattr(sys.modules.get(name), kind, ())):
            return library
    return _AnyLibrary


def unique(x: Any, options: tuple[Any, ...]) -> Any:
    """`options` are those of `kernels.unique` after `x`, in its order."""
    library = _library_of(x)(x)
    region = library.region(x)
    axis = options[3]
    outputs = []

    def allocate(slot: int, shape: Sequence[int]) -> int:
        if slot == _INVERSE and axis is None:
            shape = region.shape
        tensor, address = library.empty(shape, region, int64=slot > 0)
        outputs.append(tensor)
        return address

    def take_scratch(size: int) -> tuple[Any, int]:
        return library.empty([-(-size // 8)], region, int64=True)

    # A library's allocator may hold all the free memory, and only it can give that back.
    scratch = None if library.waits else take_scratch
    _kernels.unique_on_cuda(region, library.stream, library.waits, allocate, scratch, *options)
    results = tuple(map(library.result, outputs))
    return results if len(results) > 1 else results[0]


def copy(src: Any, out: Any) -> Any:
    if not holds(src) or (out is not None and not holds(out)):
        raise ValueError("copy: only one of src and out is on a CUDA device")
    # Between two libraries, DLPack orders the work of both.
    alike = out is None or _library_of(out) is _library_of(src)
    library = _library_of(src)(src) if alike else _AnyLibrary(src)
    source = library.region(src)
    if out is None:
        made, address = library.empty(source.shape, source)
        destination = dataclasses.replace(source, address=address, strides=())
    else:
        destination = library.region(out, written=True)
    _kernels.copy_on_cuda(source, destination, library.stream, library.waits)
    return library.result(made) if out is None else out
