"""opgauge.capture: cases from a running PyTorch model."""

from __future__ import annotations

import contextlib
import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from opgauge._case_data import write_case_file


@dataclass(repr=False)
class Capture:
    """Iterates over its cases, so `opgauge.test` takes it as it is."""

    # As in a case file, in the order of their first calls; provenance.calls counts those.
    cases: list[dict[str, Any]] = field(default_factory=list)
    # The kernels that no case expresses, with the number of their calls.
    missed: Counter[str] = field(default_factory=Counter)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return iter(self.cases)

    def __len__(self) -> int:
        return len(self.cases)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a case file, and any values into a folder beside it."""
        write_case_file({"cases": self.cases}, Path(path))

    def __repr__(self) -> str:
        lines = ["calls  case"]
        for case in self.cases:
            op = "+".join(node["op"] for node in case.get("nodes", [case]))
            lines.append(f"{case['provenance']['calls']:5}  {op}.{case['name']}")
        if self.missed:
            lines.append("calls  not expressed")
            lines += [f"{count:5}  {kernel}" for kernel, count in self.missed.most_common()]
        return "\n".join(lines)


@contextlib.contextmanager
def capture(*, values: bool = False) -> Iterator[Capture]:
    """Records the kernels that PyTorch runs in this thread, as one case for each distinct call.

    With `values`, a case holds its first call's inputs, and the model's outputs as expected ones.
    """
    from opgauge._recorder import Recorder

    captured = Capture()
    with Recorder(captured.cases, captured.missed, values):
        yield captured
