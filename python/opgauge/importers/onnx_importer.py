"""`opgauge import onnx`, once src/cli/import.cpp has found an interpreter."""

from __future__ import annotations

import importlib.util
import re
import sys
from collections.abc import Sequence
from pathlib import Path


def _fail(message: object) -> int:
    print(f"opgauge: {message}", file=sys.stderr)
    return 1


def main(arguments: Sequence[str]) -> int:
    """Takes PATH, the output folder, and NAME=EXTENT for each symbolic dimension."""
    if importlib.util.find_spec("onnx") is None:
        return _fail(f"the import needs the onnx package: {sys.executable} -m pip install onnx")
    from opgauge.importers._case_files import ImportFailure, write_cases
    from opgauge.importers._node_tests import import_node_tests
    from opgauge.importers._whole_model import import_model

    path, folder = Path(arguments[0]), Path(arguments[1])
    dimensions = {}
    for setting in arguments[2:]:
        parts = re.fullmatch(r"(.+)=([0-9]{1,12})", setting)
        if parts is None:
            return _fail(f"--dim {setting}: give a name and a whole number, as in batch=8")
        dimensions[parts[1]] = int(parts[2])
    if dimensions and path.is_dir():
        return _fail("--dim applies to a model file; tests have their shapes already")
    try:
        imported = import_node_tests(path) if path.is_dir() else import_model(path, dimensions)
        files = write_cases(imported.cases, folder, path)
    except (ImportFailure, OSError) as error:
        return _fail(error)
    for note in imported.notes:
        print(note)
    for name, reason in imported.declined:
        print(f"declined {name}: {reason}")
    if not imported.cases:
        return _fail(f"{path}: nothing could be imported")
    print(
        f"{len(imported.cases)} cases in {len(files)} files under {folder};"
        f" {imported.lost_nodes or len(imported.declined)} declined"
    )
    if imported.lost_nodes > imported.kept_nodes:
        total = imported.lost_nodes + imported.kept_nodes
        return _fail(f"{path}: most of the model is lost: {imported.lost_nodes} of {total} nodes")
    return 0
