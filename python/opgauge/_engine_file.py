"""An Engine object as a file, which a worker loads like any other."""

from __future__ import annotations

import sys
from pathlib import Path

from opgauge._command import Error
from opgauge._pickling import pickled
from opgauge.engine import Engine

_LOADER = """\
\"\"\"An engine that was pickled by opgauge.\"\"\"
import sys
from opgauge._pickling import unpickled

if sys.version_info[:2] != {version!r}:
    raise RuntimeError("an Engine object needs Python {version[0]}.{version[1]}; use a file")
sys.path += {search_path!r}
engine = unpickled({pickled!r})
"""


def _pickled(engine: Engine) -> bytes:
    registered = (*engine.variants, *engine.references, *engine.checks, *engine.draws)
    try:
        return pickled(engine, [variant.function for variant in registered])
    except Error:
        raise
    except Exception as error:  # whatever an object's __reduce__ raises
        raise Error(
            f"engine '{engine.name}' cannot be sent to a worker: {error}; "
            "create that object in an @engine.prepare function, or put the engine in a file"
        ) from error


def write_engine_file(engine: Engine, file: Path) -> None:
    search_path = [str(Path(entry).absolute()) for entry in sys.path]
    version = sys.version_info[:2]
    text = _LOADER.format(version=version, search_path=search_path, pickled=_pickled(engine))
    file.write_text(text, encoding="utf-8")
