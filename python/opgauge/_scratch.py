"""Temporary folders, of which a failure's stays, since its replay line names the files in it."""

from __future__ import annotations

import contextlib
import shutil
import tempfile
from pathlib import Path

_PREFIX = "opgauge-"
_MARK = ".kept"
MOST_KEPT = 32
MOST_KEPT_BYTES = 2 << 30


def new_folder() -> Path:
    return Path(tempfile.mkdtemp(prefix=_PREFIX))


def release(folder: Path, *, keep: bool) -> None:
    """Keeping one removes the oldest that were kept before, if there are too many."""
    if not keep:
        shutil.rmtree(folder, ignore_errors=True)
        return
    kept = []
    with contextlib.suppress(OSError):
        size = sum(file.stat().st_size for file in folder.rglob("*"))
        (folder / _MARK).write_text(str(size))
    for other in folder.parent.glob(f"{_PREFIX}*"):
        # Another user's cannot be read, and one that is in use has no mark.
        with contextlib.suppress(OSError, ValueError):
            mark = other / _MARK
            kept.append((other == folder, mark.stat().st_mtime_ns, int(mark.read_text()), other))
    total = 0
    for place, (is_new, _, size, other) in enumerate(sorted(kept, reverse=True)):
        total += size
        if not is_new and (place >= MOST_KEPT or total > MOST_KEPT_BYTES):
            shutil.rmtree(other, ignore_errors=True)
