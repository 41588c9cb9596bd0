"""Engines that are sound in an unusual way, and references and baselines that are not."""

import pytest
from sample_cases import ABS, UNIQUE, abs_case, unique_case

QUICK = ("--max-time", "0.02")


@pytest.mark.parametrize("target", ["cases.json", "mine.py"])
def test_results_never_replace_an_input(opgauge, write_cases, python_engine, tmp_path, target):
    write_cases(ABS, abs_case())
    engine = python_engine("engine.kernel('ai.onnx.Abs')(lambda x: np.abs(x))")
    before = (tmp_path / target).read_text()
    run = opgauge("test", ".", "--engine", engine, "--json", target)
    assert (run.code, (tmp_path / target).read_text()) == (1, before)
    assert "is also an input" in run.stderr


def test_a_decline_in_the_call_passes_to_the_next_variant(opgauge, write_cases, python_engine):
    engine = python_engine("""
        @engine.kernel("ai.onnx.Abs")
        def picky(x):
            raise opgauge.Decline("no")
        @engine.kernel("ai.onnx.Abs")
        def plain(x):
            return np.abs(x)
    """)
    run = opgauge("test", write_cases(ABS, abs_case()), "--engine", engine)
    assert (run.only["status"], run.only["variant"]) == ("passed", "plain")


@pytest.mark.parametrize("answers", [1, 50])
def test_declining_later_is_an_error(opgauge, write_cases, python_engine, answers):
    engine = python_engine(f"""
        calls = []
        @engine.kernel("ai.onnx.Abs")
        def tires(x):
            calls.append(1)
            if len(calls) > {answers}:
                raise opgauge.Decline("enough")
            return np.abs(x)
    """)
    run = opgauge("bench", write_cases(ABS, abs_case()), "--engine", engine, "--baseline", "none")
    assert run.only["status"] == "error"
    assert "declined what it had answered" in run.only["reason"]


def test_numpys_leading_values_may_come_unrequested(opgauge, write_cases, python_engine):
    engine = python_engine(
        "engine.kernel('ai.onnx.Unique')(lambda x, outputs: np.unique(x, *outputs[1:]))"
    )
    subsets = [("inverse_indices",), ("indices", "counts"), ("y", "counts"), ("counts",)]
    cases = write_cases(UNIQUE, *(unique_case("-".join(keys), outputs=keys) for keys in subsets))
    assert opgauge("test", cases, "--engine", engine).code == 0


def test_operator_mode_keeps_an_outputs_strides(opgauge, write_cases, python_engine):
    engine = python_engine("""
        @engine.kernel("ai.onnx.Abs")
        def kernel(x, out):
            assert out.strides == (8,)
            np.abs(x, out=out)
    """)
    flags = ("--engine", engine, "--baseline", "none", "--mode", "operator", *QUICK)
    run = opgauge("bench", write_cases(ABS, abs_case(strides=[2])), *flags)
    assert run.code == 0, run.stdout


def test_a_baseline_that_remembers_gives_no_figure(opgauge, write_cases, python_engine):
    baseline = python_engine("""
        answers = []
        @engine.kernel("ai.onnx.Abs")
        def kernel(x):
            if not answers:
                answers.append(np.abs(x))
            return answers[0]
    """)
    flags = ("--engine", "numpy", "--baseline", baseline, *QUICK)
    run = opgauge("bench", write_cases(ABS, abs_case()), *flags)
    assert (run.only["baselines"][0]["status"], run.only["speedup"]) == ("wrong", None)


def test_a_reference_may_compute_in_float64(opgauge, write_cases, python_engine):
    wide = python_engine("engine.kernel('ai.onnx.Abs')(lambda x: np.abs(x.astype('float64')))")
    cases = write_cases(ABS, abs_case())
    assert opgauge("test", cases, "--engine", "numpy", "--reference", wide).code == 0
    assert "wrong dtype" in opgauge("test", cases, "--engine", wide, "--reference", wide).stdout


def test_the_gate_refuses_a_run_that_verified_nothing(opgauge, write_cases):
    cases = write_cases(UNIQUE, unique_case())
    opgauge("test", cases, "--json", "old.json")
    opgauge("test", cases, "--json", "new.json", "--skip-graph-validation")
    run = opgauge("compare", "old.json", "new.json", "--fail-on-regression", 5)
    assert run.code == 1
    assert "verified nothing" in run.stderr
