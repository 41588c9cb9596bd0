"""Tensors inside nested tuples, lists and dictionaries."""

from __future__ import annotations

import numbers
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from opgauge._memory import is_torch_tensor

Path = tuple[Any, ...]


def is_tensor(value: Any) -> bool:
    return isinstance(value, np.ndarray) or is_torch_tensor(value)


def leaves_of(tree: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    if isinstance(tree, (tuple, list, Mapping)):
        for key, branch in tree.items() if isinstance(tree, Mapping) else enumerate(tree):
            yield from leaves_of(branch, (*path, key))
    else:
        yield path, tree


def mapped(tree: Any, change: Callable[[Path, Any], Any], path: Path = ()) -> Any:
    """The same containers, with change(path, leaf) for each leaf."""
    if isinstance(tree, Mapping):
        return {key: mapped(branch, change, (*path, key)) for key, branch in tree.items()}
    if not isinstance(tree, (tuple, list)):
        return change(path, tree)
    branches = [mapped(branch, change, (*path, key)) for key, branch in enumerate(tree)]
    kind: Any = type(tree)
    return kind(*branches) if hasattr(tree, "_fields") else kind(branches)


def results_of(tree: Any) -> dict[Path, Any]:
    """Each tensor and number that a function returned. None counts as nothing."""
    return {
        path: np.asarray(leaf) if isinstance(leaf, (numbers.Number, np.generic)) else leaf
        for path, leaf in leaves_of(tree)
        if leaf is not None and not isinstance(leaf, str)
    }


def name_of(root: str, path: Path) -> str:
    return ".".join([root, *map(str, path)])
