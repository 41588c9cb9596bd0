"""Gathers, scatters, and the ops whose sizes the data decide."""

from __future__ import annotations

import math

import torch

from opgauge.engines import _placement as placement
from opgauge.engines._nodes import Builder, Kernel, Step
from opgauge.engines._torch_ops.common import Tensor, current_device

_MERGES = {"add": "sum", "mul": "prod", "max": "amax", "min": "amin"}


def _to_update(data: Tensor, out: Tensor) -> Tensor:
    if out is None:
        return data.clone(memory_format=torch.contiguous_format)
    return out if out is data else out.copy_(data)


def _from_the_start(indices: Tensor, extent: int) -> Tensor:
    """PyTorch's gathers and scatters take no negative indices. A GPU is not asked if it has any."""
    indices = indices.long()
    if indices.is_cpu and (not indices.numel() or indices.min() >= 0):
        return indices
    return torch.where(indices < 0, indices + extent, indices)


def _gathering(step: Step, take: Kernel) -> Kernel:
    extent = step[0].shape[step.axis(0)]
    resolved = step.ahead([1], lambda indices: _from_the_start(indices, extent))
    if step.weights(1) is not None or current_device().type != "cpu":
        return lambda x, indices, *, out=None: take(x, resolved(indices), out)

    def kernel(x: Tensor, indices: Tensor, *, out: Tensor = None) -> Tensor:
        try:  # the usual indices cost no extra pass
            return take(x, indices.long(), out)
        except (IndexError, RuntimeError):
            return take(x, resolved(indices), out)

    return kernel


def gather(step: Step) -> Kernel:
    axis = step.axis(0)
    before, after = step[0].shape[:axis], step[0].shape[axis + 1 :]
    flat, shape = (*before, math.prod(step[1].shape), *after), (*before, *step[1].shape, *after)

    def take(x: Tensor, indices: Tensor, out: Tensor) -> Tensor:
        if out is None or not out.is_contiguous():
            y = torch.index_select(x, axis, indices.reshape(-1)).view(shape)
            return y if out is None else out.copy_(y)
        torch.index_select(x, axis, indices.reshape(-1), out=out.view(flat))
        return out

    return _gathering(step, take)


def gather_elements(step: Step) -> Kernel:
    axis = step.axis(0)
    return _gathering(step, lambda x, indices, out: torch.gather(x, axis, indices, out=out))


def gather_tuples(step: Step) -> Kernel:
    index = placement.tuple_index(step, torch.arange)
    return lambda x, indices: x[index(indices.long())]


def scatter_elements(step: Step) -> Kernel:
    axis, merge = step.axis(0), _MERGES.get(step.get("reduction"))
    resolved = step.ahead([1], lambda indices: _from_the_start(indices, step[0].shape[axis]))

    def kernel(data: Tensor, indices: Tensor, updates: Tensor, *, out: Tensor = None) -> Tensor:
        y = _to_update(data, out)
        if merge is None:
            return y.scatter_(axis, resolved(indices), updates)
        return y.scatter_reduce_(axis, resolved(indices), updates, merge)

    return kernel


def scatter_tuples(step: Step) -> Kernel:
    index, merge = placement.tuple_index(step, torch.arange), _MERGES.get(step.get("reduction"))
    *outer, width = step[1].shape
    if merge == "sum" and width == 1:  # index_put_ would add element by element
        slices = (math.prod(outer), *step[0].shape[1:])
        resolved = step.ahead([1], lambda at: _from_the_start(at.reshape(-1), step[0].shape[0]))
        return lambda data, indices, updates, *, out=None: _to_update(data, out).index_add_(
            0, resolved(indices), updates.reshape(slices)
        )
    if merge in (None, "sum"):
        return lambda data, indices, updates, *, out=None: _to_update(data, out).index_put_(
            index(indices.long()), updates, accumulate=merge is not None
        )
    # index_put_ only adds, so the indexed axes become one for scatter_reduce_.
    indexed, length = step[0].shape[:width], math.prod(step[0].shape[width:])
    numbers = torch.arange(math.prod(indexed)).view(indexed)
    rows = (math.prod(outer), length)

    def kernel(data: Tensor, indices: Tensor, updates: Tensor) -> Tensor:
        y = _to_update(data, None)
        places = numbers[index(indices.long())].reshape(-1, 1).expand(rows)
        y.view(numbers.numel(), length).scatter_reduce_(0, places, updates.reshape(rows), merge)
        return y

    return kernel


def tensor_scatter(step: Step) -> Kernel:
    write = placement.cache_writer(step, torch.arange)

    def kernel(
        cache: Tensor, update: Tensor, starts: Tensor = None, *, out: Tensor = None
    ) -> Tensor:
        y = _to_update(cache, out)
        write(y, update, None if starts is None else starts.long())
        return y

    return kernel


def reverse_sequence(step: Step) -> Kernel:
    index = placement.reversed_index(step, torch.arange)
    return lambda x, lengths: x[index(lengths.long())]


def compress(step: Step) -> Kernel:
    axis = step.get("axis")

    def kernel(x: Tensor, condition: Tensor) -> Tensor:
        x = x.reshape(-1) if axis is None else x
        return x.index_select(axis or 0, condition[: x.shape[axis or 0]].nonzero()[:, 0])

    return kernel


def _numbers_for(items: Tensor) -> Tensor:
    return torch.arange(len(items), device=items.device)


def unique(step: Step) -> Kernel:
    axis = step.get("axis")
    in_order_seen = not step.get("sorted", 1)
    needs_index = step.wants(1) or in_order_seen
    needs_inverse, needs_counts = step.wants(2) or needs_index, step.wants(3)
    if not needs_inverse and not needs_counts:
        return lambda x: (torch.unique(x, dim=axis), None, None, None)

    def kernel(x: Tensor) -> tuple[Tensor, ...]:
        results = torch.unique(x, True, needs_inverse, needs_counts, axis)
        values, index = results[0], None
        inverse: Tensor = results[1].reshape(-1) if needs_inverse else None
        counts = results[-1] if needs_counts else None
        if needs_index:
            # torch.unique gives no first index.
            index = inverse.new_empty(values.shape[axis or 0]).scatter_reduce_(
                0, inverse, _numbers_for(inverse), "amin", include_self=False
            )
            if in_order_seen:
                index, order = index.sort()
                values = values.index_select(axis or 0, order)
                if step.wants(2):
                    places = torch.empty_like(order).scatter_(0, order, _numbers_for(order))
                    inverse = places[inverse]
                if counts is not None:
                    counts = counts[order]
        return values, index if step.wants(1) else None, inverse if step.wants(2) else None, counts

    return kernel


BUILDERS: dict[str, Builder] = {
    "Compress": compress,
    "Gather": gather,
    "GatherElements": gather_elements,
    "GatherND": gather_tuples,
    "NonZero": lambda _: lambda x: torch.nonzero(x).t().contiguous(),
    "ReverseSequence": reverse_sequence,
    "Scatter": scatter_elements,
    "ScatterElements": scatter_elements,
    "ScatterND": scatter_tuples,
    "TensorScatter": tensor_scatter,
    "Unique": unique,
}
