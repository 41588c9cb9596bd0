"""Engines written for commit 59c829f, and files that it wrote, work with today's command."""

import csv
import io
import json
import platform
import re
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from opgauge import Results

RELEASED = Path(__file__).with_name("59c829f")
STATUSES = {"row": "passed", "matrix": "passed", "odd": "wrong", "double": "declined"}
CAPTURED = sorted(folder.name for folder in (RELEASED / "captured").iterdir())


@pytest.fixture(autouse=True)
def released_files(tmp_path):
    """The command runs in a copy, so the files' relative paths hold and the originals stay."""
    shutil.copytree(RELEASED, tmp_path, dirs_exist_ok=True)


def document(name):
    return json.loads((RELEASED / name).read_text())


def statuses(run):
    return {name: case["status"] for name, case in run.cases.items()}


@pytest.fixture
def build(tmp_path):
    def against_released_header(source):
        flags = ["-std=c99", "-O2", "-shared", "-fPIC", "-Iinclude"]
        subprocess.run(["cc", *flags, source, "-o", "engine.so", "-lm"], cwd=tmp_path, check=True)
        return tmp_path / "engine.so"

    return against_released_header


@pytest.fixture
def report(opgauge):
    def make(form, file="results/bench.json"):
        run = opgauge("report", file, "--format", form)
        assert (run.code, run.stderr) == (0, "")
        return run.stdout

    return make


@pytest.mark.parametrize(
    ("source", "cases", "expected"),
    [
        ("examples/abs.c", "cases/abs.json", {**STATUSES, "odd": "passed"}),
        ("examples/unique.c", "cases/unique.json", {"keys": "passed"}),
        ("examples/abs.py", "cases/abs.json", dict.fromkeys(STATUSES, "passed")),
    ],
)
def test_an_example_passes_and_is_timed(opgauge, build, source, cases, expected):
    engine = build(source) if source.endswith(".c") else source
    run = opgauge("bench", cases, "--engine", engine, "--baseline", "none", "--max-time", 0.01)
    assert (run.code, statuses(run)) == (0, expected), run.stdout + run.stderr
    passed = [case for case in run.cases.values() if case["status"] == "passed"]
    assert all(case["verified"] and case["latency_ms"] > 0 for case in passed)


def test_the_batchnorm_plugin_passes_its_bundles(opgauge, build):
    project = Path("examples/batchnorm_plugin")
    flags = ["--engine", build(project / "batchnorm.c"), "--test-config", project / "engine.toml"]
    run = opgauge("test", project / "bundles", *flags)
    assert run.code == 0, run.stdout + run.stderr
    assert [case["verified"] for case in run.cases.values()] == [True] * 5
    assert "golden" in {case["reference"] for case in run.cases.values()}


@pytest.mark.parametrize(("form", "ending"), [("text", "txt"), ("markdown", "md")])
def test_a_report_keeps_its_lines_in_their_order(report, form, ending):
    today = iter(report(form).splitlines())
    for line in (RELEASED / f"reports/bench.{ending}").read_text().splitlines():
        assert line in today


def test_csv_columns_keep_their_places_and_values(report):
    released = list(csv.reader(io.StringIO((RELEASED / "reports/bench.csv").read_text())))
    today = csv.reader(io.StringIO(report("csv")))
    assert [row[: len(released[0])] for row in today] == released


def junit_facts(text):
    root = ElementTree.fromstring(text)
    return {
        (owner.get("name"), node.tag, (node.text or "").strip(), *sorted(node.items()))
        for owner in [root, *root.iter("testcase")]
        for node in owner.iter()
    }


def test_junit_keeps_its_elements(report):
    released = junit_facts((RELEASED / "reports/bench.xml").read_text())
    assert released - junit_facts(report("junit")) == set()


def test_the_html_reports_hold_the_figures(report):
    data = re.search(r'<script id="data"[^>]*>(.*?)</script>', report("html"), re.DOTALL)[1]
    shown = [
        (one["name"], one.get("time"), one.get("speedup")) for one in json.loads(data)["cases"]
    ]
    cases = document("results/bench.json")["cases"]
    assert shown == [(one["name"], one["latency_ms"], one["speedup"]) for one in cases]
    cells = re.findall(r"<td[^>]*>([^<]*)", report("html-table"))
    assert cells[:6] == ["ai.onnx.Abs.row", "passed", "1.24 us", "numpy", "1.16 us", "0.94x"]


@pytest.mark.parametrize("form", ["text", "markdown", "csv", "junit", "html", "html-table"])
def test_an_untimed_failure_shows_in_every_format(report, form):
    text = report(form, "results/test.json")
    assert "5 of 7 elements differ" in text
    assert "opgauge test cases/abs.json --filter ai.onnx.Abs.odd --engine faulty.py" in text


def test_a_replay_line_repeats_its_failure(opgauge):
    replay = document("results/test.json")["cases"][2]["replay"]
    run = opgauge(*replay.split()[1:])
    assert (run.code, statuses(run)) == (1, {"odd": "wrong"})
    assert "5 of 7 elements differ" in run.only["reason"]


def test_compare_finds_the_changes(opgauge):
    run = opgauge("compare", "results/bench.json", "results/mended.json", "--json", "-")
    changes = json.loads(run.stdout)["cases"]
    assert [change["verdict"] for change in changes[1:]] == ["faster", "fixed", "unchanged"]
    before, after = (document(f"results/{name}.json")["cases"][1] for name in ("bench", "mended"))
    assert changes[1]["old_latency_ms"] == before["latency_ms"]
    assert changes[1]["ratio"] == pytest.approx(before["speedup"] / after["speedup"])


def test_a_released_run_gates_one_of_today(opgauge):
    opgauge("test", "cases/abs.json", "--engine", "examples/abs.py", "--json", "today.json")
    run = opgauge("compare", "results/test.json", "today.json", "--fail-on-regression", 5)
    assert (run.code, "1 fixed, 1 new support, 2 unchanged" in run.stdout) == (0, True)


def test_shards_merge_and_lose_no_key(opgauge, tmp_path):
    second = document("results/shard2.json")
    second["cases"][0]["inputs"][0]["of another tool"] = [1]
    (tmp_path / "second.json").write_text(json.dumps(second))
    run = opgauge("merge", "results/shard1.json", "second.json", "-o", "all.json")
    assert (run.code, "4 cases: 2 passed, 1 wrong, 1 declined" in run.stdout) == (1, True)
    cases = json.loads((tmp_path / "all.json").read_text())["cases"]
    merged = {case["name"]: case for case in cases}
    for case in document("results/shard1.json")["cases"] + second["cases"]:
        assert case.items() <= merged[case["name"]].items()
    assert {case["ran_on"]["hostname"] for case in cases} == {"build-host"}


def test_a_released_shard_merges_with_one_of_today(opgauge):
    flags = ["--engine", "faulty.py", "--seed", 7, "--shard", "2/2", "--json", "today.json"]
    opgauge("test", "cases/abs.json", *flags)
    run = opgauge("merge", "results/shard1.json", "today.json", "-o", "-")
    assert {case["name"]: case["status"] for case in json.loads(run.stdout)["cases"]} == STATUSES


def key_paths(value, above=""):
    if isinstance(value, list):
        return {path for item in value for path in key_paths(item, above)}
    if not isinstance(value, dict) or above.endswith("cpu_feature_sources"):
        return {above}
    return {above}.union(*(key_paths(member, f"{above}/{key}") for key, member in value.items()))


def test_the_same_command_still_writes_every_key(opgauge, tmp_path):
    released = document("results/bench.json")
    assert opgauge(*released["command"].split()[1:]).code == 1
    today = json.loads((tmp_path / "results/bench.json").read_text())
    assert today["started"] != released["started"]
    assert today["schema"] == 1
    assert key_paths(released) - key_paths(today) == set()


@pytest.mark.parametrize("name", ["test", "bench"])
def test_python_loads_results(name):
    results = Results.load(RELEASED / f"results/{name}.json")
    assert {case.name: case.status for case in results} == STATUSES
    assert (bool(results), [case.name for case in results.failures]) == (False, ["odd"])
    row, written = results["row"], document(f"results/{name}.json")["cases"][0]
    assert (row.latency_ms, row.speedup) == (written["latency_ms"], written["speedup"])
    assert [one.engine for one in row.baselines] == (["numpy"] if name == "bench" else [])
    assert row.inputs == ({"name": "x", "dtype": "float32", "shape": [4096], "constant": False},)


def test_captures_are_judged_by_their_stored_outputs(opgauge):
    run = opgauge("test", "captured", "--engine", "reference-cpu")
    assert run.code == 0, run.stdout
    judged = {
        case["full_name"]: (case["verified"], case["reference"]) for case in run.cases.values()
    }
    assert judged == dict.fromkeys(CAPTURED, (True, "golden"))


def test_a_stored_bfloat16_output_is_really_read(opgauge, tmp_path):
    folder = tmp_path / "captured/ai.onnx.Abs.normal-bfloat16"
    stored = bytearray((folder / "output0.npy").read_bytes())
    stored[-1] ^= 0x80  # the sign of the last element
    (folder / "output0.npy").write_bytes(stored)
    run = opgauge("test", folder, "--engine", "reference-cpu")
    assert run.only["status"] == "wrong"
    assert "1 of 260 elements" in run.only["reason"]


def test_the_generators_give_the_captured_bytes(opgauge, tmp_path):
    run = opgauge("test", "cases/generators.json", "--seed", 7, "--capture-bundles", "today")
    assert sorted(case["full_name"] for case in run.cases.values()) == CAPTURED
    for name in CAPTURED:
        today = np.load(tmp_path / "today" / name / "input0.npy")
        released = np.load(RELEASED / "captured" / name / "input0.npy")
        assert (today.shape, today.tobytes()) == (released.shape, released.tobytes()), name


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the claims are for x86_64")
def test_a_claim_still_binds_its_engine(opgauge, python_engine):
    kept = opgauge("test", "claims/abs.json", "--engine", "examples/abs.py")
    assert statuses(kept) == dict.fromkeys(STATUSES, "passed")
    assert "unclaimed" not in kept.stdout

    declining = python_engine("""
        @engine.kernel("ai.onnx.Abs")
        def absolute(x):
            if x.size == 7:
                raise opgauge.Decline("seven")
            return np.abs(x)
    """)
    lost = opgauge("test", "claims/abs.json", "--engine", declining)
    assert (lost.code, lost.cases["odd"]["status"]) == (1, "error")
    assert "lost support" in lost.cases["odd"]["reason"]


def test_a_saved_host_profile_prices_copies(opgauge, tmp_path):
    def predicted_ms(file):
        flags = ["--baseline", "none", "--max-time", 0.01, "--threads", 1]
        run = opgauge("bench", "cases/transpose.json", *flags, env={"OPGAUGE_HOST_PROFILE": file})
        assert (run.code, run.stderr, run.results["warnings"]) == (0, "", [])
        return run.only["predicted_ms"]

    # Predictions depend on this machine's caches, but the price of a call is simply added.
    dearer = document("host-profile.json")
    dearer["coefficients"]["call"] += 1e6
    (tmp_path / "dearer.json").write_text(json.dumps(dearer))
    saved = predicted_ms("host-profile.json")
    assert saved != predicted_ms("built-in")
    assert predicted_ms("dearer.json") - saved == pytest.approx(1, abs=1e-4)
