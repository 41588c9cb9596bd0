"""Short ways to state cases, and to say what should become of them."""

import re
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
BRIEFLY = ["--max-time", 0.01, "--threads", 1]


def tensor(*shape, dtype="float32", **keys):
    return {"dtype": dtype, "shape": list(shape), **keys}


def weights(*shape, **keys):
    return tensor(*shape, constant=True, **keys)


def node(op, inputs, outputs, **attrs):
    return {"op": op, "inputs": inputs.split(), "outputs": outputs.split(), "attrs": attrs}


def case(name, inputs, outputs=None, **keys):
    return {"name": name, "inputs": inputs, **({"outputs": outputs} if outputs else {}), **keys}


def expect(run, patterns=None, otherwise="passed"):
    """Each case's "status: reason" begins as the regular expression under its name does."""
    patterns = patterns or {}
    assert run.results.get("cases"), run.stderr
    assert patterns.keys() <= run.cases.keys()
    verdicts = {name: f"{c['status']}: {c['reason']}" for name, c in run.cases.items()}
    surprises = [
        f"{name} -> {verdict}"
        for name, verdict in verdicts.items()
        if not re.match(patterns.get(name, otherwise), verdict, re.DOTALL)
    ]
    assert not surprises, "\n".join(surprises)
