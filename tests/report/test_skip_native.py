"""The marker, from the case file through a real run to every report."""

import sys

import pytest

FORMATS = ["text", "markdown", "csv", "junit", "html"]
MARKER = {"vendors": [" Ascend "], "reason": "falls back to the CPU"}
CASE = {
    "name": "ids",
    "inputs": {"x": {"dtype": "int32", "shape": [64], "dist": "distinct"}},
    "outputs": {"y": {}},
}


@pytest.fixture
def bench(opgauge, tmp_path):
    """Also says whether any Python worker was started."""
    spy = tmp_path / "python"
    spy.write_text(f'#!/bin/sh\ntouch "$0.started"\nexec "{sys.executable}" "$@"\n')
    spy.chmod(0o755)

    def run(*arguments, baseline="numpy", **keys):
        flags = ["--python", spy, "--baseline", baseline, "--max-time", 0.02]
        done = opgauge("bench", *arguments, *flags, **keys)
        assert done.code == 0, done.stdout + done.stderr
        return done, spy.with_suffix(".started").exists()

    return run


def keys_of(value):
    if isinstance(value, dict):
        return {key: keys_of(member) for key, member in value.items()}
    return (
        [keys_of(item) for item in value if isinstance(item, dict)]
        if isinstance(value, list)
        else []
    )


def test_an_inactive_marker_leaves_no_trace(opgauge, bench, write_cases, report, save):
    seen = []
    for marker in ({}, {"skip_native": MARKER}):
        file = write_cases("ai.onnx.Unique", {**CASE, **marker})
        timed, started = bench(file, "--vendor", "intel", "--tag", "not skip_native")
        assert started
        assert timed.only["speedup"] > 0
        assert not any("N/A" in report(form, save(timed.results)) for form in FORMATS)
        # Without times, whole reports can be compared.
        plain = opgauge("test", file, "--vendor", "intel", "--seed", 1).results
        plain = save({**plain, "started": None, "elapsed_s": None})
        listing = opgauge("list", file, "--tags", "--vendor", "intel").stdout
        assert "ids" in listing
        seen.append([keys_of(timed.results), listing, *(report(form, plain) for form in FORMATS)])
    assert seen[0] == seen[1]


@pytest.mark.parametrize("place", ["case", "file", "config"])
def test_an_active_marker_starts_no_framework(bench, write_cases, report, save, tmp_path, place):
    marker = {"skip_native": MARKER}
    case = {**CASE, **marker} if place == "case" else CASE
    arguments = [write_cases("ai.onnx.Unique", case, **(marker if place == "file" else {}))]
    if place == "config":
        (tmp_path / "engine.toml").write_text(
            '[meta]\nversion = 1\n[[skip_native]]\nfilters = ["*.ids"]\n'
            f'vendors = "ascend"\nreason = "{MARKER["reason"]}"\n'
        )
        arguments += ["--test-config", "engine.toml"]
    run, started = bench(*arguments, baseline="auto", env={"OPGAUGE_VENDOR": "ASCEND"})
    assert not started
    assert run.only["verified"]
    assert run.only["latency_ms"] > 0
    assert [run.only[key] for key in ("native_latency_ms", "native_gb_per_s", "speedup")] == [
        None
    ] * 3
    assert run.only["native_baseline_skip_reason"] == MARKER["reason"]
    assert "Left out of the mean: 1 case" in run.stdout
    for text in [run.stdout, *(report(form, save(run.results)) for form in FORMATS)]:
        assert "Native baseline: N/A (falls back to the CPU)" in text
        assert text.count("N/A") >= 4


def test_a_named_engine_still_runs_but_is_not_the_native_baseline(bench, write_cases):
    file = write_cases("ai.onnx.Unique", CASE, skip_native=MARKER)
    run, started = bench(file, "--vendor", "ascend", baseline="numpy,reference-cpu")
    assert not started
    (baseline,) = run.only["baselines"]
    assert baseline["speedup"] > 0
    assert (run.only["speedup"], run.only["native_latency_ms"]) == (None, None)
    assert "over reference-cpu" in run.stdout


@pytest.mark.parametrize(
    "marker", [{"vendors": "ascend"}, {**MARKER, "vendors": []}, {**MARKER, "why": ""}]
)
def test_a_bad_marker_is_invalid_on_every_vendor(opgauge, write_cases, marker):
    file = write_cases("ai.onnx.Unique", {**CASE, "skip_native": marker})
    run = opgauge("test", file, "--vendor", "intel")
    assert (run.code, run.only["status"]) == (1, "invalid")
