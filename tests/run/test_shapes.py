"""The shapes that built-in and random cases reach, and tensors whose strides span gigabytes."""

from pathlib import Path

import pytest
from sample_cases import ABS

CASES = Path(__file__).resolve().parents[2] / "cases"
FAR = 1 << 32
KERNEL = """
    @engine.kernel("ai.onnx.Abs")
    def kernel(x, out):
        def at(array, offset):
            view = np.lib.stride_tricks.as_strided
            return view(view(array, (2,), (4 * offset,))[1:], (1,), writeable=True)
        np.abs(x, out=out)
        {fault}
"""
REPORTER = """
    @engine.prepare("*")
    def reports(x=None, *others, **attrs):
        raise opgauge.Decline(str({}))
"""
LONG = "max(x.shape, default=0) > 65535"
FAR_OFFSET = "sum(step * (n - 1) for n, step in zip(x.shape, x.strides)) >= 1 << 31"
PADDED_ROWS = "len(x.shape) > 1 and x.strides[-1] == 1 < x.shape[-1] < x.strides[-2] < 999"
PADDED_ELEMENTS = "len(x.shape) > 1 and x.strides[-1] == 2 < 2 * x.shape[-1] < x.strides[-2]"


def far_case(x_strides=(FAR, 1), y_strides=(FAR, 1)):
    x = {"dtype": "float32", "shape": [3, 8], "strides": x_strides}
    return {"name": "far", "inputs": {"x": x}, "outputs": {"y": {"strides": y_strides}}}


@pytest.mark.parametrize("strides", [(FAR, 1), (-FAR, 3), (1, FAR), (FAR, 0), (FAR, FAR // 2)])
def test_a_span_of_many_gigabytes_takes_little_memory(opgauge, write_cases, python_engine, strides):
    engine = python_engine(KERNEL.format(fault=""))
    run = opgauge(
        "test", write_cases(ABS, far_case(strides)), "--engine", engine, "--memory-limit", 300
    )
    assert (run.only["status"], run.only["reason"]) == ("passed", None)


@pytest.mark.parametrize(
    ("fault", "status", "words"),
    [
        ("out[2, 0] = abs(at(x, -(1 << 31))[0])", "crashed", "SIGSEGV"),
        ("out[2, 0] = abs(at(x, 1 << 31)[0])", "wrong", "differ"),
        ("at(out, 1 << 31)[0] = 1", "crashed", "SIGSEGV"),
        (f"at(out, {FAR + 8})[0] = 1", "wrong", "into the stride gaps"),
        (f"at(out, {FAR - 1})[0] = 1", "wrong", "into the stride gaps"),
        (f"at(out, {2 * FAR + 8})[0] = 1", "wrong", "past the end"),
    ],
)
def test_a_stray_offset_in_such_a_span_fails(
    opgauge, write_cases, python_engine, fault, status, words
):
    engine = python_engine(KERNEL.format(fault=fault))
    run = opgauge("test", write_cases(ABS, far_case()), "--engine", engine)
    assert run.only["status"] == status
    assert words in run.only["reason"]


def test_such_a_span_is_updated_in_place_and_timed(opgauge, write_cases, python_engine):
    engine = python_engine("""
        @engine.reference("my.Double")
        def expected(x):
            return 2 * x

        @engine.kernel("my.Double")
        def double(x):
            x *= 2
    """)
    cases = write_cases("my.Double", far_case() | {"outputs": {"y": {"alias": "x"}}})
    flags = ("--baseline", "none", "--max-time", 0.01, "--memory-limit", 300)
    run = opgauge("bench", cases, "--engine", engine, *flags)
    assert (run.only["status"], run.only["reason"]) == ("passed", None)


@pytest.mark.parametrize("condition", [LONG, FAR_OFFSET, PADDED_ROWS, PADDED_ELEMENTS])
def test_each_ops_cases_reach(opgauge, python_engine, condition):
    files = sorted(CASES.glob("ai.onnx.*/test.json"))
    run = opgauge("test", *files, "--engine", python_engine(REPORTER.format(condition)))
    reached = {case["op"] for case in run.results["cases"] if case["reason"] == "True"}
    assert reached >= {file.parent.name for file in files if "family_cases" not in file.read_text()}
    # Of the families: the elementwise ops, reductions and Gather, or all that take a matrix.
    assert len(reached) >= (90 if condition == LONG else 140)


@pytest.mark.parametrize(
    ("op", "condition"),
    [
        *(("Abs", each) for each in (LONG, FAR_OFFSET, PADDED_ROWS, PADDED_ELEMENTS)),
        ("Conv", "'SAME' in attrs.get('auto_pad', '') and max(attrs.get('dilations', [1])) > 1"),
        ("RMSNormalization", "x.dtype == 'float16' and attrs['epsilon'] < 1e-8"),
    ],
)
def test_random_cases_reach_what_their_models_lack(
    opgauge, write_cases, python_engine, op, condition
):
    x = {"dtype": "float32", "shape": [2, 3, 5, 7]}
    conv = {"inputs": {"x": x, "w": x | {"shape": [4, 3, 2, 2]}}}
    models = {
        "Abs": [{"inputs": {"x": x | {"shape": [5, 7]}}}],
        "Conv": [
            conv | {"attrs": {"auto_pad": "SAME_UPPER"}},
            conv | {"attrs": {"dilations": [2, 2]}},
        ],
        "RMSNormalization": [
            {"attrs": {"epsilon": 1e-5}, "inputs": {"x": x, "scale": x | {"shape": [7]}}}
        ],
    }
    cases = write_cases(f"ai.onnx.{op}", *({"name": str(i), **m} for i, m in enumerate(models[op])))
    engine = python_engine(REPORTER.format(condition))
    run = opgauge("test", cases, "--fuzz", 300, "--seed", 1, "--engine", engine)
    assert "True" in {case["reason"] for case in run.results["cases"]}
