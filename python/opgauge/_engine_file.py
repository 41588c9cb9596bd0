"""An Engine object as a file, which a worker loads like any other."""

from __future__ import annotations

import sys
from pathlib import Path

from opgauge._command import Error
from opgauge.engine import Engine

_LOADER = """\
\"\"\"An engine that was pickled by opgauge.\"\"\"
import pickle, sys

if sys.version_info[:2] != {version!r}:
    raise RuntimeError("an Engine object needs Python {version[0]}.{version[1]}; use a file")
sys.path += {search_path!r}
engine = pickle.loads({pickled!r})
"""


def _pickled(engine: Engine) -> bytes:
    try:
        import cloudpickle
    except ImportError:
        command = f"{sys.executable} -m pip install cloudpickle"
        raise Error(f"an Engine object needs cloudpickle; name its file, or: {command}") from None

    # The kernels' own modules may be out of a worker's reach, as a test module is.
    registered = (*engine.variants, *engine.references, *engine.checks, *engine.draws)
    functions = [variant.function for variant in registered]
    names = {getattr(function, "__globals__", {}).get("__name__", "") for function in functions}
    names -= cloudpickle.list_registry_pickle_by_value()
    own = [
        module
        for name in names
        if (module := sys.modules.get(name))
        and "-packages/" not in str(getattr(module, "__file__", ""))
    ]
    try:
        for module in own:
            cloudpickle.register_pickle_by_value(module)
        return bytes(cloudpickle.dumps(engine))
    except Exception:  # whatever an object's __reduce__ raises
        pass  # Such as a loaded library: the worker may still be able to import its module.
    finally:
        for module in own:
            cloudpickle.unregister_pickle_by_value(module)
    try:
        return bytes(cloudpickle.dumps(engine))
    except Exception as error:
        raise Error(
            f"engine '{engine.name}' cannot be sent to a worker: {error}; "
            "create that object in an @engine.prepare function, or put the engine in a file"
        ) from error


def write_engine_file(engine: Engine, file: Path) -> None:
    search_path = [str(Path(entry).absolute()) for entry in sys.path]
    version = sys.version_info[:2]
    text = _LOADER.format(version=version, search_path=search_path, pickled=_pickled(engine))
    file.write_text(text, encoding="utf-8")
