"""Finds smaller sizes for a problem, on tensors that have shapes and no memory."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode

from opgauge._trees import leaves_of

Key = TypeVar("Key")
_SMALLEST = 2  # an extent of 1 would hide most mistakes of indexing
_FEWEST_NORMALISED = 4  # fewer values to a mean leave little but rounding errors
_NORMALISATIONS = [
    getattr(torch.ops.aten, f"native_{one}_norm") for one in ("batch", "group", "layer")
]


class _Counter(TorchDispatchMode):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.counts: list[int] = []

    def __torch_dispatch__(self, op: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        if op is torch.ops.aten._local_scalar_dense.default and args[0].is_meta:
            return 0  # what item() gives seldom sets a shape
        if kwargs and "device" in kwargs:
            kwargs = kwargs | {"device": torch.device("meta")}
        result = op(*args, **(kwargs or {}))
        if not op.is_view:
            self.counts += [one.numel() for _, one in leaves_of(result) if torch.is_tensor(one)]
        if op.overloadpacket in _NORMALISATIONS:
            normal, means, *_ = result
            if normal.numel() < _FEWEST_NORMALISED * means.numel():
                self.counts.append(0)
        return result


class _OneStep(TorchFunctionMode):  # type: ignore[misc]
    """On the meta device, a recurrent layer runs each of its steps in Python, for minutes."""

    def __torch_function__(self, op: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        is_recurrent = op in (torch.lstm, torch.gru, torch.rnn_tanh, torch.rnn_relu)
        # Its form for packed sequences has a list where this has `has_biases`.
        if not is_recurrent or kwargs or not isinstance(args[3], bool):
            return op(*args, **(kwargs or {}))
        steps, *others, batch_first = args
        axis = int(batch_first)
        output, *state = op(steps.narrow(axis, 0, 1), *others, batch_first)
        repeats = [steps.shape[axis] if place == axis else 1 for place in range(output.ndim)]
        return output.repeat(repeats), *state


@contextlib.contextmanager
def counting_elements() -> Iterator[list[int]]:
    """Tensors made inside are on the meta device. The list gets the size of each, and a 0
    for each normalisation of too few values."""
    with torch.no_grad(), torch.device("meta"), _OneStep(), _Counter() as counter:
        yield counter.counts


def shrunk(
    sizes: dict[Key, int],
    groups: Sequence[Sequence[Key]],
    measure: Callable[[dict[Key, int]], list[int]],
    limit: int,
) -> tuple[dict[Key, int], int]:
    """Halves a group at a time, the largest first, while that brings tensors nearer to `limit`.

    `measure` gives the tensors' sizes, and raises if the problem does not run. The largest tensor's
    size comes back too.
    """

    def excess(counts: list[int]) -> int:
        return sum(count - limit for count in counts if count > limit)

    counts = measure(sizes)
    fruitless: list[Sequence[Key]] = []
    while excess(counts):
        free = [group for group in groups if sizes[group[0]] >= 2 * _SMALLEST]
        free.sort(key=lambda group: (group in fruitless, -sizes[group[0]]))
        # Sizes that must agree, such as channels and their groups, may only move together.
        pairs = [[*one, *other] for place, one in enumerate(free[:5]) for other in free[:place]]
        for group in (*free, *pairs):
            halved = sizes | {key: sizes[key] // 2 for key in group}
            try:
                smaller = measure(halved)
            except Exception:  # whatever the problem's code raises
                smaller = counts
            # Sizes that add a 0 give another problem, not a smaller one.
            if excess(smaller) < excess(counts) and smaller.count(0) <= counts.count(0):
                sizes, counts = halved, smaller
                break
            fruitless.append(group)
        else:
            break
    return sizes, max(counts, default=0)


def shortfall(largest: int, limit: int) -> list[str]:
    message = f"no sizes were found for --max-elements {limit}: a tensor still has {largest}"
    return [message] if largest > limit else []
