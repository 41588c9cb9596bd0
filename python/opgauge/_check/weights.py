"""Which of a kernel's tensors stands for each parameter and buffer of a reference module."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from opgauge._check.plan import is_module, is_real
from opgauge._memory import is_torch_tensor
from opgauge._trees import leaves_of

Named = dict[str, Any]


@dataclass
class Weights:
    """The lists that hold the kernel's tensors have None where it has none."""

    drawn: Named = field(default_factory=dict)  # the reference's, which become inputs
    in_kernel: list[Any] = field(default_factory=list)
    copied: list[tuple[Any, Any]] = field(default_factory=list)  # the kernel's, and their values
    unmatched: list[str] = field(default_factory=list)


def _state_of(module: Any) -> Named:
    # torch.compile keeps the module that it wraps under this name.
    module = getattr(module, "_orig_mod", module)
    return dict(module.named_parameters()) | dict(module.named_buffers())


def _is_structure(tensor: Any) -> bool:
    """Positions, counts and masks, which a kernel may know without reading them."""
    if not is_real(tensor):
        return True
    if tensor.requires_grad or tensor.is_complex():
        return False
    values = tensor.unique()
    return len(values) == 2 and bool((values == 0).any())


def _are_equal(a: Any, b: Any) -> bool:
    return (a.dtype, a.device) == (b.dtype, b.device) and bool(a.equal(b))


def _pair_up(reference: Named, kernel: Named) -> tuple[Named, bool]:
    """By name, then by value, and then by shape in order. Also whether the kernel has others."""
    spare = dict(kernel)
    pairs = {
        name: spare.pop(name)
        for name, tensor in reference.items()
        if name in spare and spare[name].shape == tensor.shape
    }
    for fits in (_are_equal, lambda own, tensor: own.shape == tensor.shape):
        for name, tensor in reference.items():
            fitting = (key for key, own in spare.items() if fits(own, tensor))
            if name not in pairs and (key := next(fitting, None)):
                pairs[name] = spare.pop(key)
    return pairs, any(map(is_real, spare.values()))


def _loose_tensors(module: Any) -> list[Any]:
    """The attributes that are neither parameters nor buffers."""
    registered = ("_parameters", "_buffers")
    attributes = [
        value
        for part in module.modules()
        for key, value in vars(part).items()
        if key not in registered
    ]
    state = set(map(id, _state_of(module).values()))
    return [
        one for _, one in leaves_of(attributes) if is_torch_tensor(one) and id(one) not in state
    ]


def are_built_alike(kernel: Any, reference: Any) -> bool:
    """Whether each of a module's tensors is one of the reference's, and none is derived."""
    state, loose = _state_of(reference), _loose_tensors(reference)
    pairs, has_others = _pair_up(state, _state_of(kernel))
    return (
        not has_others
        and all(_are_equal(own, state[name]) for name, own in pairs.items())
        and all(any(_are_equal(own, one) for one in loose) for own in _loose_tensors(kernel))
    )


def match_weights(kernel: Any, reference: Any, held: Sequence[Any]) -> Weights:
    """`held` are all tensors that the kernel holds, as a function may hold the reference's own."""
    weights = Weights()
    if not is_module(reference):
        return weights
    state = _state_of(reference)
    if is_module(kernel):
        pairs, has_others = _pair_up(state, _state_of(kernel))
    else:
        pairs = {name: one for name, one in state.items() if any(one is own for own in held)}
        # Pickling a parameter also meets its plain data, so each counts twice.
        has_others = len(held) > 2 * len(pairs)
    stored = getattr(reference, "_orig_mod", reference).state_dict().keys()
    for name, tensor in state.items():
        if name in stored and not _is_structure(tensor) and (name in pairs or not has_others):
            weights.drawn[name] = tensor
            weights.in_kernel.append(pairs.get(name))
        elif name in pairs:
            weights.copied.append((pairs[name], tensor.detach()))
        elif name in stored and not _is_structure(tensor):
            weights.unmatched.append(name)
    return weights
