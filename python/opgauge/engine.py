"""The API with which a Python file becomes an engine."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])


class Decline(Exception):
    """Raised by a kernel, or the function that prepares it, for a problem that it does not do."""


@dataclass(frozen=True)
class Descriptor:
    """A tensor as it is known before the call."""

    name: str
    dtype: str  # "float32"
    shape: tuple[int, ...]  # -1 where the data decides
    strides: tuple[int, ...]  # in elements
    data: Any = None  # a NumPy array for a shape-like input, else None


@dataclass(frozen=True)
class Node:
    """Operands are value numbers: the problem's inputs, then its outputs, then intermediates."""

    op: str
    opset: int
    attributes: Mapping[str, Any]
    inputs: tuple[int, ...]  # -1 for an absent operand
    outputs: tuple[int, ...]


@dataclass(frozen=True)
class Problem:
    nodes: tuple[Node, ...]
    inputs: tuple[Descriptor | None, ...]
    outputs: tuple[Descriptor | None, ...]


@dataclass(frozen=True)
class Variant:
    op: str
    function: Callable[..., Any]
    prepares: bool
    name: str
    device: str
    cpu_features: tuple[str, ...]
    tensors: str
    is_reference: bool = False


class Engine:
    """Kernels under one name. A `framework` is a baseline that `skip_native` applies to."""

    def __init__(self, name: str, *, version: str = "", framework: bool = False) -> None:
        if not isinstance(name, str) or not name.strip():
            raise ValueError(f"an engine needs a name, not {name!r}")
        self.name = name
        self.version = str(version)
        self.framework = framework
        self.variants: list[Variant] = []
        self.references: list[Variant] = []

    def kernel(
        self,
        op: str,
        *,
        name: str | None = None,
        device: str = "cpu",
        cpu_features: str | Iterable[str] = (),
        tensors: str = "numpy",
    ) -> Callable[[Function], Function]:
        """Registers a function that takes the op's inputs and attributes, and gives its outputs."""
        return self._register(op, False, name, device, cpu_features, tensors)

    def prepare(
        self,
        op: str,
        *,
        name: str | None = None,
        device: str = "cpu",
        cpu_features: str | Iterable[str] = (),
        tensors: str = "numpy",
    ) -> Callable[[Function], Function]:
        """Registers a function that takes descriptors, untimed, and returns the kernel."""
        return self._register(op, True, name, device, cpu_features, tensors)

    def reference(self, op: str, *, tensors: str = "numpy") -> Callable[[Function], Function]:
        """Registers what an op of your own should give. It is called like a kernel, in a process
        of its own, and a float64 result is rounded to the output's dtype."""
        return self._register(op, False, None, "cpu", (), tensors, is_reference=True)

    def _register(
        self,
        op: str,
        prepares: bool,
        name: str | None,
        device: str,
        cpu_features: str | Iterable[str],
        tensors: str,
        is_reference: bool = False,
    ) -> Callable[[Function], Function]:
        if not isinstance(op, str):
            raise TypeError('name the op, as in @engine.kernel("ai.onnx.Abs")')
        if tensors not in ("numpy", "torch", "dlpack"):
            raise ValueError(f'tensors must be "numpy", "torch" or "dlpack", not {tensors!r}')
        listed = cpu_features.split(",") if isinstance(cpu_features, str) else cpu_features
        features = tuple(feature.strip() for feature in listed if feature.strip())

        def register(function: Function) -> Function:
            label = name or str(getattr(function, "__name__", ""))
            variant = Variant(
                op, function, prepares, label, device, features, tensors, is_reference
            )
            (self.references if is_reference else self.variants).append(variant)
            return function

        return register
