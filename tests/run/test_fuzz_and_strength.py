"""Random cases, their shrinking, and the strength of written ones."""

import json
import shlex

from sample_cases import ABS, UNIQUE, abs_case, unique_case


def test_a_tail_bug_is_found_shrunk_and_replayed(opgauge, python_engine, tmp_path):
    engine = python_engine("""
        @engine.kernel("ai.onnx.Abs")
        def kernel(x):
            if x.dtype.kind != "f" or x.ndim != 1:
                raise opgauge.Decline("vectors of floats only")
            y = np.abs(x)
            if len(y) > 8:
                y[-1] = 7
            return y
    """)
    run = opgauge("test", "--fuzz", 60, "--engine", engine, "--seed", 1)
    assert (run.code, len(run.cases)) == (1, 60)
    failed = next(case for case in run.cases.values() if case["status"] == "wrong")
    (written,) = json.loads((tmp_path / failed["file"]).read_text())["cases"]
    assert written["inputs"]["x"]["shape"] == [9]
    assert written["inputs"]["x"]["data"]["values"] == [1] * 9
    assert opgauge(*shlex.split(failed["replay"])[1:]).only["reason"] == failed["reason"]


def test_the_tuned_engine_survives_random_cases(opgauge):
    run = opgauge("test", "--fuzz", 400, "--seed", 1)
    assert run.code == 0, run.stdout
    shapes = [case["inputs"][0]["shape"] for case in run.cases.values()]
    assert any(0 in shape for shape in shapes)
    assert len({tuple(shape) for shape in shapes}) > 100


def test_random_cases_have_one_right_answer(opgauge):
    flags = ("--filter", "*Attention*", "--engine", "numpy", "--seed", 1)
    run = opgauge("test", "--fuzz", 150, *flags)
    assert run.code == 0, run.stdout


def test_numpy_averages_an_axis_that_is_only_padding(opgauge, write_cases):
    attrs = {"count_include_pad": 1, "kernel_shape": [1, 3], "pads": [1, 1, 1, 1]}
    inputs = {"x": {"dtype": "float32", "shape": [1, 1, 0, 1]}}
    cases = write_cases("ai.onnx.AveragePool", {"name": "a", "attrs": attrs, "inputs": inputs})
    assert opgauge("test", cases, "--engine", "numpy").only["reason"] is None


def test_strength_lists_the_trivial_answers_that_pass(opgauge, write_cases):
    positive = abs_case("positive")
    positive["inputs"]["x"]["dist"] = "uniform"
    write_cases(ABS, abs_case("strong"), abs_case("loose", tolerance=2), positive)
    write_cases(UNIQUE, unique_case("counting"), name="unique.json")
    run = opgauge("test", "--strength", "cases.json", "unique.json")
    passed = {
        name: [warning.rpartition(": ")[2] for warning in case["warnings"]]
        for name, case in run.cases.items()
    }
    assert passed == {
        "strong": [],
        "loose": ["zeros, the input, one wrong element, half precision"],
        "positive": ["the input"],
        "counting": ["0..k-1"],
    }
    assert "0..k-1" in run.stdout
