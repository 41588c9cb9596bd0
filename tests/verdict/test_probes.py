"""What the probes vary, where they stop, and what their failures say. The zoo has the bugs."""

import numpy as np
import pytest
from contract.stating import case, expect, tensor

SILU = """
np.seterr(all="ignore")
engine.reference("my.Silu")(lambda x: x * np.exp(-np.logaddexp(0, -x.astype("f8"))))
engine.kernel("my.Silu")(lambda x: x * np.exp(x) / (1 + np.exp(x)))
"""


def stored(folder, name, values):
    np.save(folder / f"{name}.npy", values)
    return {"data": {"kind": "file", "path": f"{name}.npy"}}


def test_a_probe_leaves_any_fill_but_no_domain(opgauge, python_engine, write_cases, tmp_path):
    fills = {
        "default": tensor(100),
        "normal": tensor(100, dist="normal"),
        "min-and-max": tensor(100, min=0, max=1),
        "stored": stored(tmp_path, "x", np.linspace(-1, 1, 100, dtype="f4")),
        "one-element": tensor(1),
        "large": tensor(600, 1000),
        "far-from-zero": tensor(100, min=1, max=2),
        "in-domain": tensor(100, domain=[None, 80]),
        "large-in-domain": tensor(600, 1000, domain=[-80, 80]),
    }
    cases = write_cases("my.Silu", *(case(name, {"x": x}) for name, x in fills.items()))
    run = opgauge("test", cases, "--engine", python_engine(SILU))
    advice = r"""wrong: on a probe with .*'x' from .* give 'x' a "domain": \[low, high\]"""
    expect(run, {"in-domain": "passed", "large-in-domain": "passed"}, otherwise=advice)
    assert run.cases["default"]["failure"]["regime"] == "large values of both signs"
    assert "x = " in run.cases["default"]["reason"]
    expect(opgauge("test", cases, "--engine", python_engine(SILU), "--no-guards"))


def test_a_probe_is_void_where_the_reference_cannot_judge(opgauge, python_engine, write_cases):
    engine = python_engine("""
        np.seterr(all="ignore")

        def softmax(x):
            weights = np.exp(x - x.max(-1, keepdims=True))
            return weights / weights.sum(-1, keepdims=True)

        @engine.reference("my.Op")
        def expected(x, how):
            if how == "raises":
                assert np.abs(x).max() <= 1
                return x * x
            if how == "overflows":
                return np.exp(x) / np.exp(x).sum(-1, keepdims=True)
            if how == "cancels":
                return (x * x).mean(-1) - x.mean(-1) ** 2
            return x * 100

        @engine.kernel("my.Op")
        def kernel(x, how):
            if how == "raises":
                return np.minimum(x * x, 1)
            if how == "overflows":
                return softmax(x)
            if how == "cancels":
                return np.square(x[:, ::-1]).mean(-1) - x[:, ::-1].mean(-1) ** 2
            return np.clip(x * 100, -127, 127)
    """)
    cases = [
        *(
            case(h, {"x": tensor(8, 300)}, attrs={"how": h})
            for h in ("raises", "overflows", "cancels")
        ),
        case("wraps", {"x": tensor(300, dtype="int8", domain=[-1, 1])}, attrs={"how": "wraps"}),
    ]
    expect(opgauge("test", write_cases("my.Op", *cases), "--engine", engine))


def test_an_integer_that_wraps_in_the_reference_is_not_judged(opgauge, python_engine, write_cases):
    engine = python_engine("""
        @engine.reference("my.Add")
        def expected(a, b, saturates):
            limits = np.iinfo(a.dtype)
            total = a.astype("f8") + b
            return np.clip(total, limits.min, limits.max).astype(a.dtype) if saturates else a + b

        @engine.kernel("my.Add")
        def add(a, b, saturates):
            return a + b if saturates else np.clip(a.astype("i2") + b, -128, 127).astype("i1")
    """)
    inputs = dict.fromkeys("ab", tensor(200, dtype="int8"))
    cases = [case(f"saturates-{s}", inputs, attrs={"saturates": s}) for s in (0, 1)]
    run = opgauge("test", write_cases("my.Add", *cases), "--engine", engine)
    expect(run, {"saturates-1": "wrong: on a probe with integers over their whole range"})


def test_indices_stay_valid(opgauge, python_engine, write_cases, tmp_path):
    engine = python_engine("""
        engine.reference("my.Rows")(lambda table, ids: table[ids])

        @engine.kernel("my.Rows")
        def rows(table, ids):
            if ids.min() < 0 or ids.max() >= 8:
                raise IndexError
            return table[ids]
    """)
    ids = {
        "default": tensor(12, dtype="int64"),
        "bounded": tensor(12, dtype="int8", min=0, max=7),
        "domain": tensor(12, dtype="int16", domain=[0, 7]),
        "stored": stored(tmp_path, "ids", np.array([3, 1, 7, 0, 0, 2])),
    }
    cases = [case(name, {"table": tensor(50, 4), "ids": one}) for name, one in ids.items()]
    run = opgauge("test", write_cases("my.Rows", *cases), "--engine", engine)
    expect(run)
    assert not any(result["warnings"] for result in run.cases.values())


@pytest.mark.parametrize("dtype", ["float32", "int8"])
def test_each_stored_input_varies(opgauge, python_engine, write_cases, tmp_path, dtype):
    engine = python_engine("""
        kept = {}
        engine.reference("my.Linear")(lambda x, w: x.astype("f8") @ w)
        engine.kernel("my.Linear")(lambda x, w: x @ kept.setdefault("w", w.astype("f4")))
    """)
    values = np.random.default_rng(0).normal(size=(2, 16, 16))
    x = stored(tmp_path, "x", values[0].astype("f4"))
    w = stored(tmp_path, "w", (values[1] * 20).astype(dtype))
    run = opgauge("test", write_cases("my.Linear", case("a", {"x": x, "w": w})), "--engine", engine)
    expect(run, otherwise="wrong: .*keeps 'w' from an earlier call")


def test_a_kernel_may_refuse_a_probes_values(opgauge, python_engine, write_cases):
    engine = python_engine("""
        @engine.kernel("ai.onnx.Softmax")
        def softmax(x):
            if not np.abs(x).max() < 50:
                raise opgauge.Decline("too large")
            return np.exp(x) / np.exp(x).sum(-1, keepdims=True)
    """)
    cases = write_cases("ai.onnx.Softmax", case("a", {"x": tensor(4, 30)}))
    run = opgauge("test", cases, "--engine", engine)
    expect(run)
    (warning,) = run.only["warnings"]
    assert warning.startswith("on a probe with")
    assert warning.endswith("too large")


def test_the_reference_decides_ties_unless_a_check_does(opgauge, python_engine, write_cases):
    source = """
        engine.reference("my.ArgMax")(lambda x: x.argmax(-1))
        engine.kernel("my.ArgMax")(lambda x: x.shape[1] - 1 - x[:, ::-1].argmax(-1))
    """
    check = """
        @engine.check("my.ArgMax")
        def valid(inputs, got, want):
            (x,) = inputs
            return (x[range(len(x)), got[0]] == x.max(1)).all()
    """
    cases = write_cases("my.ArgMax", case("a", {"x": tensor(4, 30)}))
    advice = "wrong: on a probe with ties .*the reference decides the winner.*@engine.check"
    expect(opgauge("test", cases, "--engine", python_engine(source)), otherwise=advice)
    expect(opgauge("test", cases, "--engine", python_engine(source + check)))


def test_only_a_kernel_that_knows_strides_answers_for_them(opgauge, python_engine, write_cases):
    engine = python_engine("""
        engine.reference("my.Twice")(lambda x, how: 2 * x)

        @engine.kernel("my.Twice")
        def twice(x, how):
            if how != "dense-only" and x.strides[1] != 4:
                raise opgauge.Decline("the last axis must be dense")
            dense = np.lib.stride_tricks.as_strided(x, strides=(4 * x.shape[1], 4))
            return 2 * (x if how == "right" else dense)
    """)
    hows = ("right", "dense-only", "forgets-rows")
    cases = [case(how, {"x": tensor(4, 30)}, attrs={"how": how}) for how in hows]
    run = opgauge("test", write_cases("my.Twice", *cases), "--engine", engine)
    expect(run, {"forgets-rows": r"wrong: on a probe with other strides \('x' at \[46, 1\]\)"})


@pytest.mark.parametrize("answer", ["np.zeros_like(x)", "np.full_like(x, 1 / 4096)", "x.copy()"])
def test_no_tolerance_lets_an_idle_kernel_pass(opgauge, python_engine, write_cases, answer):
    engine = python_engine(f"engine.kernel('ai.onnx.Softmax')(lambda x: {answer})")
    cases = [case(str(t), {"x": tensor(4, 4096)}, tolerance=t, relTolerance=t) for t in (0.01, 10)]
    run = opgauge("test", write_cases("ai.onnx.Softmax", *cases), "--engine", engine)
    expect(run, otherwise="wrong")


def test_probes_double_the_reference_work_of_a_large_case(
    opgauge, python_engine, write_cases, tmp_path
):
    log = tmp_path / "calls"
    engine = python_engine(f"""
        @engine.reference("my.Square")
        def expected(x):
            with open({str(log)!r}, "a") as file:
                file.write(".")
            return x * x

        engine.kernel("my.Square")(lambda x: x * x)
    """)
    cases = write_cases("my.Square", case("a", {"x": tensor(1000, 1000)}))
    expect(opgauge("test", cases, "--engine", engine))
    assert log.read_text() == "...."


def test_what_a_probes_values_leave_to_rounding_is_not_judged(opgauge, python_engine, write_cases):
    engine = python_engine("""
        np.seterr(all="ignore")

        def nearest(x, centres):
            return ((x[:, None] - centres) ** 2)[..., ::-1].sum(-1).argmin(-1)

        engine.reference("my.Nearest")(lambda x, centres: nearest(x.astype("f8"), centres))
        engine.kernel("my.Nearest")(nearest)
        # Through -inf the one gives -inf, and the other NaN.
        engine.reference("my.Scan")(lambda x: x.astype("f8").cumsum(-1))
        engine.kernel("my.Scan")(lambda x: x @ np.tri(x.shape[1], dtype="f4").T)
    """)
    nearest = case("nearest", {"x": tensor(500, 16), "centres": tensor(20, 16)})
    scans = [case(str(rows), {"x": tensor(rows, 64)}) for rows in (8, 5000)]
    expect(opgauge("test", write_cases("my.Nearest", nearest), "--engine", engine))
    expect(opgauge("test", write_cases("my.Scan", *scans), "--engine", engine))


def test_a_probe_keeps_to_a_declared_shape(opgauge, python_engine, write_cases, tmp_path):
    engine = python_engine("""
        engine.reference("my.Positive")(lambda x: x[x > 0])

        @engine.kernel("my.Positive")
        def positive(x, out):
            out[...] = x[x > 0]
    """)
    x = stored(tmp_path, "x", np.linspace(-1, 3, 400, dtype="f4"))
    cases = write_cases("my.Positive", case("a", {"x": x}, {"y": tensor(300)}))
    run = opgauge("test", cases, "--engine", engine)
    expect(run)
    assert run.only["warnings"] == ["not probed: its reference takes none of the probes' values"]
