"""What a user's function asks for by the names of its parameters."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any


def parameters_of(function: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    try:
        return dict(inspect.signature(function).parameters)
    except (TypeError, ValueError):  # a built-in function may have no signature
        return {}


def keywords_taken_by(function: Callable[..., Any], values: Mapping[str, Any]) -> dict[str, Any]:
    parameters = parameters_of(function)
    takes_any = any(p.kind is p.VAR_KEYWORD for p in parameters.values())
    return {name: value for name, value in values.items() if takes_any or name in parameters}


def settings_taken_by_name(function: Callable[..., Any], inputs: Sequence[Any]) -> dict[int, str]:
    """The slots of the last inputs, if they are stored settings that it names at another place."""
    parameters = parameters_of(function)
    positional = [n for n, p in parameters.items() if p.kind is not p.KEYWORD_ONLY]
    taken: dict[int, str] = {}
    for slot, descriptor in reversed(list(enumerate(inputs))):
        if descriptor is None:
            continue
        is_setting = descriptor.data is not None and not descriptor.constant
        name = descriptor.name
        if not is_setting or name not in parameters or positional[slot : slot + 1] == [name]:
            break
        # With a parameter for each slot, the function only names its inputs otherwise.
        if name in positional and all(inputs[: slot + 1]) and slot < len(positional):
            break
        taken[slot] = name
    return taken


def without_trailing_absent(
    values: Sequence[Any], function: Callable[..., Any], keywords: Iterable[str], *, pads: bool
) -> list[Any]:
    """Leaves the function's own defaults to absent inputs, and gives None where it has none.

    With `pads`, also for optional inputs that have no slot.
    """
    required = sum(
        p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)
        and p.default is p.empty
        and name not in ("out", *keywords)
        for name, p in parameters_of(function).items()
    )
    kept = list(values)
    while len(kept) > required and kept[-1] is None:
        kept.pop()
    return kept + [None] * (required - len(kept)) if pads else kept
