"""A call of one of PyTorch's kernels, taken apart into a case's terms and put together again."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch

from opgauge._aten import Inexpressible, Tensor
from opgauge.engine import Decline

# Their schemas do not say that they update the running statistics.
_UNDECLARED_WRITERS = ("native_batch_norm", "cudnn_batch_norm", "miopen_batch_norm")
# They say where and from which stream, and not what is computed.
_LEFT_TO_THE_ENGINE = ("device", "pin_memory", "non_blocking", "generator")


def base_name(kernel: Any) -> str:
    """Without the overload, and the underscore that marks an in-place form."""
    name: str = kernel.overloadpacket.__name__
    return name if name.endswith("__") else name.removesuffix("_")


def find_kernel(op: str) -> Any:
    name, _, overload = op.removeprefix("aten.").partition(".")
    packet: Any = getattr(torch.ops.aten, name, None)
    overloads = packet.overloads() if hasattr(packet, "overloads") else []
    if overload not in overloads:
        known = f"; its overloads are {', '.join(overloads)}" if overloads else ""
        raise Decline(f"PyTorch has no {op}{known}")
    return getattr(packet, overload)


def _takes_tensors(formal: Any) -> bool:
    return "Tensor" in str(formal.type)


def _takes_list(formal: Any) -> bool:
    return "List" in str(formal.type)


def _as_attribute(name: str, value: Any) -> Any:
    if isinstance(value, (torch.dtype, torch.layout, torch.memory_format)):
        return str(value).removeprefix("torch.")
    items = list(value) if isinstance(value, (list, tuple)) else [value]
    if not isinstance(value, str) and not all(isinstance(one, (int, float)) for one in items):
        raise Inexpressible(f"'{name}' is no real number, string or list of numbers")
    return items if isinstance(value, (list, tuple)) else value


def split_call(
    kernel: Any, positional: Sequence[Any], keywords: Mapping[str, Any]
) -> tuple[dict[str, Tensor], dict[str, Any]]:
    """The tensors in the schema's order, with None for absent ones, and the other arguments that
    are not at their defaults."""
    formals = kernel._schema.arguments
    given = {formal.name: value for formal, value in zip(formals, positional)} | dict(keywords)
    tensors: dict[str, Tensor] = {}
    attributes: dict[str, Any] = {}
    for formal in formals:
        name, value = formal.name, given.get(formal.name)
        if _takes_tensors(formal) and _takes_list(formal):
            tensors |= {f"{name}_{place}": one for place, one in enumerate(value or ())}
        elif _takes_tensors(formal) and (value is None or isinstance(value, torch.Tensor)):
            tensors[name] = value
        elif value is not None and name not in _LEFT_TO_THE_ENGINE:
            attribute = _as_attribute(name, value)
            if attribute != formal.default_value and attribute != "strided":
                attributes[name] = attribute
    return tensors, attributes


def _place_in_list(name: str, formal_name: str) -> int | None:
    stem, _, place = name.rpartition("_")
    return int(place) if stem == formal_name and place.isdecimal() else None


def written_names(kernel: Any, names: Sequence[str], attributes: Mapping[str, Any]) -> list[str]:
    """Those of the tensors that the call updates in place."""
    written = [f.name for f in kernel._schema.arguments if f.alias_info and f.alias_info.is_write]
    if base_name(kernel) in _UNDECLARED_WRITERS and attributes.get("training"):
        written += ["running_mean", "running_var"]
    return [
        name
        for name in names
        if any(name == formal or _place_in_list(name, formal) is not None for formal in written)
    ]


def flat_results(result: Any, written: Sequence[Tensor]) -> list[Tensor]:
    """What a kernel returned, and then what it updated and did not return."""
    flat: list[Any] = []
    for one in () if result is None else result if isinstance(result, tuple) else (result,):
        flat += one if isinstance(one, list) else [one]
    flat += [tensor for tensor in written if not any(tensor is one for one in flat)]
    return [torch.tensor(one) if isinstance(one, (int, float)) else one for one in flat]


def _schema_names(op: str, formals: list[Any], names: Sequence[str | None]) -> list[str | None]:
    """Tensors that are not all named as in the schema count by their order."""

    def is_known(name: str) -> bool:
        return any(
            _place_in_list(name, f.name) is not None if _takes_list(f) else name == f.name
            for f in formals
        )

    if all(is_known(name) for name in names if name is not None):
        return list(names)
    if len(formals) == 1 and _takes_list(formals[0]):
        order = [f"{formals[0].name}_{place}" for place in range(len(names))]
    elif len(names) > len(formals) or any(map(_takes_list, formals)):
        known = (f"{f.name}_0, {f.name}_1..." if _takes_list(f) else f.name for f in formals)
        raise Decline(f"the tensors of {op} are named: {', '.join(known) or 'it has none'}")
    else:
        order = [formal.name for formal in formals]
    return [name and formal for name, formal in zip(names, order)]


def _from_attribute(op: str, formal: Any, value: Any, widens: bool) -> Any:
    if not isinstance(value, str) or "str" in str(formal.type):
        return value
    named = getattr(torch, value, None)
    if not isinstance(named, (torch.dtype, torch.layout, torch.memory_format)):
        raise Decline(f"'{formal.name}' of {op} cannot be '{value}'")
    return widened_dtype(named) if widens and isinstance(named, torch.dtype) else named


def widened_dtype(dtype: Any) -> Any:
    if dtype.is_complex:
        return torch.complex128
    return torch.float64 if dtype.is_floating_point and dtype.itemsize > 1 else dtype


def _with_dense_rows(tensor: Tensor) -> Tensor:
    return tensor if tensor.stride(-1) == 1 else tensor.contiguous()


def _without_gaps(tensor: Tensor) -> Tensor:
    is_kept = tensor.is_contiguous() or tensor.movedim(1, -1).is_contiguous()  # or channels last
    return tensor if is_kept else tensor.contiguous()


def _preparation(op: str, name: str) -> Callable[[Tensor], Tensor] | None:
    """Some kernels ignore strides that their callers in PyTorch never give them."""
    if "norm_backward" in op and name in ("mean", "rstd", "save_mean", "save_invstd"):
        return torch.Tensor.contiguous  # type: ignore[no-any-return]
    if "group_norm" in op and name in ("grad_out", "input"):
        return _without_gaps
    is_attention = op.startswith("aten._scaled_dot_product")
    return _with_dense_rows if is_attention and name in ("query", "key", "value", "out") else None


class BoundCall:
    """A kernel with all but its tensors, on the default device at the time when this is made."""

    def __init__(
        self,
        op: str,
        names: Sequence[str | None],
        attributes: Mapping[str, Any],
        *,
        widens: bool = False,
    ) -> None:
        """With `widens`, the dtypes among the attributes become float64."""
        self.kernel = find_kernel(op)
        formals = self.kernel._schema.arguments
        for name in attributes.keys() - {formal.name for formal in formals}:
            raise Decline(f"{op} has no argument '{name}': {self.kernel._schema}")
        of_tensors = [f for f in formals if _takes_tensors(f) and f.name not in attributes]
        slots = {name: n for n, name in enumerate(_schema_names(op, of_tensors, names)) if name}
        self.written = [slots[name] for name in written_names(self.kernel, list(slots), attributes)]
        self._names = [formal.name for formal in formals]
        self._preparations = [
            (place, prepare)
            for place, name in enumerate(self._names)
            if name in slots and (prepare := _preparation(op, name))
        ]
        self._positional = sum(not formal.kwarg_only for formal in formals)
        self._values: list[Any] = [None] * len(formals)
        self._tensors: list[tuple[int, int]] = []  # the argument's place, and the input's slot
        self._lists: list[tuple[int, list[int | None]]] = []
        for place, formal in enumerate(formals):
            if formal.name in attributes:
                self._values[place] = _from_attribute(op, formal, attributes[formal.name], widens)
            elif formal.name in slots:
                self._tensors.append((place, slots[formal.name]))
            elif _takes_tensors(formal) and _takes_list(formal):
                places = {_place_in_list(name, formal.name): slot for name, slot in slots.items()}
                length = max((one + 1 for one in places if one is not None), default=0)
                self._lists.append((place, [places.get(one) for one in range(length)]))
            elif formal.name == "device":
                self._values[place] = torch.empty(0).device
            elif formal.has_default_value():
                self._values[place] = formal.default_value
            elif not str(formal.type).startswith("Optional"):
                raise Decline(f"the case lacks '{formal.name}': {self.kernel._schema}")

    def _filled(self, inputs: Sequence[Tensor]) -> list[Any]:
        values = self._values.copy()
        for place, slot in self._tensors:
            values[place] = inputs[slot]
        for place, slots in self._lists:
            values[place] = [None if slot is None else inputs[slot] for slot in slots]
        return values

    def arguments(self, inputs: Sequence[Tensor]) -> dict[str, Any]:
        return dict(zip(self._names, self._filled(inputs)))

    def __call__(self, *inputs: Tensor) -> list[Tensor]:
        values, count = self._filled(inputs), self._positional
        for place, prepare in self._preparations:
            values[place] = prepare(values[place])
        result = self.kernel(*values[:count], **dict(zip(self._names[count:], values[count:])))
        if not self.written and isinstance(result, torch.Tensor):
            return [result]
        return flat_results(result, [inputs[slot] for slot in self.written])
