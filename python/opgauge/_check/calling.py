"""In a worker: a user's function, called on a case's inputs."""

from __future__ import annotations

import functools
import importlib
import json
import operator
import os
import pathlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from opgauge._check.plan import Plan, Slot, is_module
from opgauge._job import WrongAnswer
from opgauge._library_ops import fake_of
from opgauge._memory import is_torch_tensor
from opgauge._pickling import custom_op_of, schema_of, unpickled
from opgauge._trees import Path, is_tensor, mapped, name_of, results_of
from opgauge.engine import Descriptor

Call = Callable[..., Any]


@dataclass(frozen=True)
class Shipment:
    """A file with a function, its tensor for each weight, and values for its other tensors."""

    file: pathlib.Path
    plan: Plan
    is_reference: bool
    uses_torch: bool
    device: str

    def ops_file(self) -> pathlib.Path:
        return self.file.with_suffix(".ops.json")


@functools.lru_cache(maxsize=4)
def _load(file: pathlib.Path, *_: object) -> tuple[Any, list[Any]]:
    function, targets, copied = unpickled(file.read_bytes())
    for target, values in copied:
        target.data = values.to(target.dtype)
    return function, targets


def _move(module: Any, device: str, *dtype: Any) -> None:
    """Module.to leaves out tensors that are plain attributes."""
    module.to(device, *dtype)
    for part in module.modules() if dtype else ():
        for name, value in vars(part).items():
            if is_torch_tensor(value) and value.is_floating_point():
                vars(part)[name] = value.to(*dtype)


def _loaded(shipment: Shipment, inputs: Sequence[Descriptor]) -> tuple[Any, list[Any]]:
    """With the weights of this preparation."""
    plan = shipment.plan
    wider = {
        new.dtype for new, old in zip(inputs, plan.dtypes) if new.dtype != old and "float" in old
    }
    # A kernel that has packed its constants must start afresh.
    is_fresh = not shipment.is_reference and any(one.constant for one in inputs)
    function, targets = (_load.__wrapped__ if is_fresh else _load)(shipment.file, *sorted(wider))
    if not shipment.uses_torch:
        return function, targets
    torch = importlib.import_module("torch")
    torch.set_grad_enabled(False)
    if is_module(function):
        _move(function, shipment.device, *(getattr(torch, name) for name in sorted(wider)[-1:]))
    for target, weight in zip(targets, inputs[plan.argument_count :]):
        if target is not None:
            # A copy, since a module in training updates its buffers.
            target.data = weight.data.to(weight.data.dtype if wider else target.dtype, copy=True)
    return function, targets


def _from_the_start(function: Call, module: Any) -> Call:
    """Puts the module's tensors back after each call, so that no answer depends on another."""
    holders = [holder for part in module.modules() for holder in (vars(part), part._buffers)]
    saved = [
        (holder, name, tensor, tensor.clone())
        for holder in holders
        for name, tensor in holder.items()
        if is_torch_tensor(tensor)
    ]

    def call(*args: Any, **kwargs: Any) -> Any:
        for holder, name, _, values in saved:
            holder[name] = values.clone()
        try:
            return function(*args, **kwargs)
        finally:
            for holder, name, tensor, _ in saved:
                holder[name] = tensor

    return call


def _with_arguments(function: Call, shipment: Shipment) -> Call:
    """Takes the case's inputs, and leaves out those past the arguments."""
    template = shipment.plan.arguments

    def filled(inputs: Sequence[Any], _: Path, value: Any) -> Any:
        if not isinstance(value, Slot):
            return value
        tensor = inputs[value.number]
        return tensor.numpy() if value.is_numpy and shipment.uses_torch else tensor

    def call_nested(*inputs: Any) -> Any:
        args, kwargs = mapped(template, functools.partial(filled, inputs))
        return function(*args, **kwargs)

    # Walking the arguments would take as long as a small kernel does.
    count, (args, kwargs) = shipment.plan.argument_count, template
    slots = [Slot(number, not shipment.uses_torch) for number in range(count)]
    if [one for one in args[:count] if isinstance(one, Slot)] != slots:
        return call_nested
    others = args[count:]
    return lambda *inputs: function(*inputs[:count], *others, **kwargs)


def _picked(returned: Any, paths: Sequence[Path], spare: int) -> list[Any]:
    """`spare` is how many more it may have returned: the arguments that it has updated."""
    if paths == [()] and is_tensor(returned):
        return [returned]
    results = results_of(returned)
    if len(paths) == len(results) == 1 and spare:
        return list(results.values())
    if not results.keys() >= set(paths) or len(results) > len(paths) + spare:
        got, want = (
            ", ".join(name_of("result", p) for p in one) or "nothing" for one in (results, paths)
        )
        raise WrongAnswer(f"returned {got}, and the reference {want}")
    return [results[path] for path in paths]


def _forward(call: Call, shipment: Shipment) -> Call:
    plan = shipment.plan

    def forward(*inputs: Any) -> tuple[Any, ...]:
        returned = call(*inputs)
        if not plan.updates:
            return tuple(_picked(returned, plan.results, 0))
        for slot, path in plan.updates.items():
            if shipment.is_reference and path is not None:
                inputs[slot][...] = functools.reduce(operator.getitem, path, returned)
        results = _picked(returned, plan.results, len(plan.updates))
        return (*results, *(inputs[slot] for slot in plan.updates))

    return forward


def _backward(call: Call, plan: Plan, targets: Sequence[Any], inputs: Sequence[Descriptor]) -> Call:
    torch = importlib.import_module("torch")
    primal_count = len(plan.dtypes)

    def record(arguments: Sequence[Any]) -> tuple[list[Any], list[Any]]:
        leaves = [
            one.detach().requires_grad_(n in plan.gradients) for n, one in enumerate(arguments)
        ]
        # A weight that the kernel lacks has a gradient of zeros.
        leaves += [
            (torch.zeros_like(weight.data) if target is None else target).requires_grad_(
                slot in plan.gradients
            )
            for slot, (target, weight) in enumerate(
                zip(targets, inputs[len(leaves) :]), len(leaves)
            )
        ]
        with torch.enable_grad():
            results = results_of(
                call(*(one.clone() if n in plan.updates else one for n, one in enumerate(leaves)))
            )
        outputs: list[Any] = [results.get(path) for path in plan.differentiable]
        if not any(is_torch_tensor(output) and output.requires_grad for output in outputs):
            raise WrongAnswer("has no backward: autograd recorded nothing for its results")
        return outputs, [leaves[slot] for slot in plan.gradients]

    def differentiate(graph: tuple[list[Any], list[Any]], cotangents: Sequence[Any]) -> Any:
        outputs, leaves = graph
        pairs = [(y, dy) for y, dy in zip(outputs, cotangents) if y is not None and y.requires_grad]
        ends, weights = zip(*pairs)
        return torch.autograd.grad(ends, leaves, weights, retain_graph=True, materialize_grads=True)

    if all(one.constant for one in inputs[:primal_count]):
        # torch.compile's backward would else reuse the memory of what it saved.
        importlib.import_module("torch._functorch.config").donated_buffer = False  # type: ignore[attr-defined]
        graph = record([one.data.clone() for one in inputs[: plan.argument_count]])
        return lambda *tensors: differentiate(graph, tensors[primal_count:])

    def forward_and_backward(*tensors: Any) -> Any:
        # Some backward passes keep their results in what they were given.
        copies = [tensor.clone() for tensor in tensors]
        return differentiate(record(copies[: plan.argument_count]), copies[primal_count:])

    return forward_and_backward


def _has_fake(function: Any) -> bool:
    if op := custom_op_of(function):
        return op._abstract_fn is not None
    schema = schema_of(function)
    return bool(schema and fake_of(f"{schema.name}.{schema.overload_name}".rstrip(".")))


def _check_fake(call: Call, inputs: Sequence[Any]) -> None:
    """torch.compile and export believe what an op's fake says of its results."""
    real = results_of(call(*(tensor.clone() for tensor in inputs)))
    with importlib.import_module("torch._subclasses").FakeTensorMode() as mode:
        fake = results_of(call(*(mode.from_tensor(tensor).clone() for tensor in inputs)))

    def form(tensor: Any) -> str:
        strides = [step for step, extent in zip(tensor.stride(), tensor.shape) if extent > 1]
        return f"{tensor.dtype} {list(tensor.shape)}, strides {strides}"

    for path, tensor in real.items():
        if is_torch_tensor(tensor) and (path not in fake or form(fake[path]) != form(tensor)):
            said = form(fake[path]) if path in fake else "nothing"
            raise WrongAnswer(f"its fake gives {said}, but the op {form(tensor)}")


def _noting_ops(kernel: Call, file: pathlib.Path) -> Call:
    """Profiles its second call, since a first one may compile."""
    calls = 0

    def noting(*inputs: Any) -> Any:
        nonlocal calls
        calls += 1
        if calls != 2:
            return kernel(*inputs)
        os.environ.setdefault("KINETO_LOG_LEVEL", "6")  # or it reports its own start and end
        with importlib.import_module("torch.autograd.profiler").profile() as profile:
            results = kernel(*inputs)

        def is_outermost(event: Any) -> bool:
            parent = event.cpu_parent
            return parent is None or (not parent.name.startswith("aten::") and is_outermost(parent))

        events = (one for one in profile.function_events if one.name.startswith("aten::"))
        names = {event.name.replace("::", ".") for event in events if is_outermost(event)}
        file.write_text(json.dumps(sorted(names)))
        return results

    return noting


def prepare(shipment: Shipment, *inputs: Descriptor, _compile: Call, part: str = "forward") -> Call:
    function, targets = _loaded(shipment, inputs)
    compiled = _compile(function)
    if shipment.plan.has_state and is_module(function):
        compiled = _from_the_start(compiled, function)
    call = _with_arguments(compiled, shipment)
    if part == "backward":
        kernel = _backward(call, shipment.plan, targets, inputs)
        if shipment.is_reference or not _has_fake(function):
            return kernel
        checked: list[bool] = []

        def with_fake_checked(*tensors: Any) -> Any:
            if not checked:
                _check_fake(call, tensors)
                checked.append(True)
            return kernel(*tensors)

        return with_fake_checked
    kernel = _forward(call, shipment)
    if shipment.uses_torch and not shipment.is_reference and not shipment.ops_file().exists():
        return _noting_ops(kernel, shipment.ops_file())
    return kernel


def compare(shipment: Shipment, inputs: Any, got: Any, want: Any) -> Any:
    """Calls a user's compare(got, want), or compare(inputs, got, want)."""
    (function, takes_inputs), _ = _load(shipment.file)
    if takes_inputs:
        return function(inputs, got, want)
    return function(got[0], want[0]) if len(want) == 1 else function(got, want)
