"""opgauge check on problems in the formats of FlashInfer-Bench and SOL-ExecBench."""

import json

import numpy as np
import pytest

DEFINITION = {
    "name": "pick",
    "op_type": "gather",
    "axes": {
        "rows": {"type": "var"},
        "picks": {"type": "var"},
        "width": {"type": "const", "value": 256},
    },
    "constraints": ["rows >= 8", "index.max() < rows"],
    "inputs": {
        "table": {"dtype": "float32", "shape": ["rows", "width"]},
        "index": {"dtype": "int64", "shape": ["picks"]},
        "scale": {"dtype": "float32", "shape": None},
    },
    "outputs": {"picked": {"dtype": "float32", "shape": ["picks", "width"]}},
    "reference": "def run(table, index, scale):\n    return table[index] * scale",
}
INDEX = {"type": "safetensors", "path": "./blob/index.safetensors", "tensor_key": "index"}
WORKLOAD = {
    "uuid": "first",
    "axes": {"rows": 2**40, "picks": 4},
    "inputs": {
        "table": {"type": "random"},
        "index": INDEX,
        "scale": {"type": "scalar", "value": 3},
    },
}
DOUBLING = {
    "name": "doubling",
    "axes": {"half": {"type": "var"}, "whole": {"type": "expr", "expression": "2 * half"}},
    "custom_inputs_entrypoint": "make",
    "inputs": {"x": {"dtype": "float32", "shape": ["whole"]}},
    "outputs": {"y": {"dtype": "float32", "shape": ["whole"]}},
    "reference": "import torch\ndef run(x): return 2 * x\n"
    "def make(axes, device): return {'x': 1 + torch.rand(axes['whole'], device=device)}",
}
BARE = {"uuid": "lenient", "axes": {"half": 100}, "inputs": {"x": {"type": "custom"}}}


def safetensors(values):
    entry = {"dtype": "I64", "shape": [len(values)], "data_offsets": [0, 8 * len(values)]}
    header = json.dumps({"index": entry}).encode()
    return len(header).to_bytes(8, "little") + header + np.array(values, "<i8").tobytes()


def traced(**changes):
    return json.dumps({"definition": "pick", "workload": WORKLOAD | changes})


def solution(sources, language="python"):
    spec = {"language": language, "entry_point": f"{next(iter(sources))}::run"}
    listed = [{"path": path, "content": content} for path, content in sources.items()]
    return json.dumps({"definition": "pick", "spec": spec, "sources": listed})


def from_windows(text):
    return "\ufeff" + text.replace("\n", "\r\n")


PICK = "set/definitions/gather/pick.json"
FILES = {
    PICK: from_windows(json.dumps(DEFINITION, indent=1)),
    "set/workloads/gather/pick.jsonl": from_windows(f"\n{traced()}\n\n"),
    "set/blob/index.safetensors": safetensors([7, 0, 3, 3]),
    "set/cut.jsonl": f"{traced()}\n{traced()[:30]}",
    "set/other_shape.jsonl": traced(axes={"rows": 8, "picks": 5}),
    "set/no_axis.jsonl": traced(axes={"rows": 8}),
    "passed_in.json": solution(
        {
            "main.py": "from .help import pick\ndef run(t, i, s, out): out.copy_(pick(t, i) * s)",
            "help.py": "def pick(table, index): return table.index_select(0, index)",
        }
    ),
    "native.json": solution({"main.cu": ""}, "cuda"),
    "escapes.json": solution({"../main.py": ""}),
    "two_percent.py": "def run(table, index, scale): return table[index] * scale * 1.02",
    "doubling/definition.json": json.dumps(DOUBLING),
    "doubling/workload.jsonl": "\n".join(
        map(json.dumps, [BARE, BARE | {"uuid": "capped", "tolerance": {"max_error_cap": 0.5}}])
    ),
    "drops_last.py": "def run(x):\n    y = 2 * x\n    y[-1] = 0\n    return y",
}
REQUESTS = {
    "passed_in": {},
    "two_percent": {"solution": "two_percent.py"},
    "native": {"solution": "native.json"},
    "drops_last": {"problem": "doubling", "solution": "drops_last.py"},
    "escapes": {"solution": "escapes.json"},
    "constraint": {"sizes": ["rows=4"]},
    **{name: {"workloads": f"set/{name}.jsonl"} for name in ("cut", "other_shape", "no_axis")},
}


@pytest.fixture(scope="module")
def runs(run_all):
    usual = {"problem": PICK, "solution": "passed_in.json", "max_elements": 4096}
    return run_all(FILES, {name: usual | request for name, request in REQUESTS.items()})


def verdicts(run):
    return [(case["status"], case["own_verdict"]["status"]) for case in run["cases"]]


def test_a_data_set_as_windows_saves_it(runs):
    assert verdicts(runs["passed_in"]) == [("passed", "passed")], runs["passed_in"]["text"]
    assert runs["passed_in"]["code"] == 0
    (case,) = runs["passed_in"]["cases"]
    assert (case["full_name"], case["own_verdict"]["benchmark"]) == (
        "pick.first",
        "FlashInfer-Bench",
    )
    assert case["resized"] == {"rows": [2**40, 16]}


def test_each_benchmark_applies_its_own_rule(runs):
    assert verdicts(runs["two_percent"]) == [("wrong", "failed")]
    assert verdicts(runs["drops_last"]) == [("wrong", "passed"), ("wrong", "failed")]
    assert "SOL-ExecBench    failed: output 'y': is off by" in runs["drops_last"]["text"]


def test_a_native_solution_is_declined(runs):
    assert runs["native"]["code"] == 1
    assert "declined: a solution in cuda needs FlashInfer-Bench's own" in runs["native"]["text"]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("escapes", "escapes.json: source 1: '../main.py' must name a file inside"),
        ("constraint", "pick.jsonl:2: --size breaks 'rows >= 8'"),
        ("cut", "cut.jsonl:2:24: not JSON"),
        ("other_shape", "is torch.int64 [4], not torch.int64 [5]"),
        ("no_axis", "no_axis.jsonl:1: axes: 'picks' is missing"),
    ],
)
def test_bad_input(runs, name, message):
    assert (runs[name]["code"], runs[name]["cases"]) == (1, None)
    assert message in runs[name]["text"]
