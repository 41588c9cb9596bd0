"""A result document as typed values. docs/results.md describes the keys."""

from __future__ import annotations

import difflib
import json
import os
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import Any

from opgauge import _command

_REPORT_ENDINGS = (".txt", ".md", ".csv", ".xml", ".html", ".htm")


def _members(kind: Any, document: Mapping[str, Any]) -> dict[str, Any]:
    values = {member.name: document.get(member.name) for member in fields(kind)}
    return {
        key: tuple(value) if isinstance(value, list) else value for key, value in values.items()
    }


@dataclass(frozen=True)
class _Outcome:
    status: str
    reason: str | None
    latency_ms: float | None
    latency_interval_ms: tuple[float, float] | None = field(repr=False)
    samples_ms: tuple[float, ...] = field(repr=False)
    speedup: float | None
    speedup_interval: tuple[float, float] | None = field(repr=False)
    prepare_ms: float | None = field(repr=False)

    def __bool__(self) -> bool:
        return self.status == "passed"


@dataclass(frozen=True)
class BaselineResult(_Outcome):
    """A baseline on one case. `speedup` is the engine's over it."""

    engine: str
    device: str | None = field(default=None, repr=False)
    launch_ms: float | None = field(default=None, repr=False)


@dataclass(frozen=True)
class Failure:
    """The evidence for a failed case. What does not apply is None; see docs/failures.md."""

    stage: str | None
    guard: str | None
    regime: str | None
    cause: str | None
    accepted_by: str | None
    output: str | None
    shape: tuple[int, ...] | None
    count: int | None
    max_absolute_error: float | None
    max_relative_error: float | None
    max_ulp_error: float | None
    worst: tuple[Mapping[str, Any], ...]
    pattern: str | None
    map: Mapping[str, Any] | None = field(repr=False)
    address: int | None
    access: str | None
    source_line: str | None
    traceback: str | None = field(repr=False)


@dataclass(frozen=True)
class CaseResult(_Outcome):
    """True if it passed. A figure that was not measured is None; `document` has every key."""

    full_name: str
    name: str = field(repr=False)
    op: str = field(repr=False)
    inputs: tuple[Mapping[str, Any], ...] = field(repr=False)
    dims: Mapping[str, int] = field(repr=False)
    sweep: Mapping[str, str] = field(repr=False)
    precision: str | None = field(repr=False)
    variant: str | None = field(repr=False)
    verified: bool = field(repr=False)
    reference: str | None = field(repr=False)
    budget_used: float | None = field(repr=False)
    failure: Failure | None = field(repr=False)
    calls_checked: int | None = field(repr=False)
    replay: str | None = field(repr=False)
    warnings: tuple[str, ...] = field(repr=False)
    fastest_baseline: str | None = field(repr=False)
    native_latency_ms: float | None = field(repr=False)
    verdict: str | None = field(repr=False)
    gb_per_s: float | None = field(repr=False)
    gflops: float | None = field(repr=False)
    roof_share: float | None = field(repr=False)
    baselines: tuple[BaselineResult, ...] = field(repr=False)
    document: Mapping[str, Any] = field(repr=False)
    # These two come from `opgauge.check`.
    called_ops: tuple[str, ...] | None = field(default=None, repr=False)
    backward: CaseResult | None = field(default=None, repr=False)
    parameters: Mapping[str, Any] = field(default_factory=dict, repr=False)
    tuning: Mapping[str, Any] | None = field(default=None, repr=False)
    bound: str | None = field(default=None, repr=False)
    device: str | None = field(default=None, repr=False)
    launch_ms: float | None = field(default=None, repr=False)
    scaling: float | None = field(default=None, repr=False)
    profile: Mapping[str, Any] | None = field(default=None, repr=False)

    @property
    def failed(self) -> bool:
        """Whether it fails the run, as a declined or skipped case does not."""
        if "failed" in self.document:
            return bool(self.document["failed"])
        # Not every writer of result files gives that key.
        return self.status not in ("passed", "declined", "skipped")


def case_result(case: Mapping[str, Any]) -> CaseResult:
    listed = case.get("baselines") or ()
    failure = case.get("failure")
    members = _members(CaseResult, case)
    members.update(
        baselines=tuple(BaselineResult(**_members(BaselineResult, one)) for one in listed),
        inputs=tuple({"constant": False, **one} for one in case.get("inputs") or ()),
        dims=case.get("dims") or {},
        sweep=case.get("sweep") or {},
        parameters=case.get("parameters") or {},
        failure=Failure(**_members(Failure, {"worst": (), **failure})) if failure else None,
        document=case,
        backward=case_result(case["backward"]) if case.get("backward") else None,
    )
    return CaseResult(**members)


@dataclass(frozen=True, repr=False)
class Results:
    """The cases of a run, by position or by name. True if the command would exit with 0."""

    document: Mapping[str, Any]

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Results:
        """Reads a file that `save` or `--json` wrote."""
        contents = Path(path).read_bytes()
        # The command's reader names the place of any damage.
        _command.output_of(["report", "--format=csv", os.path.abspath(path)])
        return cls(json.loads(contents))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the result file or, for .txt, .md, .csv, .xml and .html, that report."""
        file = Path(path).absolute()
        if file.suffix.lower() in _REPORT_ENDINGS:
            self._report(f"--output={file}")
            return
        file.parent.mkdir(parents=True, exist_ok=True)
        draft = file.with_name(f".{file.name}.tmp")
        draft.write_text(json.dumps(self.document) + "\n")
        draft.replace(file)

    @cached_property
    def cases(self) -> tuple[CaseResult, ...]:
        return tuple(map(case_result, self.document["cases"]))

    @property
    def failures(self) -> tuple[CaseResult, ...]:
        return tuple(case for case in self.cases if case.failed)

    def __bool__(self) -> bool:
        return any(self.cases) and not self.failures and not self.document.get("interrupted")

    def __len__(self) -> int:
        return len(self.cases)

    def __iter__(self) -> Iterator[CaseResult]:
        return iter(self.cases)

    def __contains__(self, key: object) -> bool:
        return any(key in (case, case.name, case.full_name) for case in self.cases)

    def __getitem__(self, key: int | str) -> CaseResult:
        if not isinstance(key, str):
            return self.cases[key]
        found = [case for case in self.cases if case.full_name == key]
        found = found or [case for case in self.cases if case.name == key]
        if len(found) > 1:
            raise KeyError(f"'{key}' may be any of {', '.join(case.full_name for case in found)}")
        if not found:
            near = difflib.get_close_matches(key, [case.name for case in self.cases], 1)
            raise KeyError(
                f"no case is named '{key}'" + "".join(f"; did you mean '{n}'?" for n in near)
            )
        return found[0]

    def __repr__(self) -> str:
        return self._report("--format=text").rstrip()

    def _repr_html_(self) -> str:
        return self._report("--format=html-table")

    def _report(self, flag: str) -> str:
        with tempfile.TemporaryDirectory(prefix="opgauge-") as folder:
            self.save(file := Path(folder, "results.json"))
            return _command.output_of(["report", flag, str(file)])
