"""What a run on a model's cases says that the model would gain."""

import pytest


def timed(name, calls, native_ms, speedup, **more):
    figures = {"native_latency_ms": native_ms, "latency_ms": native_ms / speedup}
    return untimed(name, calls, "passed", speedup=speedup, **figures, **more)


def untimed(name, calls, status="declined", **more):
    names = {"name": name, "op": "my.Op", "full_name": f"my.Op.{name}"}
    return {**names, "status": status, "model_calls": calls, **more}


def recorded(milliseconds, total=100):
    return {"recorded_ms": milliseconds, "model_ms": total}


@pytest.mark.parametrize(
    ("cases", "line"),
    [
        (
            [timed("a", 30, 2, 4), timed("b", 1, 20, 0.8)],
            "Whole model, weighted by calls: 2.00x (80.0 ms to 40.0 ms)",
        ),
        (
            [timed("a", 30, 2, 4), untimed("b", 1)],
            "Part of the model, weighted by calls: 4.00x (60.0 ms to 15.0 ms; no time for 1 case)",
        ),
        # Of the other 40 ms, 10 are a wrong case's, and 30 those of cases that were not selected.
        (
            [timed("a", 30, 2, 6, **recorded(60)), untimed("b", 1, "wrong", **recorded(10))],
            "Whole model, weighted by calls: 2.00x (100 ms to 50.0 ms, with 40.0 ms not covered)",
        ),
        (
            [timed("a@x", 30, 2, 2, **recorded(60)), timed("a@y", 30, 2, 6, **recorded(60))],
            "Whole model, weighted by calls: 2.00x (100 ms to 50.0 ms, with 40.0 ms not covered)",
        ),
        (
            [timed("a", 1, 50, 2, **recorded(50)), timed("b", 1, 50, 2, **recorded(50, 200))],
            "Whole model, weighted by calls: 1.20x (300 ms to 250 ms, with 200 ms not covered)",
        ),
        (
            [timed("a", 30, 2, 4, verdict="inconclusive")],
            "Whole model, weighted by calls: 1.00x (60.0 ms to 60.0 ms)",
        ),
    ],
)
def test_the_gain_follows_from_calls_and_uncovered_time(results, save, report, cases, line):
    assert line in report("text", save(results | {"cases": cases})).splitlines()


def test_each_report_with_a_summary_has_it_only_for_a_model(results, save, report):
    model = save(results | {"cases": [timed("a", 30, 2, 4)]}, "model.json")
    for form in ("text", "markdown", "html"):
        assert "weighted by calls: 4.00x" in report(form, model)
        assert "weighted by calls" not in report(form, save(results))


def test_a_cases_weight_reaches_its_result(opgauge, write_cases):
    inputs = {"inputs": {"x": {"dtype": "float32", "shape": [8]}}}
    cases = write_cases(
        "ai.onnx.Abs",
        {"name": "captured", **inputs, "provenance": {"calls": 3, **recorded(1.5)}},
        {"name": "imported", **inputs, "vars": {"occurrences": 7}},
        {"name": "noted", **inputs, "provenance": {"calls": "many"}},
        {"name": "told", **inputs, "provenance": "by hand"},
    )
    run = opgauge("test", cases, "--engine", "reference-cpu")
    assert run.code == 0
    assert [(c["model_calls"], c["recorded_ms"], c["model_ms"]) for c in run.cases.values()] == [
        (3, 1.5, 100),
        (7, None, None),
        (None, None, None),
        (None, None, None),
    ]
