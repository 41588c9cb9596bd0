"""The answer of a PyTorch reference that breaks its ties as a kernel did.

The kernel's order is read from an output: its indices, a mask, or the like. Which way of reading
suits a call of topk or sort is found by trial, on the reference's own answers in known orders. For
a call that no output shows, the elements that vary with its order are left open.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from opgauge._case_data import storable
from opgauge._orders import Array, Order, Selection, call_in_order

Answer = list[Any]  # an array, or None, for each output
# Gives the turns that an output shows, from its lanes.
Reading = Callable[[Selection, Array], Array]

_ROTATIONS = 16
_SHUFFLES = 12
_MOST_READ_CALLS = 4


def _rotated(selection: Selection, steps: int) -> Array:
    """Over as many steps as there are tied candidates, each of them takes each of their places."""
    best = np.argsort(selection.levels, kind="stable")
    levels = np.take_along_axis(selection.levels, best, -1)
    groups = levels + levels.shape[1] * np.arange(len(levels))[:, None]
    first = np.searchsorted(groups.ravel(), groups)
    sizes = np.searchsorted(groups.ravel(), groups, side="right") - first
    members = np.arange(groups.size).reshape(groups.shape) - first
    turns = np.empty_like(best)
    np.put_along_axis(turns, best, (members - steps) % sizes, -1)
    return turns


def _shuffled(selection: Selection, seed: int) -> Array:
    generator = np.random.default_rng([seed, selection.number])
    return np.asarray(generator.random(selection.levels.shape))


def _forwards(selection: Selection) -> Array:
    return np.broadcast_to(np.arange(selection.levels.shape[1]), selection.levels.shape)


def _backwards(selection: Selection) -> Array:
    return -_forwards(selection)


_TRIAL_ORDERS: list[Order] = [
    _forwards,
    _backwards,
    functools.partial(_rotated, steps=1),
    functools.partial(_shuffled, seed=0),
    functools.partial(_shuffled, seed=1),
]


def _as_indices(selection: Selection, lanes: Array, *, direction: int, lead: bool) -> Array:
    """A slice of the indices: their head, which leads the others, or their tail; maybe flipped."""
    length = selection.levels.shape[1]
    turns = np.full((len(lanes), length + 1), length if lead else -length)
    named = np.where((lanes >= 0) & (lanes < length), lanes, length).astype(np.int64)
    np.put_along_axis(turns, named, direction * np.arange(lanes.shape[1]), -1)
    return turns[:, :length]


def _as_unsorted_indices(selection: Selection, lanes: Array) -> Array:
    """A winner that was left out takes the loser's place, so that the others keep theirs."""
    turns = _as_indices(selection, lanes, direction=1, lead=True)
    winners = selection.choose(turns)
    places = np.minimum(np.take_along_axis(turns, winners, -1), selection.count)
    is_taken = np.zeros((len(lanes), selection.count + 1), bool)
    np.put_along_axis(is_taken, places, True, -1)
    # Those left out are the last of the winners.
    vacant = np.argsort(is_taken[:, :-1], kind="stable")[:, ::-1]
    np.put_along_axis(turns, winners, np.where(places < selection.count, places, vacant), -1)
    return turns


def _as_unsorted_values(selection: Selection, lanes: Array) -> Array:
    values = lanes.astype(np.float64)
    places = np.argsort(values, kind="stable")[:, :: -1 if selection.descends else 1]
    turns = np.full(selection.levels.shape, selection.count)
    best = np.argsort(selection.levels, kind="stable")[:, : selection.count]
    np.put_along_axis(turns, best, places, -1)
    return turns


def _readings_for(selection: Selection, lanes: Array) -> Iterator[Reading]:
    width, length = lanes.shape[1], selection.levels.shape[1]
    is_whole_unsorted = width == selection.count and not selection.is_sorted
    if lanes.dtype.kind in "iu" and is_whole_unsorted:
        yield _as_unsorted_indices
    if lanes.dtype.kind in "iu" and width <= selection.count:
        for lead, direction in itertools.product((True, False), (1, -1)):
            yield functools.partial(_as_indices, direction=direction, lead=lead)
    if width == length:
        # One element a candidate: a mask, scattered weights, or ranks.
        yield lambda _, lanes: -np.abs(lanes.astype(np.float64))
        yield lambda _, lanes: -lanes.astype(np.float64)
        yield lambda _, lanes: lanes.astype(np.float64)
    if is_whole_unsorted:
        yield _as_unsorted_values


def _lanes_of(output: Array | None, selection: Selection) -> Array | None:
    rows = len(selection.levels)
    if output is None or output.size == 0 or output.size % rows or output.dtype.kind == "c":
        return None
    if selection.dim < len(selection.shape) - 1 and output.ndim == len(selection.shape):
        output = np.moveaxis(output, selection.dim, -1)
    return output.reshape(rows, -1)


def _differs(a: Array, b: Array) -> Array:
    different: Array = (a != b) & ~(np.isnan(a) & np.isnan(b))
    return different


def _are_equal(first: Answer, second: Answer) -> bool:
    pairs = [(a, b) for a, b in zip(first, second) if a is not None]
    return all(a.shape == b.shape and not _differs(a, b).any() for a, b in pairs)


def _with_crowded_rows(is_open: Array, selection: Selection) -> Array:
    """A few orders may miss a rare set of winners, so all that such a lane feeds is open."""
    own_rows = set(np.cumprod(selection.shape[: selection.dim]).tolist())
    rows = max(own_rows & set(np.cumprod(is_open.shape).tolist()), default=1)
    if is_open.size == 0 or (rows == 1 and len(selection.levels) > 1):
        return is_open
    crowded = selection.crowded_lanes().reshape(rows, -1).any(-1, keepdims=True)
    by_row = is_open.reshape(rows, -1)
    return (by_row | crowded).reshape(is_open.shape) if (by_row & crowded).any() else is_open


class _Spread:
    """How one output varies over the orders that cannot be read."""

    def __init__(self, first: Array) -> None:
        self._first = first
        self._varies = np.zeros(first.shape, bool)
        # For each axis, the lanes that have always held the same values in some order.
        self._sorted = [np.sort(first, axis) for axis in range(first.ndim)]
        self._permutes = [np.ones(first.shape, bool) for _ in range(first.ndim)]

    def add(self, other: Array) -> None:
        if other.shape != self._first.shape or not (varies := _differs(self._first, other)).any():
            return
        self._varies |= varies
        for axis, usual in enumerate(self._sorted):
            self._permutes[axis] &= ~_differs(usual, np.sort(other, axis)).any(axis, keepdims=True)

    def widen(self, extents: set[int]) -> None:
        """The orders that were tried have not reached every place of an axis of such an extent."""
        for axis, extent in enumerate(self._first.shape):
            if extent in extents:
                self._varies |= self._varies.any(axis, keepdims=True)

    def follow(self, got: Array, hidden: list[Selection]) -> tuple[Array, Array]:
        answer, is_open = self._first, self._varies
        for axis in reversed(range(answer.ndim)):
            moves = is_open & self._permutes[axis]
            moved = np.empty_like(answer)
            values = np.take_along_axis(answer, np.lexsort((answer, ~moves), axis), axis)
            np.put_along_axis(moved, np.lexsort((got, ~moves), axis), values, axis)
            answer, is_open = np.where(moves, moved, answer), is_open & ~moves
        is_open = functools.reduce(_with_crowded_rows, hidden, is_open)
        # No order makes a NaN, which is also what an unwritten element holds.
        return answer, np.asarray(is_open & (np.isfinite(got) | ~np.isfinite(answer)))


class _Follower:
    def __init__(self, call: Callable[[], Sequence[Any]]) -> None:
        self._call = call
        self._trials: dict[Order, Answer] = {}

    def _run(self, order: Order, shown: dict[int, Order]) -> tuple[Answer, list[Selection]]:
        outputs, selections = call_in_order(self._call, lambda s: shown.get(s.number, order)(s))
        return [None if output is None else storable(output) for output in outputs], selections

    def _answer_in(self, order: Order) -> Answer:
        if order not in self._trials:
            self._trials[order] = self._run(order, {})[0]
        return self._trials[order]

    @staticmethod
    def _order_shown(model: Selection, reading: Reading, output: Array) -> Order:
        def order(selection: Selection) -> Array:
            # An earlier call's order may decide this one's shape.
            lanes = _lanes_of(output, selection) if selection.shape == model.shape else None
            return _forwards(selection) if lanes is None else reading(selection, lanes)

        return order

    def _gives_back(self, selection: Selection, reading: Reading, slot: int, order: Order) -> bool:
        answer = self._answer_in(order)
        if answer[slot].shape != self._answer_in(_forwards)[slot].shape:
            return False
        shown = {selection.number: self._order_shown(selection, reading, answer[slot])}
        return _are_equal(answer, self._run(order, shown)[0])

    def _read(self, selection: Selection, got: Answer) -> Order | None:
        outputs = self._answer_in(_forwards)
        # Indices first: they show all of the order, and are free of rounding errors.
        for slot in sorted(
            (slot for slot, output in enumerate(got) if output is not None),
            key=lambda slot: outputs[slot].dtype.kind not in "iu",
        ):
            lanes = _lanes_of(outputs[slot], selection)
            for reading in () if lanes is None else _readings_for(selection, lanes):
                if all(self._gives_back(selection, reading, slot, o) for o in _TRIAL_ORDERS):
                    return self._order_shown(selection, reading, got[slot])
        return None

    def follow(self, got: Answer) -> list[Any]:
        first, selections = self._run(_forwards, {})
        self._trials[_forwards] = first
        fits = all(g is None or (f is not None and f.shape == g.shape) for f, g in zip(first, got))
        open_calls = [selection for selection in selections if selection.is_open()]
        if not open_calls or not fits:
            return []
        read = {s.number: self._read(s, got) for s in open_calls[-_MOST_READ_CALLS:]}
        shown = {number: order for number, order in read.items() if order is not None}
        answer, selections = self._run(_forwards, shown)
        hidden = [s for s in selections if s.number not in shown and s.is_open()]
        if not hidden:
            return answer + [None] * len(answer)

        spreads = {slot: _Spread(answer[slot]) for slot, one in enumerate(got) if one is not None}
        rotations = min(max(selection.largest_tie() for selection in hidden), _ROTATIONS)
        orders: list[Order] = [_backwards]
        orders += [functools.partial(_rotated, steps=steps) for steps in range(1, rotations)]
        orders += [functools.partial(_shuffled, seed=seed) for seed in range(_SHUFFLES)]
        for order in orders:
            other = self._run(order, shown)[0]
            for slot, spread in spreads.items():
                spread.add(other[slot])
        undersampled = [s for s in hidden if s.largest_tie() > _ROTATIONS or not s.is_sorted]
        masks: list[Any] = [None] * len(answer)
        for slot, spread in spreads.items():
            spread.widen({extent for s in undersampled for extent in (s.count, s.shape[s.dim])})
            answer[slot], masks[slot] = spread.follow(got[slot], hidden)
        return answer + masks


def follow_ties(call: Callable[[], Sequence[Any]], got: Answer) -> list[Any]:
    """The outputs, and then for each a mask of its open elements or None. Empty with no ties."""
    return _Follower(call).follow(got)
