"""Python's cases, engines and keywords as the command's arguments."""

from __future__ import annotations

import errno
import functools
import numbers
import os
import re
import weakref
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, Union

from opgauge import _command, _scratch
from opgauge._case_data import write_case_file
from opgauge._engine_file import write_engine_file
from opgauge.engine import Engine, parameter_text

PathLike = Union[str, "os.PathLike[str]"]
Cases = Union[PathLike, Mapping[str, Any], Iterable[Any]]
EngineLike = Union[PathLike, Engine]

_TAKE_ENGINES = ("engine", "baseline", "reference")


def _flattened(cases: Iterable[Any]) -> Iterator[Any]:
    for one in cases:
        if isinstance(one, (str, os.PathLike, Mapping)):
            yield one
        elif isinstance(one, Iterable) and not isinstance(one, bytes):
            yield from _flattened(one)
        else:
            hint = "; name it as engine=" if isinstance(one, Engine) else ""
            raise TypeError(f"cases are paths or dictionaries, not {type(one).__name__}{hint}")


@functools.cache
def _known_flags() -> set[str]:
    helps = (_command.run([subcommand, "--help"]).stdout for subcommand in ("test", "tune"))
    return set(re.findall(r"--[\w-]+", "".join(helps)))


def _assignment(name: str, values: Any) -> str:
    listed = values if isinstance(values, (list, tuple, range)) else [values]
    return f"{name}={','.join(map(parameter_text, listed))}"


class Arguments:
    """Owns a folder for what has to become a file."""

    def __init__(self, cases: tuple[Cases, ...], options: Mapping[str, Any]) -> None:
        self.folder = _scratch.new_folder()
        self._remove = weakref.finalize(self, _scratch.release, self.folder, keep=False)
        self._file_count = 0
        self.paths = self._paths_of(cases)
        self.flags = {name: self._flags_of(name, value) for name, value in options.items()}

    def words(self, only: Iterable[str] | None = None) -> list[str]:
        names = self.flags if only is None else only
        return [*(word for name in names for word in self.flags.get(name, ())), *self.paths]

    def keep_for_replay(self) -> None:
        """A failure's replay line names these files."""
        if self._file_count > 0 and self._remove.detach():
            weakref.finalize(self, _scratch.release, self.folder, keep=True)

    def _new_file(self, stem: str, ending: str) -> Path:
        self._file_count += 1
        return self.folder / f"{stem}-{self._file_count}{ending}"

    def _paths_of(self, cases: tuple[Cases, ...]) -> list[str]:
        paths: list[str] = []
        files: list[Mapping[str, Any]] = []
        single_cases: list[Any] = []
        for one in _flattened(cases):
            if isinstance(one, Mapping):
                (files if "cases" in one else single_cases).append(one)
            elif not os.path.exists(path := os.fspath(one)):
                raise FileNotFoundError(errno.ENOENT, "no such case file or folder", path)
            else:
                paths.append(f"./{path}" if path.startswith("-") else path)
        for contents in [*files, {"cases": single_cases}] if single_cases else files:
            write_case_file(contents, file := self._new_file("cases", ".json"))
            paths.append(str(file))
        if cases and not paths:
            raise ValueError("the list of cases is empty; give none at all for the smoke suite")
        return paths

    def _flags_of(self, name: str, value: Any) -> list[str]:
        if name == "help":
            raise TypeError(f"unknown keyword '{name}'")
        flag = "--" + (name if name.startswith("gtest_") else name.replace("_", "-"))
        if value is True:
            return [flag]
        if value is False and name == "baseline":
            value = "none"
        if value is None or value is False:
            # The command never sees this one, so it cannot refuse it.
            if flag not in _known_flags():
                raise TypeError(f"unknown keyword '{name}'")
            return []
        if name == "define" and isinstance(value, Mapping):
            value = [_assignment(*one) for one in value.items()]
        values = value if isinstance(value, (list, tuple)) else [value]
        if not values and name == "baseline":
            values = ["none"]
        # Joined to the flag, so that a value may begin with a dash.
        return [f"{flag}={self._text_of(name, one)}" for one in values]

    def _text_of(self, name: str, value: Any) -> str:
        if isinstance(value, Engine) and name in _TAKE_ENGINES:
            write_engine_file(value, file := self._new_file("engine", ".py"))
            return str(file)
        if value == "":
            raise ValueError(f"{name} is empty")
        if isinstance(value, (str, os.PathLike)):
            return os.fspath(value)
        if isinstance(value, numbers.Real) and name not in _TAKE_ENGINES:
            return str(value)
        kinds = (
            "a name, a path or an opgauge.Engine" if name in _TAKE_ENGINES else "text or a number"
        )
        raise TypeError(f"{name} takes {kinds}, not {type(value).__name__}")
