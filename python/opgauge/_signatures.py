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
