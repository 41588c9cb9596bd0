"""Runs `opgauge check` for each request of a file, with one start of PyTorch for them all."""

import contextlib
import io
import json
import sys
from pathlib import Path

import torch._dynamo  # noqa: F401 (or each trial's process would import it for the meta device)
from opgauge._problems import command

DEFAULTS = {"workloads": "", "json": "-", "sizes": [], "max_elements": 0, "benchmark": False}

runs = {}
for name, request in json.loads(Path(sys.argv[1]).read_text()).items():
    output, errors = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(output), contextlib.redirect_stderr(errors):
        code = command.main(json.dumps(DEFAULTS | request))
    cases = json.loads(output.getvalue() or "{}").get("cases")
    runs[name] = {"code": code, "cases": cases, "text": errors.getvalue()}
Path("runs.json").write_text(json.dumps(runs))
