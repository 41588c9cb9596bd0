"""The files of a run, and their copy on a worker.

The copy mirrors absolute paths, links included, below one folder. So relative paths mean there
what they mean here, and results name files as a local run would.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

# A path, and either a piece of that file, a link's target, or None for a folder.
Piece = tuple[str, "bytes | str | None"]

_CASE_FLAGS = ("", "--test-config", "--shape-file")
_ENGINE_FLAGS = ("--engine", "--baseline", "--reference")
_BUNDLE_FILES = ("graph.template.json", "support.json", "sweep.json")
_BATCH_BYTES = 4 << 20
_PARAMETERS = re.compile(r":\s*\w+\s*=.*")
_IMPORT = re.compile(r"^[ \t]*(?:from[ \t]+(\w+)|import[ \t]+([^\n#;]+))", re.MULTILINE)
_INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*"([^"]+)"', re.MULTILINE)


class Files:
    def __init__(self, arguments: Iterable[tuple[str, str]], tensor_files: Iterable[str]) -> None:
        self._entries: dict[Path, str | None] = {}  # for a link, its target
        self._add(Path.cwd())
        for file in tensor_files:
            self._add(Path(file))
        for flag, value in arguments:
            if flag in _CASE_FLAGS:
                self._add_cases(Path(value))
            elif flag in _ENGINE_FLAGS:
                source = Path(value if os.path.exists(value) else _PARAMETERS.sub("", value))
                self._add_source(source, source.resolve().parent)

    def _add(self, path: Path) -> bool:
        """Adds each step of the way to it. False if it was there already, or does not exist."""
        if not path.exists():
            return False
        is_new = path.resolve() not in self._entries
        here = Path("/")
        for part in path.absolute().parts[1:]:
            step = here / part
            if step.is_symlink():
                self._add(here / os.readlink(step))
                self._entries.setdefault(step, os.path.relpath(step.resolve(), here))
            here = step.resolve()
            self._entries.setdefault(here, None)
        return is_new

    def _add_cases(self, path: Path, walked: tuple[Path, ...] = ()) -> None:
        self._add(path)
        if not path.is_dir():
            stem = path.name.partition(".")[0]
            companions = (f"{stem}.json", f"{stem}.meta.json", f"{stem}.support.json")
            for name in (*companions, *_BUNDLE_FILES):
                self._add(path.parent / name)
        elif path.resolve() not in walked and os.access(path, os.R_OK):
            for entry in path.iterdir():
                is_wanted = entry.is_dir() or entry.suffix.lower() in (".json", ".jsonc")
                if is_wanted and not entry.name.startswith("."):
                    self._add_cases(entry, (*walked, path.resolve()))

    def _add_source(self, file: Path, folder: Path) -> None:
        """With the modules that it imports from `folder`, or the headers that it includes."""
        if not file.is_file() or not self._add(file) or file.suffix == ".so":
            return
        text = file.read_text(errors="replace")
        if file.suffix != ".py":
            for header in _INCLUDE.findall(text):
                self._add_source(file.parent / header, folder)
            return
        for name in re.findall(r"\w+", " ".join(map(" ".join, _IMPORT.findall(text)))):
            for module in (
                folder / f"{name}.py",
                *folder.glob(f"{name}.*so"),
                *(folder / name).rglob("*.py"),
                *(folder / name).rglob("*.so"),
            ):
                self._add_source(module, folder)

    def _pieces(self) -> Iterator[Piece]:
        for path, target in self._entries.items():
            if target is not None or path.is_dir():
                yield str(path), target
            elif path.is_file() and os.access(path, os.R_OK):
                with path.open("rb") as file:
                    yield str(path), file.read(_BATCH_BYTES)
                    yield from (
                        (str(path), data) for data in iter(lambda: file.read(_BATCH_BYTES), b"")
                    )

    def batches(self) -> Iterator[list[Piece]]:
        """Each small enough to pass through the scheduler."""
        batch: list[Piece] = []
        size = 0
        for piece in self._pieces():
            batch.append(piece)
            size += len(piece[1] or "")
            if size >= _BATCH_BYTES:
                yield batch
                batch, size = [], 0
        yield batch


def write_pieces(root: str, pieces: Iterable[Piece]) -> None:
    for name, contents in pieces:
        path = Path(root + name)
        if contents is None:
            path.mkdir(parents=True, exist_ok=True)
        elif isinstance(contents, str):
            path.symlink_to(contents)
        else:
            with path.open("ab") as file:
                file.write(contents)


def mirrored_words(root: str, arguments: Iterable[tuple[str, str]]) -> list[str]:
    words = []
    for flag, value in arguments:
        if flag in (*_CASE_FLAGS, *_ENGINE_FLAGS) and os.path.isabs(value):
            value = root + value
        words.append(f"{flag}={value}" if flag else value)
    return words
