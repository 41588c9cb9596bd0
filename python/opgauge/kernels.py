"""The tuned kernels, for NumPy arrays and DLPack tensors in the CPU's memory or a CUDA device's."""

from __future__ import annotations

import importlib
import sys
from typing import Any, NamedTuple

import numpy as np

from opgauge import _kernels
from opgauge._drop_ins import copying, grouping
from opgauge._memory import is_torch_tensor

__all__ = [
    "copy",
    "unique",
    "unique_all",
    "unique_consecutive",
    "unique_counts",
    "unique_inverse",
    "unique_values",
]

if "torch" in sys.modules:  # else the first tensor brings torch.ops.opgauge
    importlib.import_module("opgauge._drop_ins.torch_ops")


class UniqueAllResult(NamedTuple):
    values: Any
    indices: Any
    inverse_indices: Any
    counts: Any


class UniqueCountsResult(NamedTuple):
    values: Any
    counts: Any


class UniqueInverseResult(NamedTuple):
    values: Any
    inverse_indices: Any


def unique(
    x: Any,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    *,
    equal_nan: bool = True,
    sorted: bool = True,
    threads: int | None = None,
) -> Any:
    """The distinct elements of `x`, or its distinct slices along `axis`, as `numpy.unique`.

    Returns the values, or a tuple of them and the requested first indices, inverse and counts.
    A torch tensor gives torch tensors; anything else gives NumPy arrays. A CUDA tensor gives CUDA
    tensors of its own library, by work on that library's current stream.

    `sorted=False` keeps the order of first appearance. `equal_nan=False` makes each element or
    slice that holds a NaN or NaT distinct. `threads` limits the threads; the default is every
    usable CPU.
    """
    options = (return_index, return_inverse, return_counts, axis, equal_nan, sorted, threads, False)
    if type(x) is np.ndarray:
        try:
            return _kernels.unique(x, False, *options)
        except TypeError:
            pass  # the general path takes more arrays, and explains the rest
    return _unique_of_any(x, grouping.Options(*options))


def _unique_of_any(x: Any, options: grouping.Options) -> Any:
    if is_torch_tensor(x):
        from opgauge._drop_ins import torch_ops  # it imports torch

        outputs = torch_ops.unique(x, options)
    else:
        outputs = grouping.unique(x, options)
    return tuple(outputs) if len(outputs) > 1 else outputs[0]


def unique_values(x: Any, /, *, threads: int | None = None) -> Any:
    """As in the array API: each NaN is distinct. The values ascend, here and in the next three."""
    return unique(x, equal_nan=False, threads=threads)


def unique_counts(x: Any, /, *, threads: int | None = None) -> UniqueCountsResult:
    """The values, and how often each occurs."""
    return UniqueCountsResult(*unique(x, return_counts=True, equal_nan=False, threads=threads))


def unique_inverse(x: Any, /, *, threads: int | None = None) -> UniqueInverseResult:
    """The values, and each element's place among them."""
    return UniqueInverseResult(*unique(x, return_inverse=True, equal_nan=False, threads=threads))


def unique_all(x: Any, /, *, threads: int | None = None) -> UniqueAllResult:
    """The values, where each first occurs, each element's place among them, and the counts."""
    return UniqueAllResult(*unique(x, True, True, True, equal_nan=False, threads=threads))


def unique_consecutive(
    x: Any,
    return_inverse: bool = False,
    return_counts: bool = False,
    dim: int | None = None,
    *,
    axis: int | None = None,
    equal_nan: bool = False,
    threads: int | None = None,
) -> Any:
    """The first of each run of equal elements or slices, as `torch.unique_consecutive`.

    `axis` is another name for `dim`. It runs on the CPU alone.
    """
    if dim is not None and axis is not None:
        raise TypeError("unique_consecutive: give dim or axis, not both")
    along = axis if dim is None else dim
    return _unique_of_any(
        x,
        grouping.Options(
            False, return_inverse, return_counts, along, equal_nan, True, threads, True
        ),
    )


def copy(src: Any, out: Any = None, *, dtype: Any = None, threads: int | None = None) -> Any:
    """Copies `src` into `out`, whatever the strides of either, and returns `out`.

    `out` must have the same shape. Without it the result is new and row-major: a torch tensor for
    a torch tensor, else a NumPy array. The two may overlap, as in `numpy.copyto`.

    Elements keep their bits, unless `out` or `dtype` is another float type: on the CPU they are
    then rounded once, to nearest even. CUDA tensors are copied on their library's current stream,
    and a new one is of that library. `threads` limits the threads; the default is every usable CPU.
    """
    if type(src) is np.ndarray and dtype is None:
        result = _kernels.copy_numpy(src, out, threads)
        if result is not None:
            return result
    if is_torch_tensor(src) or is_torch_tensor(out):
        from opgauge._drop_ins import torch_ops  # it imports torch

        return torch_ops.copy(src, out, dtype, threads)
    return copying.copy(src, out, dtype, threads)
