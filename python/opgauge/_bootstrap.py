"""Run as a script: starts opgauge's command line in any interpreter, installed there or not.

Only the opgauge package is added to the interpreter, so none of its own is shadowed.
"""

import importlib.util
import os
import sys

MISSING_PACKAGE_EXIT = 78
OLDEST_PYTHON = (3, 9)


def main() -> int:
    folder = os.path.dirname(os.path.abspath(__file__))
    # Python puts a script's folder first, where our modules would hide those of the same name.
    sys.path[:] = [
        entry for entry in sys.path if entry != os.path.dirname(os.path.realpath(__file__))
    ]
    is_worker = sys.argv[1:] == ["worker"]
    lacking = ""
    if sys.version_info < OLDEST_PYTHON:
        lacking = "is older than Python 3.9; name a newer one with --python"
    elif importlib.util.find_spec("numpy") is None:
        lacking = "lacks NumPy; install it with: " + sys.executable + " -m pip install numpy"
    if lacking:
        print(sys.executable, lacking, file=sys.stderr)
        return MISSING_PACKAGE_EXIT if is_worker else 1

    spec = importlib.util.spec_from_file_location("opgauge", os.path.join(folder, "__init__.py"))
    assert spec is not None
    assert spec.loader is not None
    sys.modules["opgauge"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["opgauge"])

    if sys.argv[1:2] == ["import-onnx"]:
        from opgauge.importers import onnx_importer

        return onnx_importer.main(sys.argv[2:])

    if sys.argv[1:2] == ["check"]:
        from opgauge._problems import command

        return command.main(sys.argv[2])

    if sys.argv[1:2] == ["forks"]:
        from opgauge import _forking

        return _forking.main(sys.argv[2:])

    if sys.argv[1:] == ["fleet"]:
        from opgauge._fleet import link

        link.main()

    from opgauge._hosting import run_command_line

    return run_command_line(sys.argv[1:])


if __name__ == "__main__":
    sys.exit(main())
