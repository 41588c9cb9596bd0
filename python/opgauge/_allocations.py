"""Guarded, poisoned memory for the tensors that a kernel allocates itself."""

from __future__ import annotations

import contextlib
import functools
import sys
from collections.abc import Callable, Iterator
from typing import Any

_MARGIN = 16 << 10  # bytes; more than a block of a typical kernel overruns
_MOST_BYTES = 1 << 30  # all stay alive until the call ends
_POISON = 0xFF  # NaN in most floating-point types
_GUARD = 0xFE
_FUNCTIONS = ("empty", "empty_like", "empty_strided", "zeros", "zeros_like")


class Overrun(Exception):
    """A kernel wrote beside a tensor of its own."""


class _Guards:
    def __init__(self, torch: Any) -> None:
        self._torch = torch
        self._empty = torch.empty
        self._blocks: list[tuple[Any, str]] = []
        self._bytes = 0

    def replacing(self, name: str, allocate: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(allocate)
        def guarded(*arguments: Any, **keywords: Any) -> Any:
            plain = allocate(*arguments, **keywords)
            if "out" in keywords or not self._suits(plain):
                return plain
            return self._moved(plain, name)

        return guarded

    def _suits(self, plain: Any) -> bool:
        return (
            type(plain) is self._torch.Tensor
            and plain.layout == self._torch.strided
            and plain.device.type in ("cpu", "cuda")
            and plain.numel() > 0
            and not (plain.requires_grad or plain.is_quantized)
            and self._bytes < _MOST_BYTES
        )

    def _moved(self, plain: Any, name: str) -> Any:
        size = plain.untyped_storage().nbytes()
        block = self._empty(size + 2 * _MARGIN, dtype=self._torch.uint8, device=plain.device)
        block.fill_(_GUARD)[_MARGIN:-_MARGIN] = 0 if "zeros" in name else _POISON
        self._bytes += block.numel()
        self._blocks.append((block, f"{name} of shape {list(plain.shape)}"))
        # Not a view of the block, which autograd and as_strided would notice.
        return plain.set_(block.untyped_storage()[_MARGIN:-_MARGIN], 0, plain.shape, plain.stride())

    def check(self) -> None:
        for block, origin in self._blocks:
            for side, margin in (("before", block[:_MARGIN]), ("past", block[-_MARGIN:])):
                if count := int((margin != _GUARD).sum()):
                    raise Overrun(f"wrote {count} bytes {side} the tensor from its own {origin}")


def _has_compiled() -> bool:
    """torch.compile would notice the replaced functions, and compile again."""
    utilities = sys.modules.get("torch._dynamo.utils")
    return bool(utilities and utilities.counters.get("frames"))


@contextlib.contextmanager
def guarded_allocations(kept: list[Any]) -> Iterator[None]:
    """Raises Overrun at the end. `kept` gets what the new tensors' memory lives in."""
    torch = sys.modules.get("torch")
    if torch is None or _has_compiled():
        yield
        return
    guards = _Guards(torch)
    kept.append(guards)
    places = [(torch, name) for name in _FUNCTIONS] + [(torch.Tensor, "new_empty")]
    with contextlib.ExitStack() as restoring:
        for owner, name in places:
            original = getattr(owner, name)
            restoring.callback(setattr, owner, name, original)
            setattr(owner, name, guards.replacing(name, original))
        yield
    guards.check()
