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
import typing
from opgauge._pickling import unpickled

if typing.TYPE_CHECKING:  # tells a session what to preload
    import {packages}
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


def _packages_named_in(pickles: bytes) -> list[str]:
    packages = ["numpy", *(name for name in ("torch", "scipy") if name.encode() in pickles)]
    traces = any(word in pickles for word in (b"_define_custom_op", b"_compile_again"))
    return packages + ["torch._dynamo"] * traces


def write_engine_file(engine: Engine, file: Path, *, loads: bytes = b"") -> None:
    """`loads` are the pickles that its functions will load."""
    data = _pickled(engine)
    packages = ", ".join(_packages_named_in(data + loads))
    search_path = [str(Path(entry).absolute()) for entry in sys.path]
    version = sys.version_info[:2]
    text = _LOADER.format(version=version, search_path=search_path, pickled=data, packages=packages)
    file.write_text(text, encoding="utf-8")
