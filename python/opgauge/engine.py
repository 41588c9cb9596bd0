"""The API with which a Python file becomes an engine."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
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
    # A NumPy array for a shape-like input or a stored setting; for a constant one, the tensor that
    # the kernel will get.
    data: Any = None
    constant: bool = False  # the case marks it so
    alias: int | None = None  # of an output: the slot of the input that it updates in place

    @classmethod
    def dense(cls, name: str, dtype: str, shape: Sequence[int]) -> Descriptor:
        extents = [max(extent, 1) for extent in shape]
        strides = (math.prod(extents[axis + 1 :]) for axis in range(len(extents)))
        return cls(name, dtype, tuple(shape), tuple(strides))


@dataclass(frozen=True)
class Within:
    """An output of a reference, with the absolute error that each element may have."""

    values: Any
    error: Any  # broadcasts to the values' shape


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
    precision: str | None = None  # the narrower arithmetic that the case allows
    parameters: Mapping[str, Any] = field(default_factory=dict, hash=False)  # the variant's values


@dataclass(frozen=True)
class Variant:
    op: str
    function: Callable[..., Any]
    prepares: bool = False
    name: str = ""
    device: str = "cpu"
    cpu_features: tuple[str, ...] = ()
    tensors: str = "numpy"
    is_reference: bool = False
    alignment: int = 0
    precision: str | None = None
    packed: bool = False
    is_direct: bool = False  # a reference that gives a tuple of finished outputs, as a kernel does
    compiles: bool = False  # runs under torch.compile
    parameters: tuple[tuple[str, tuple[Any, ...]], ...] = ()  # the values to tune, default first


def parameter_text(value: Any) -> str:
    """As it is typed after NAME=."""
    return str(value).lower() if isinstance(value, bool) else str(value)


class Engine:
    """Kernels under one name. A `framework` is a baseline that `skip_native` applies to."""

    def __init__(self, name: str, *, version: str = "", framework: bool = False) -> None:
        if not isinstance(name, str) or not name.strip():
            raise ValueError(f"an engine needs a name, not {name!r}")
        self.name = name
        self.version = str(version)
        self.framework = framework
        self.reference_name = f"{name}.reference"
        self.reference_digest = ""  # of all that its references depend on, if that is known
        self.variants: list[Variant] = []
        self.references: list[Variant] = []
        self.checks: list[Variant] = []
        self.draws: list[Variant] = []

    def kernel(
        self,
        op: str,
        *,
        name: str | None = None,
        device: str = "cpu",
        cpu_features: str | Iterable[str] = (),
        tensors: str = "numpy",
        alignment: int = 0,
        precision: str | None = None,
        packed: bool = False,
        parameters: Mapping[str, Iterable[Any]] | None = None,
    ) -> Callable[[Function], Function]:
        """Registers a function that takes the op's inputs and attributes, and gives its outputs."""
        needs = _needs(device, cpu_features, alignment, precision, packed)
        return _registrar(self.variants, op, tensors, name, parameters=_space(parameters), **needs)

    def prepare(
        self,
        op: str,
        *,
        name: str | None = None,
        device: str = "cpu",
        cpu_features: str | Iterable[str] = (),
        tensors: str = "numpy",
        alignment: int = 0,
        precision: str | None = None,
        packed: bool = False,
        parameters: Mapping[str, Iterable[Any]] | None = None,
    ) -> Callable[[Function], Function]:
        """Registers a function that takes descriptors, untimed, and returns the kernel."""
        needs = _needs(device, cpu_features, alignment, precision, packed)
        return _registrar(
            self.variants, op, tensors, name, prepares=True, parameters=_space(parameters), **needs
        )

    def reference(
        self, op: str, *, tensors: str = "numpy", packed: bool = False
    ) -> Callable[[Function], Function]:
        """Registers what an op of your own should give. It is called like a kernel, in a process
        of its own, and a float64 result is rounded to the output's dtype."""
        return _registrar(self.references, op, tensors, is_reference=True, packed=packed)

    def check(self, op: str, *, tensors: str = "numpy") -> Callable[[Function], Function]:
        """Registers `valid(inputs, got, want)`, which judges in place of the comparison. It takes
        three tuples in the op's order, and an AssertionError means that `got` is wrong."""
        return _registrar(self.checks, op, tensors)

    def inputs(self, op: str) -> Callable[[Function], Function]:
        """Registers `draw(rng, **dims)`, which gives inputs that agree with each other: a tuple in
        the op's order, or a dictionary by name. Those that it leaves out are the case's."""
        return _registrar(self.draws, op, "numpy")


def _needs(
    device: str,
    cpu_features: str | Iterable[str],
    alignment: int,
    precision: str | None,
    packed: bool,
) -> dict[str, Any]:
    if not isinstance(alignment, int) or alignment < 0:
        raise ValueError(f"alignment must be a number of bytes, not {alignment!r}")
    listed = cpu_features.split(",") if isinstance(cpu_features, str) else cpu_features
    return {
        "device": device,
        "cpu_features": tuple(feature.strip() for feature in listed if feature.strip()),
        "alignment": alignment,
        "precision": precision,
        "packed": packed,
    }


def _space(parameters: Mapping[str, Iterable[Any]] | None) -> tuple[Any, ...]:
    space = []
    for name, given in (parameters or {}).items():
        is_list = isinstance(given, Iterable) and not isinstance(given, str)
        values = tuple(given) if is_list else (given,)
        if not (isinstance(name, str) and name.isidentifier() and name.isascii() and values):
            raise ValueError(f'parameters are like {{"BLOCK": [64, 128]}}, not {name!r}: {given!r}')
        space.append((name, values))
    return tuple(space)


def _registrar(
    registered: list[Variant], op: str, tensors: str, name: str | None = None, **settings: Any
) -> Callable[[Function], Function]:
    if not isinstance(op, str):
        raise TypeError('name the op, as in @engine.kernel("ai.onnx.Abs")')
    if tensors not in ("numpy", "torch", "dlpack"):
        raise ValueError(f'tensors must be "numpy", "torch" or "dlpack", not {tensors!r}')

    def register(function: Function) -> Function:
        label = name or str(getattr(function, "__name__", ""))
        registered.append(Variant(op, function, name=label, tensors=tensors, **settings))
        return function

    return register
