"""Where the parts of this copy of opgauge are; src/worker/installation.cpp is its native twin."""

from __future__ import annotations

import os
import sys
from pathlib import Path
from typing import Any


def prefix() -> Path:
    """The folder that holds bin, include, lib/cmake and share."""
    # Not resolved, because a build tree's files are links to the sources.
    package = Path(os.path.abspath(__file__)).parent
    # A wheel holds the whole prefix inside the package. Elsewhere it is the other way round.
    return package if (package / "bin/opgauge").exists() else package.parents[3]


def executable() -> Path:
    return prefix() / "bin/opgauge"


def environment() -> dict[str, str]:
    """Variables under which the command runs Python engines in this interpreter by default."""
    return {"OPGAUGE_PYTHON": sys.executable, **os.environ}


def is_users(module: Any) -> bool:
    """Whether it is neither installed nor ours."""
    file = str(getattr(module, "__file__", None) or "")
    is_installed = "-packages/" in file or file.startswith(sys.base_prefix + "/lib/python")
    return not is_installed and module.__name__.partition(".")[0] != "opgauge"
