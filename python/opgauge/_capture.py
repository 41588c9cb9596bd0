"""opgauge.capture: cases from a running PyTorch model."""

from __future__ import annotations

import contextlib
import os
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from opgauge._case_data import write_case_file


def _recorded_ms(case: dict[str, Any]) -> float:
    return float(case["provenance"].get("recorded_ms", 0))


@dataclass(repr=False)
class Capture:
    """Iterates over its cases, so `opgauge.test` takes it as it is."""

    # As in a case file, in the order of their first calls; provenance.calls counts those.
    cases: list[dict[str, Any]] = field(default_factory=list)
    # The kernels that no case expresses, with the number of their calls.
    missed: Counter[str] = field(default_factory=Counter)
    missed_ms: dict[str, float] = field(default_factory=dict)
    # By class, the time of the kernels that its modules and their children called.
    module_ms: dict[str, float] = field(default_factory=dict)

    @property
    def total_ms(self) -> float:
        """Of all kernels, and without the time between them."""
        return sum(map(_recorded_ms, self.cases)) + sum(self.missed_ms.values())

    @property
    def expressed(self) -> float:
        """The cases' share of that time."""
        return 1 - sum(self.missed_ms.values()) / (self.total_ms or 1)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return iter(self.cases)

    def __len__(self) -> int:
        return len(self.cases)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a case file, and any values into a folder beside it."""
        write_case_file({"cases": self.cases}, Path(path))

    def __repr__(self) -> str:
        total = self.total_ms or 1

        def row(milliseconds: float, calls: int | str, label: str) -> str:
            return f"{milliseconds / total:6.1%} {milliseconds:9.3f} {calls:5}  {label}"

        lines = [" share        ms calls  case"]
        for case in sorted(self.cases, key=_recorded_ms, reverse=True):
            op = "+".join(node["op"] for node in case.get("nodes", [case]))
            lines.append(
                row(_recorded_ms(case), case["provenance"]["calls"], f"{op}.{case['name']}")
            )
        if self.missed:
            lines.append(" share        ms calls  not expressed")
            times = Counter({kernel: self.missed_ms.get(kernel, 0) for kernel in self.missed})
            lines += [
                row(time, self.missed[kernel], kernel) for kernel, time in times.most_common()
            ]
        if self.module_ms:
            lines.append(" share        ms        module, with its children")
            lines += [row(time, "", kind) for kind, time in Counter(self.module_ms).most_common()]
        return "\n".join(lines)


@contextlib.contextmanager
def capture(*, values: bool = False, modules: Iterable[Any] | Any = ()) -> Iterator[Capture]:
    """Records the kernels that PyTorch runs in this thread, as one case for each distinct call.

    With `values`, a case holds its first call's inputs, and the model's outputs as expected ones.
    `modules` are those to record whole: modules, their classes, or the classes' names.
    """
    from torch.nn import Module

    from opgauge._recorder import Recorder

    is_one = isinstance(modules, (Module, type, str)) or not isinstance(modules, Iterable)
    choices = [modules] if is_one else list(modules)
    for choice in choices:
        is_class = isinstance(choice, type) and issubclass(choice, Module)
        if not is_class and not isinstance(choice, (Module, str)):
            raise TypeError(f"modules takes modules, their classes or their names, not {choice!r}")
    classes = tuple(choice for choice in choices if isinstance(choice, type))

    def is_chosen(module: Any) -> bool:
        return isinstance(module, classes) or module in choices or type(module).__name__ in choices

    captured = Capture()
    try:
        with Recorder(captured, values, is_chosen).recording(bool(choices)):
            yield captured
    finally:
        # In each case, so that any choice of them still tells how much of the model it leaves out.
        total = round(captured.total_ms, 6)
        for case in captured.cases:
            case["provenance"]["model_ms"] = total
    for name in choices:
        if isinstance(name, str) and name not in captured.module_ms:
            known = ", ".join(sorted(captured.module_ms)) or "none"
            warnings.warn(f"no module '{name}' ran a kernel; those that did: {known}", stacklevel=3)
