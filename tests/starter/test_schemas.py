"""The JSON Schemas, against real files, the real reader and real results."""

import json
import re
from pathlib import Path

import jsonschema
import pytest

ROOT = Path(__file__).resolve().parents[2]
CASES = json.loads((ROOT / "schemas/cases.schema.json").read_text())
RESULTS = json.loads((ROOT / "schemas/results.schema.json").read_text())
DEFINED = CASES["definitions"]
X = {"dtype": "float32", "shape": [4]}
STRANGE = "z" * 40  # near no word, so that the reader lists all that it knows


def complaints(schema, document):
    errors = jsonschema.Draft7Validator(schema).iter_errors(document)
    return [f"{error.json_path}: {error.message[:200]}" for error in errors]


def file_with(x=None, **keys):
    return {"op": "ai.onnx.Abs", "cases": [{"inputs": {"x": {**X, **(x or {})}}, **keys}]}


def listed(opgauge, document):
    (opgauge.folder / "cases.json").write_text(json.dumps(document))
    return opgauge("list", "cases.json")


@pytest.mark.parametrize(("name", "schema"), [("cases", CASES), ("results", RESULTS)])
def test_the_command_prints_a_sound_schema(opgauge, name, schema):
    jsonschema.Draft7Validator.check_schema(schema)
    assert json.loads(opgauge("schema", name).stdout) == schema


def check_case_files(*folders):
    files = [file for folder in folders for file in folder.rglob("*.json")]
    files = [file for file in files if "bundles" not in file.parts]  # hipDNN's format
    files = [file for file in files if file.stem not in ("manifest", "metadata")]
    assert files
    for file in files:
        assert complaints(CASES, json.loads(file.read_text())) == [], file


def test_our_case_files_are_valid():
    check_case_files(ROOT / "cases", ROOT / "examples", ROOT / "benchmarks/kernels")


def test_the_public_case_files_are_valid(public_data):
    check_case_files(public_data / "webgpu-kernels", public_data / "more/webgpu-kernels")


def test_the_case_files_of_init_are_valid(opgauge):
    others = ["BitShift", "ReduceSum", "Gather", "Resize", "my.domain.Op"]
    for op in [*(file.stem for file in (ROOT / "templates/ops").iterdir()), *others]:
        assert opgauge("init", "--op", op, op).code == 0
    check_case_files(opgauge.folder)


NODE = {"op": "Abs", "inputs": ["x"], "outputs": ["y"]}
MISTAKES = {
    "no cases": {"op": "ai.onnx.Abs"},
    "a later version": {**file_with(), "version": 2},
    "inputs as a list": file_with(inputs=[X]),
    "no shape": file_with(inputs={"x": {"dtype": "float32"}}),
    "a misspelt dtype": file_with({"dtype": "flaot32"}),
    "a negative extent": file_with({"shape": [-1]}),
    "a fractional extent": file_with({"shape": [1.5]}),
    "a shape as text": file_with({"shape": "4x4"}),
    "an unknown generator": file_with({"dist": "gaussian"}),
    "data as a list": file_with({"data": [1, 2, 3, 4]}),
    "data with no kind": file_with({"data": {"values": [1, 2, 3, 4]}}),
    "dist and data": file_with({"dist": "normal", "data": {"kind": "normal"}}),
    "a missing setting": file_with({"dist": "linspace", "start": 0}),
    "randint with no end": file_with({"dist": "randint"}),
    "an unknown setting": file_with({"dist": "normal", "infStart": 1}),
    "a missing setting in data": file_with({"data": {"kind": "constant"}}),
    "a word as a value": file_with({"dist": "cycle", "values": ["one"]}),
    "a bad $ref": file_with({"dist": "cycle", "values": {"$ref": "ones"}}),
    "count and repeats": file_with({"dist": "distinct", "count": 2, "repeats": 2}),
    "a negative tolerance": file_with(tolerance=-1),
    "an unknown tier": file_with(tier="fast"),
    "opset 0": file_with(opset=0),
    "an empty sweep entry": file_with(sweep={"dtype": []}),
    "skip_native with no reason": file_with(skip_native={"vendors": ["ascend"]}),
    "a metric with no value": file_with(bench={"metrics": [{"type": "gflops"}]}),
    "a word as constant": file_with({"constant": "perhaps"}),
    "a domain with one end": file_with({"domain": [0]}),
    "a formula with no dims": file_with({"domain": [0, "N"]}),
    "a number as an alias": file_with(outputs={"y": {"alias": 0}}),
    "a dim with no value": file_with(dims={"N": {"multipleOf": 2}}),
    "derive with no nodes": file_with(derive={}),
    "attrs beside nodes": file_with(nodes=[NODE], outputs={"y": {}}, attrs={}),
}


@pytest.mark.parametrize("mistake", MISTAKES)
def test_what_the_reader_refuses_is_refused(opgauge, mistake):
    assert complaints(CASES, file_with()) == []
    assert listed(opgauge, MISTAKES[mistake]).code == 1
    assert complaints(CASES, MISTAKES[mistake])


def known_to_reader(opgauge, document):
    assert complaints(CASES, document), "the schema takes a word that the reader does not know"
    (words,) = set(re.findall(r"known: (.*)", listed(opgauge, document).stderr))
    return set(words.split(", "))


ODD = {STRANGE: 1}
METRIC = {"type": "gflops", "value": 1}
TENSOR_KEYS = [*DEFINED["tensor_key"]["enum"], "seed"]
VOCABULARIES = {
    "file": ({**file_with(), **ODD}, CASES["properties"]),
    "case": (file_with(**ODD), DEFINED["case"]["properties"]),
    "bench": (file_with(bench=ODD), DEFINED["case"]["properties"]["bench"]["properties"]),
    "metric": (file_with(bench={"metrics": [{**METRIC, **ODD}]}), DEFINED["metric"]["properties"]),
    "metric type": (
        file_with(bench={"metrics": [{**METRIC, "type": STRANGE}]}),
        DEFINED["metric"]["properties"]["type"]["enum"],
    ),
    "requires": (file_with(requires=ODD), DEFINED["requires"]["properties"]),
    "skip_native": (file_with(skip_native=ODD), DEFINED["skip_native"]["properties"]),
    "node": (file_with(nodes=[{**NODE, **ODD}], outputs={"y": {}}), DEFINED["node"]["properties"]),
    "dim": (file_with(dims={"N": {"value": 1, **ODD}}), DEFINED["dim"]["properties"]),
    "derive": (
        file_with(derive={"nodes": [], **ODD}),
        DEFINED["case"]["properties"]["derive"]["properties"],
    ),
    "precision": (file_with(precision=STRANGE), DEFINED["precision"]["anyOf"][0]["enum"]),
    "input": (file_with(ODD), TENSOR_KEYS + DEFINED["input"]["propertyNames"]["anyOf"][-1]["enum"]),
    "output": (
        file_with(outputs={"y": ODD}),
        TENSOR_KEYS + DEFINED["output"]["propertyNames"]["anyOf"][-1]["enum"],
    ),
    "preset": (file_with(preset=STRANGE), DEFINED["case"]["properties"]["preset"]["enum"]),
    "tier": (file_with(tier=STRANGE), DEFINED["case"]["properties"]["tier"]["enum"]),
    "dtype": (file_with({"dtype": STRANGE}), DEFINED["dtype"]["anyOf"][0]["enum"]),
    "generator": (file_with({"dist": STRANGE}), DEFINED["generator"]["enum"]),
    "order": (
        file_with({"dist": "distinct", "order": STRANGE}),
        DEFINED["settings"]["properties"]["order"]["enum"],
    ),
}


@pytest.mark.parametrize("place", VOCABULARIES)
def test_the_schema_has_the_readers_words(opgauge, place):
    document, words = VOCABULARIES[place]
    assert known_to_reader(opgauge, document) == set(words)


def test_the_schema_has_the_settings_of_every_generator(opgauge):
    settings = set()
    for kind in DEFINED["generator"]["enum"]:
        settings |= known_to_reader(opgauge, file_with({"data": {"kind": kind, **ODD}}))
    assert settings - {"kind"} == set(DEFINED["setting_key"]["enum"])
    assert settings - {"kind"} == set(DEFINED["settings"]["properties"])


def closed(schema):
    """The same schema, but refusing the keys that it does not describe."""
    if not isinstance(schema, dict):
        return schema
    extra = {"additionalProperties": False} if schema.get("type") == "object" else {}
    return {**extra, **{key: closed(value) for key, value in schema.items()}}


@pytest.fixture
def gauge(opgauge, write_cases, python_engine):
    """Runs an engine that ends each case with the status that the case is named for."""
    engine = python_engine("""
        import os, time

        @engine.kernel("ai.onnx.Abs")
        def absolute(x):
            if x.size == 3: raise opgauge.Decline("three")
            if x.size == 4: raise ValueError("four")
            if x.size == 5: os.abort()
            if x.size == 6: time.sleep(60)
            return np.abs(x) + np.float32(x.size == 2)
    """)
    names = ["passed", "wrong", "declined", "error", "crashed", "timeout"]
    cases = [
        {"name": name, "inputs": {"x": {**X, "shape": [size]}}, "bench": {"metrics": [METRIC]}}
        for size, name in enumerate(names, 1)
    ]
    marker = {"vendors": ["acme"], "reason": "it is emulated"}
    write_cases(
        "ai.onnx.Abs",
        *cases,
        {**cases[0], "name": "skipped", "requires": {"cpu_features": ["avx2", "sve"]}},
        {**cases[0], "name": "passed-alone", "skip_native": marker},
        {"name": "invalid", "inputs": {"x": {}}},
    )
    common = ["cases.json", "--engine", engine, "--baseline", "numpy", "--max-time", "0.01"]
    return lambda *flags: opgauge("bench", *common, *flags).results


def test_results_of_every_status_are_valid_and_fully_described(gauge):
    results = gauge("--timeout", "1", "--vendor", "acme")
    statuses = {case["status"] for case in results["cases"]}
    assert statuses == set(RESULTS["definitions"]["status"]["enum"])
    assert complaints(closed(RESULTS), results) == []

    wrong = results["cases"][1]
    for change in [{"reason": None}, {"latency_ms": 1.0}, {"status": "failed"}]:
        assert complaints(RESULTS, {**results, "cases": [{**wrong, **change}]})
    assert complaints(RESULTS, {**results, "a later key": 1}) == []


@pytest.mark.parametrize(
    "flags",
    [
        "--mode operator --cache cold --no-guards --all-variants",
        "--mode wrapper --benchmark-reference",
        "--skip-graph-validation",
        "--write-support-claims",
        "--capture-bundles captured",
        "--strength",
        "--fuzz 2 --baseline none --timeout 1 --seed 1",
    ],
)
def test_results_of_every_mode_are_valid_and_fully_described(gauge, flags):
    results = gauge("--filter", "passed", *flags.split())
    assert results["cases"]
    assert complaints(closed(RESULTS), results) == []
