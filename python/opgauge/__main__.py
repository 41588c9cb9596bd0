"""python -m opgauge: the command, with this interpreter for Python engines."""

import os
import sys

from opgauge._hosting import run_command_line

os.environ.setdefault("OPGAUGE_PYTHON", sys.executable)
sys.exit(run_command_line(sys.argv[1:]))
