"""The plugin, loaded into a pytest of its own as a user would load it."""

import json
import os
import subprocess
import sys
import textwrap
from xml.etree import ElementTree

import numpy as np
import pytest
from opgauge import testing

PRESENT, FOREIGN = ("sse2", "neon") if os.uname().machine == "x86_64" else ("neon", "sse2")

MARKED = """
    pytestmark = pytest.mark.skip_native(vendors="acme", reason="the module's")

    @pytest.mark.skip_native(vendors=["Ascend "], reason="falls back")
    def test_sum(opgauge_bench, request):
        calls = []
        opgauge_bench(lambda: 3, lambda: calls.append(1) or 3, bytes_moved=8)
        print("called:", bool(calls), "keyword:", "skip_native" in request.keywords)
"""


@pytest.fixture
def run_pytest(tmp_path):
    def run(source, *flags, **variables):
        (tmp_path / "test_user.py").write_text("import pytest\n" + textwrap.dedent(source))
        options = ["-p", "opgauge.pytest_plugin", "--strict-markers", "-qs", "--junitxml=out.xml"]
        done = subprocess.run(
            [sys.executable, "-m", "pytest", *options, "--opgauge-json=out.json", *flags],
            cwd=tmp_path,
            env={**os.environ, **variables},
            capture_output=True,
            text=True,
        )
        tests = ElementTree.parse(tmp_path / "out.xml").iter("testcase")
        cases = json.loads((tmp_path / "out.json").read_text())["cases"]
        return done.stdout, {test.get("name"): test for test in tests}, cases

    return run


def test_a_kernel_that_fails_is_among_the_results(run_pytest):
    source = """
        def test_right(opgauge_bench):
            opgauge_bench(lambda: 1, lambda: 1)
        def test_wrong(opgauge_bench):
            opgauge_bench(lambda: 2, lambda: 1)
        def test_raises(opgauge_bench):
            opgauge_bench(lambda: 1 / 0, lambda: 1)
    """
    output, _, cases = run_pytest(source)
    assert [case["status"] for case in cases] == ["passed", "wrong", "error"]
    assert "got 2, expected 1" in cases[1]["reason"]
    assert "2 failed, 1 passed" in output


def test_a_marker_that_the_project_registers_is_left_to_it(run_pytest):
    source = """
        @pytest.mark.skip_native("their own form")
        @pytest.mark.skip_native(vendors="acme", reason="inactive here")
        def test_theirs(request):
            assert len(list(request.node.iter_markers("skip_native"))) == 2
    """
    output, _, _ = run_pytest(source, "-o", "markers=skip_native(vendors): theirs")
    assert "1 passed" in output


def test_an_inactive_marker_is_removed(run_pytest, opgauge):
    output, tests, (case,) = run_pytest(MARKED, "-m", "not skip_native", OPGAUGE_VENDOR="intel")
    assert "called: True keyword: False" in output
    assert "N/A" not in output
    assert float(tests["test_sum"].find(".//property[@name='speedup']").get("value")) > 0
    assert "native_baseline_skip_reason" not in case
    assert case["verified"]
    assert case["gb_per_s"] == pytest.approx(8 / case["latency_ms"] / 1e6, rel=1e-4)
    assert "geometric mean of 1 case" in opgauge("report", "out.json").stdout


def test_an_active_marker_keeps_the_baseline_from_being_called(run_pytest):
    output, tests, (case,) = run_pytest(MARKED, "-m", "skip_native", "--opgauge-vendor=ascend")
    assert "called: False keyword: True" in output
    assert "Native baseline: N/A (falls back)" in output
    assert tests["test_sum"].find(".//property[@name='speedup']").get("value") == "N/A"
    assert (case["verified"], case["speedup"], case["native_latency_ms"]) == (False, None, None)


def test_markers_skip_or_fail_at_set_up(run_pytest):
    outcomes = {
        f"requires_cpu_features({PRESENT!r})": None,
        f"requires_cpu_features({PRESENT!r}, {FOREIGN!r})": ("skipped", f"lacks {FOREIGN}"),
        f"requires_cpu_features({FOREIGN!r}, 'avx22')": ("error", "did you mean 'avx2'"),
        "requires_cpu_features()": ("error", "one or more names"),
        "skip_native(vendors='acme')": ("error", "'vendors' and 'reason'"),
        "skip_native(vendors=[], reason='r')": ("error", "'vendors' is empty"),
        "skip_native(vendors=[1], reason='r')": ("error", "must be a string"),
        "skip_native(vendors='acme', reason=' ')": ("error", "blank"),
    }
    source = [f"@pytest.mark.{mark}\ndef test_{i}(): pass\n" for i, mark in enumerate(outcomes)]
    _, tests, _ = run_pytest("".join(source))
    for test, expected in zip(tests.values(), outcomes.values()):
        assert [child.tag for child in test] == list(expected or [])[:1]
        assert not expected or expected[1] in test[0].get("message")
    assert len(tests) == len(outcomes)


def test_has_cpu_feature(monkeypatch):
    assert (testing.has_cpu_feature(PRESENT), testing.has_cpu_feature(FOREIGN)) == (True, False)
    monkeypatch.setenv("OPGAUGE_DISABLE_CPU_FEATURES", PRESENT)
    assert not testing.has_cpu_feature(PRESENT)
    with pytest.raises(ValueError, match="did you mean 'dotprod'"):
        testing.has_cpu_feature("dotprd")


@pytest.mark.parametrize(
    ("got", "want"),
    [
        (np.int64([2**60 + 1]), np.int64([2**60])),
        (np.float32([1.001, np.inf]), np.float32([1, np.inf])),
        (np.float32([np.nan]), np.float32([0])),
        (np.float32([1]), np.float64([1])),
        (np.int8(1), np.int8([1, 1])),
        ((1,), (1, 2)),
        (np.float16(np.linspace(1, 2, 99) * 1.01), np.float16(np.linspace(1, 2, 99))),
        (np.complex64([1 + 1j]), np.complex64([1 - 1j])),
        (np.longdouble([1.001]), np.longdouble([1])),
        (np.array(["a"]), np.array(["b"])),
    ],
)
def test_a_wrong_kernel_gets_no_time(got, want):
    with pytest.raises(AssertionError):
        testing.measure(lambda: got, lambda: want)


def test_a_shared_output_buffer_hides_no_mismatch():
    out = np.zeros(4)
    with pytest.raises(AssertionError):
        testing.measure(lambda: np.add(1, 1, out=out), lambda: np.add(1, 2, out=out))


def test_the_speedup_is_the_baselines_time_over_the_kernels():
    x = np.ones(100_000, np.float32)
    measured = testing.measure(lambda: np.float32(100_000.01), x.sum)
    assert (measured.verified, measured.verdict) == (True, "faster")
    assert measured.speedup_interval[0] <= measured.speedup <= measured.speedup_interval[1]
