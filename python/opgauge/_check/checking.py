"""opgauge.check."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import json
import os
import re
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from opgauge import _scratch
from opgauge._case_data import write_case_file
from opgauge._check import calling
from opgauge._check.cases import CaseWriter, Json
from opgauge._check.plan import Rehearsal, is_module
from opgauge._check.weights import Weights, match_weights
from opgauge._command import Error
from opgauge._engine_file import write_engine_file
from opgauge._installation import is_users
from opgauge._memory import is_torch_tensor
from opgauge._pickling import custom_op_of, pickled
from opgauge._results import CaseResult, case_result
from opgauge._session import Session
from opgauge._signatures import parameters_of
from opgauge._trees import is_tensor
from opgauge.engine import Engine, Variant

_BASELINES = {"eager": "reference", "compile": "torch.compile"}
_CASE_KEYS = {"precision": "precision", "atol": "tolerance", "rtol": "relTolerance"}
_FUZZ_CASES = 20


class RandomReference(ValueError):
    """Nothing can be compared with it."""


class _Unsendable(Exception):
    """The kernel cannot reach a worker, which is a result."""


def _owners_of(function: Any) -> list[Any]:
    """Those whose modules hold its code."""
    if is_module(function):
        return list(function.modules())
    op = custom_op_of(function)
    return [op._init_fn if op else getattr(function, "func", function)]


def _name_of(kernel: Any) -> str:
    name = getattr(kernel, "__name__", None) or getattr(kernel, "_name", type(kernel).__name__)
    return re.sub(r"\W+", "_", str(name)).strip("_") or "kernel"


def _digest_of(pickles: bytes) -> str:
    """With the user's modules that they name, which a worker imports from their files."""
    digest = hashlib.sha256(pickles)
    for name, module in list(sys.modules.items()):
        file = getattr(module, "__dict__", {}).get("__file__")
        if file and is_users(module) and name.encode() in pickles:
            with contextlib.suppress(OSError):
                digest.update(Path(file).read_bytes())
    return digest.hexdigest()


class _Check:
    """The files of one check, and the runs on them."""

    def __init__(
        self,
        kernel: Any,
        reference: Any,
        rehearsal: Rehearsal,
        folder: Path,
        keep_weights: bool,
        session: Session,
    ) -> None:
        self._session = session
        self._folder = folder
        self.header: Json = {}  # the last run's result file, but for its cases
        self._plan = rehearsal.plan
        self.op = f"my.{_name_of(kernel)}"
        tensors = [one.value for one in rehearsal.arguments if is_torch_tensor(one.value)]
        self.uses_torch = bool(tensors)
        self._device = "cuda" if any(tensor.is_cuda for tensor in tensors) else "cpu"
        held: list[Any] = []
        if is_module(reference) and not is_module(kernel):
            self._kernel_bytes(kernel, Weights(), held)
        self.weights = Weights() if keep_weights else match_weights(kernel, reference, held)
        self._plan.dtypes += [
            str(one.dtype).removeprefix("torch.") for one in self.weights.drawn.values()
        ]
        (folder / "kernel").write_bytes(self._kernel_bytes(kernel, self.weights))
        self._send("reference", reference, list(self.weights.drawn.values()), _owners_of(reference))

    @staticmethod
    def _kernel_bytes(kernel: Any, weights: Weights, held: list[Any] | None = None) -> bytes:
        try:
            return pickled((kernel, weights.in_kernel, weights.copied), _owners_of(kernel), held)
        except Error:
            raise
        except Exception as error:  # whatever an object's __reduce__ raises
            raise _Unsendable(f"the kernel cannot be sent to a worker: {error}") from error

    def _send(self, name: str, function: Any, targets: list[Any], owners: list[Any]) -> None:
        try:
            (self._folder / name).write_bytes(pickled((function, targets, []), owners))
        except Exception as error:
            raise Error(f"the {name} cannot be sent to a worker: {error}") from error

    def _shipment(self, name: str, device: str = "cpu") -> calling.Shipment:
        return calling.Shipment(
            self._folder / name, self._plan, name != "kernel", self.uses_torch, device
        )

    def _variant(self, name: str, device: str) -> Variant:
        function = functools.partial(calling.prepare, self._shipment(name, device))
        tensors = "torch" if self.uses_torch else "numpy"
        is_reference = name == "reference"
        return Variant(
            self.op, function, True, name, device, (), tensors, is_reference, is_direct=True
        )

    def write_engine(self, compare: Callable[..., Any] | None) -> None:
        engine = Engine(self.op.removeprefix("my."))
        engine.reference_name = "eager"
        engine.variants.append(self._variant("kernel", self._device))
        engine.references.append(self._variant("reference", self._device))
        if compare is not None:
            self._send("comparison", (compare, len(parameters_of(compare)) == 3), [], [compare])
            judge = functools.partial(calling.compare, self._shipment("comparison"))
            engine.check(self.op, tensors=engine.variants[0].tensors)(judge)
        kernel, reference = ((self._folder / name).read_bytes() for name in ("kernel", "reference"))
        engine.reference_digest = _digest_of(reference + pickled(self._plan, []))
        write_engine_file(engine, self._folder / "engine.py", loads=kernel + reference)

    def run(self, cases: Sequence[Json], *, benchmark: bool = False, **flags: Any) -> list[Json]:
        settings = {_CASE_KEYS[key]: flags.pop(key) for key in _CASE_KEYS.keys() & flags.keys()}
        file = self._folder / f"cases-{len(list(self._folder.glob('cases-*.json')))}.json"
        write_case_file({"op": self.op, "cases": [case | settings for case in cases]}, file)
        run = self._session.bench if benchmark else self._session.test
        results = run(file, engine=self._folder / "engine.py", **flags)
        self.header = {key: value for key, value in results.document.items() if key != "cases"}
        return [dict(case.document) for case in results]

    def called_ops(self) -> list[str] | None:
        file = self._shipment("kernel").ops_file()
        return json.loads(file.read_text()) if file.exists() else None


def _refusal(name: str, reason: str) -> Json:
    names = {"op": name, "name": "forward", "full_name": f"{name}.forward"}
    return names | {"status": "error", "reason": reason, "verified": False, "warnings": []}


def _judged(run: _Check, cases: CaseWriter, grad: bool, timing: Json, flags: Json) -> Json:
    """The forward case, unless only the backward one fails."""
    backward_cases = [cases.backward(apart=bool(timing))] if grad else []
    forward, *others = run.run([cases.forward(), *backward_cases], **timing, **flags)
    if not others:
        return forward
    backward = others[0]
    if timing and backward["status"] != "passed":
        why = backward["reason"]
        (backward,) = run.run([cases.backward(apart=False)], **flags)
        if backward["status"] == "passed":
            backward["warnings"].append(
                f"not timed: it cannot run twice after one forward pass: {why}"
            )
    if forward["status"] == "passed" and backward["status"] != "passed":
        return backward | {"reason": f"backward: {backward['reason']}", "backward": backward}
    return forward | {"backward": backward}


def _baseline_flags(baselines: str | Iterable[str], uses_torch: bool) -> list[str]:
    names = [baselines] if isinstance(baselines, str) else baselines
    return [_BASELINES.get(name, name) for name in names if uses_torch or name != "compile"]


def check(
    kernel: Callable[..., Any],
    reference: Callable[..., Any],
    args: Any,
    kwargs: Mapping[str, Any] | None = None,
    *,
    mutates: str | Iterable[str] = (),
    constant: str | Iterable[str] = (),
    keep_weights: bool = False,
    grad: bool = False,
    dims: Mapping[str, Any] | None = None,
    domain: Any = None,
    compare: Callable[..., Any] | None = None,
    benchmark: bool = False,
    baselines: str | Iterable[str] = ("eager", "compile"),
    session: Session | None = None,
    **flags: Any,
) -> CaseResult:
    """Whether `kernel` computes what `reference` does, on these arguments and on harder values.

    Each is a function, a torch.library op or an nn.Module. The result is true if it passed.
    docs/check.md describes the keywords.
    """
    rehearsal = Rehearsal(reference, (args,) if is_tensor(args) else args, kwargs or {})
    if compare is None and rehearsal.is_random():
        raise RandomReference(
            "the reference gives other results in each call; is a module in training?"
        )
    rehearsal.settle_updates(kernel, mutates)
    rehearsal.settle_state()
    flags.setdefault("python", sys.executable)  # what is pickled here needs the same packages
    folder = _scratch.new_folder()
    document: Json = {}
    own_session = Session()
    try:
        run = _Check(kernel, reference, rehearsal, folder, keep_weights, session or own_session)
        if grad:
            rehearsal.settle_gradients(list(run.weights.drawn.values()))
        cases = CaseWriter(rehearsal, run.weights.drawn, constant, domain)
        model = cases.with_dims(dims) if dims else None
        fuzz = flags.pop("fuzz", _FUZZ_CASES if dims else 0)
        if fuzz and model is None:
            raise ValueError("fuzz needs dims, which say how the shapes may change")
        run.write_engine(compare)
        timing = {"benchmark": True, "baseline": _baseline_flags(baselines, run.uses_torch)}
        document = _judged(run, cases, grad, timing if benchmark else {}, flags)
        if model and fuzz and document["status"] == "passed":
            flags.setdefault("dump", folder / "failures")
            tried = run.run([model], fuzz=fuzz, **flags)
            document = next((case for case in tried if case.get("failed")), document)
        document |= {"called_ops": run.called_ops(), "run": run.header}
        if run.weights.unmatched:
            names = ", ".join(run.weights.unmatched)
            document["warnings"].append(
                f"neither copied nor probed, as nothing in the kernel matches: {names}"
            )
    except _Unsendable as error:
        document = _refusal(f"my.{_name_of(kernel)}", str(error))
    finally:
        own_session.close()
        _scratch.release(folder, keep=bool(document.get("replay")))
    result = case_result(document)
    if not result and "PYTEST_CURRENT_TEST" in os.environ:
        # pytest cuts the reason short in its line for a failed assertion, but shows all output.
        print(f"{result.status}: {result.reason}\nreplay: {result.replay}", file=sys.stderr)
    return result
