import json

import pytest


@pytest.fixture
def compare(opgauge, save, results):
    """Compares the sample with whatever the test has since made of `results`."""
    save(results, "old.json")
    return lambda *flags: opgauge("compare", "old.json", save(results, "new.json"), *flags)


def slow_down(case, engine, machine):
    for showing, factor in [(case, engine * machine), (case["baselines"][0], machine)]:
        showing["latency_ms"] *= factor
        showing["speedup"] /= engine
        showing["speedup_interval"] = [end / engine for end in showing["speedup_interval"]]


def test_a_slower_machine_is_no_regression(compare, results):
    slow_down(results["cases"][0], engine=1, machine=2)
    run = compare("--fail-on-regression", 1)
    assert run.code == 0
    assert "80.0 us  160 us +100%     0%    -5% to +6% same" in run.stdout


def test_a_regression_fails_only_beyond_the_percentage(compare, results):
    slow_down(results["cases"][0], engine=1.3, machine=0.5)
    assert compare().code == compare("--fail-on-regression", 35).code == 0
    run = compare("--fail-on-regression", 25, "--json", "-")
    assert (run.code, "1 regression" in run.stderr) == (1, True)
    case = json.loads(run.stdout)["cases"][0]
    assert (case["verdict"], case["drift_source"]) == ("slower", "baselines")
    assert (case["ratio"], case["drift"]) == pytest.approx((1.3, 0.5))


def test_a_new_failure_shows_how_to_replay_it(compare, results):
    results["cases"][0].update(status="crashed", reason="SIGSEGV", replay="opgauge test ids")
    run = compare("--fail-on-regression", 100)
    assert run.code == 1
    assert "new failure\n    crashed: SIGSEGV\n    replay: opgauge test ids\n" in run.stdout


def test_a_gate_that_could_see_nothing_fails(compare, results):
    results["interrupted"] = True
    assert "interrupted" in compare("--fail-on-regression", 5).stderr
    results["cases"] = []
    run = compare()
    assert (run.code, "no case in common" in run.stderr) == (1, True)


def test_a_format_that_it_lacks_is_refused(compare, tmp_path):
    assert "a comparison is text or Markdown" in compare("-o", "changes.html").stderr
    assert not (tmp_path / "changes.html").exists()
