"""Runs PyTorch code with given orders where topk and an unstable sort leave the order open."""

from __future__ import annotations

import contextlib
import dataclasses
import sys
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch

Array = np.ndarray[Any, Any]


@dataclasses.dataclass(frozen=True)
class Selection:
    """One call of topk or sort. Its arrays have a row for each lane along `dim`."""

    number: int
    shape: tuple[int, ...]
    dim: int
    count: int
    is_sorted: bool
    descends: bool
    levels: Array  # 0 for the best candidates of a lane, 1 for the next best, and so on

    def largest_tie(self) -> int:
        """The most candidates that tie for a place."""
        rows, length = self.levels.shape
        groups = self.levels + length * np.arange(rows)[:, None]
        sizes = np.bincount(groups.ravel(), minlength=rows * length)
        return int(sizes[np.sort(groups)[:, : self.count]].max())

    def crowded_lanes(self) -> Array:
        """Those in which a tie has several winners and several losers, and so many outcomes."""
        last_level = np.sort(self.levels)[:, self.count - 1, None]
        winners = self.count - (self.levels < last_level).sum(-1)
        losers = (self.levels <= last_level).sum(-1) - self.count
        return np.asarray((winners > 1) & (losers > 1))

    def is_open(self) -> bool:
        return self.largest_tie() > 1 or (not self.is_sorted and self.count > 1)

    def choose(self, turns: Array) -> Array:
        """A valid answer, whatever `turns` holds: where there is a choice, the lower turn leads."""
        best = np.lexsort((turns, self.levels))[:, : self.count]
        if self.is_sorted:
            return best
        order = np.argsort(np.take_along_axis(turns, best, -1), kind="stable")
        return np.take_along_axis(best, order, -1)


# Gives each candidate its turn.
Order = Callable[[Selection], Array]


def _topk_arguments(
    input: Any,
    k: int,
    dim: int = -1,
    largest: bool = True,
    sorted: bool = True,
) -> tuple[Any, int | None, int, bool, bool]:
    return input, int(k), dim, largest, sorted


def _sort_arguments(
    input: Any,
    dim: int = -1,
    descending: bool = False,
) -> tuple[Any, int | None, int, bool, bool]:
    return input, None, dim, descending, True


def _levels_of(lanes: Any, descends: bool) -> Array:
    values, places = torch.sort(lanes, dim=-1, descending=descends, stable=True)
    before = torch.cat([values[:, :1], values[:, :-1]], dim=-1)
    steps = (values != before) & ~(values.isnan() & before.isnan())
    levels: Array = torch.empty_like(places).scatter_(-1, places, steps.cumsum(-1)).cpu().numpy()
    return levels


class _Ordering(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
    def __init__(self, order: Order) -> None:
        super().__init__()
        self._order = order
        self.selections: list[Selection] = []

    def __torch_function__(
        self, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        result = function(*args, **(kwargs or {}))
        name = getattr(function, "__name__", "").partition(".")[0]
        named = {{"axis": "dim", "self": "input"}.get(k, k): v for k, v in (kwargs or {}).items()}
        if name not in ("topk", "sort", "argsort") or named.pop("stable", False):
            return result
        writes_out = named.pop("out", None) is not None
        parse = _topk_arguments if name == "topk" else _sort_arguments
        x, count, dim, descends, is_sorted = parse(*args, **named)
        if x.ndim == 0 or x.numel() == 0 or count == 0:
            return result

        lanes = x.detach().movedim(dim, -1)
        selection = Selection(
            len(self.selections),
            tuple(x.shape),
            dim % x.ndim,
            count or x.shape[dim],
            is_sorted,
            descends,
            _levels_of(lanes.reshape(-1, x.shape[dim]), descends),
        )
        self.selections.append(selection)
        chosen = torch.as_tensor(selection.choose(self._order(selection)), device=x.device)
        indices = chosen.reshape(*lanes.shape[:-1], -1).movedim(-1, dim).contiguous()
        if name == "argsort":
            return result.copy_(indices)
        pair = (x.gather(dim, indices), indices)
        return type(result)(
            [old.copy_(new) for old, new in zip(result, pair)] if writes_out else pair
        )


@contextlib.contextmanager
def _uncompiled() -> Iterator[None]:
    """The compiler would trace the mode, and take its choices for constants."""
    if "torch._dynamo" not in sys.modules:
        yield
    elif hasattr(torch.compiler, "set_stance"):
        with torch.compiler.set_stance("force_eager"):
            yield
    else:
        with sys.modules["torch._dynamo"].config.patch(disable=True):
            yield


def call_in_order(call: Callable[[], Any], order: Order) -> tuple[Any, list[Selection]]:
    # Each call draws the same random numbers, so that only the order makes two of them differ.
    with torch.random.fork_rng(devices=[]), _uncompiled(), _Ordering(order) as mode:
        return call(), mode.selections
