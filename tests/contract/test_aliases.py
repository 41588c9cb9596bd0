"""Outputs that update an input in place."""

import pytest
from contract.stating import BRIEFLY, case, expect, node, tensor, weights

UPDATES = """
@engine.reference("my.Accumulate")
def total(r, x, how=""):
    return r.astype(np.float64) + x

@engine.kernel("my.Accumulate")
def accumulate(r, x, how=""):
    if how == "returns-only":
        return r + x
    if how == "twice":
        r += x
    r += x
    if how == "spoils":
        x[0] = -x[0]

@engine.reference("my.Sort")
def ordered(x):
    x.sort()

seen = set()

@engine.kernel("my.Sort")
def sort(x):
    before = x.tobytes()
    x.sort()
    if before != x.tobytes():
        seen.add(x.tobytes())
    elif before in seen:
        raise RuntimeError("it got its own result as input")

@engine.reference("my.SetRow")
def with_row(table, row, how=""):
    new = table.copy()
    new[3] = row
    return new

@engine.kernel("my.SetRow")
def set_row(table, row, how=""):
    table[3] = row
    if how == "one-ulp":
        table[5, 7] = np.nextafter(table[5, 7], table.dtype.type(9))
    if how == "loses-signs":
        table += 0

@engine.reference("my.Step")
def stepped(p, g):
    return p - 1e-8 * g.astype(np.float64)

@engine.kernel("my.Step")
def step(p, g):
    p[...] = (p * np.float32(3) - np.float32(3e-8) * g) / np.float32(3)

@engine.reference("my.Exchange")
def exchanged(a, b):
    return b.copy(), a.astype(np.float64) - b, a.copy()

@engine.kernel("my.Exchange")
def exchange(a, b):
    difference = a - b
    a[...], b[...] = b.copy(), a.copy()
    return difference

@engine.reference("my.AddAndCopy")
def sum_and_copy(r, x):
    return r.astype(np.float64) + x, x.copy()

@engine.kernel("my.AddAndCopy")
def add_and_copy(r, x, out):
    r += x
    out[1][...] = x
    return r
"""
PAIR = {"r": tensor(500), "x": tensor(500)}
TABLE = {"table": tensor(64, 32), "row": tensor(32)}


def updating(name, op, inputs, how="", **keys):
    outputs = {"new": {"alias": next(iter(inputs))}}
    return case(name, inputs, outputs, op=f"my.{op}", attrs={"how": how} if how else {}, **keys)


@pytest.fixture
def run_updates(opgauge, python_engine, write_cases):
    def run(command, cases, *flags):
        file = write_cases("my.Accumulate", *cases)
        return opgauge(command, file, "--engine", python_engine(UPDATES), *flags)

    return run


@pytest.mark.parametrize("flags", ["", "--mode operator", "--cache cold", "--no-guards"])
def test_each_timed_call_gets_the_original_values(run_updates, flags):
    three = {"first": {"alias": "a"}, "difference": {}, "second": {"alias": "b"}}
    cases = [
        updating("accumulate", "Accumulate", PAIR),
        updating("sort", "Sort", {"x": tensor(2000)}),
        updating("strided", "Accumulate", {**PAIR, "r": tensor(500, strides=[-3])}),
        case("two-of-three", {"a": tensor(9), "b": tensor(9)}, three, op="my.Exchange"),
    ]
    run = run_updates("bench", cases, "--baseline", "none", *flags.split(), *BRIEFLY)
    expect(run)
    assert all(one["latency_ms"] > 0 for one in run.cases.values())


def test_a_reference_can_be_the_baseline(run_updates):
    cases = [updating("a", "Accumulate", PAIR), updating("b", "SetRow", TABLE)]
    run = run_updates("bench", cases, "--baseline", "reference", *BRIEFLY)
    assert [c["baselines"][0]["reason"] for c in run.cases.values()] == [None, None]


def test_wrong_updates_fail_and_right_ones_pass(run_updates):
    zeros = {**TABLE, "table": tensor(64, 32, dist="cycle", values=[1, -0.0, 2])}
    halves = {"table": tensor(64, 32, dtype="float16"), "row": tensor(32, dtype="float16")}
    bounded = {"p": tensor(4000, domain=[0.5, 2]), "g": tensor(4000, domain=[-1, 1])}
    cases = [
        *(updating(how, "Accumulate", PAIR, how) for how in ["returns-only", "twice", "spoils"]),
        updating("one-ulp", "SetRow", TABLE, "one-ulp"),
        updating("one-half-ulp", "SetRow", halves, "one-ulp"),
        updating("within-tolerance", "SetRow", TABLE, "one-ulp", tolerance=0.1),
        updating("loses-signs", "SetRow", zeros, "loses-signs"),
        updating("tiny-update", "Step", bounded),
        updating("empty", "Accumulate", {"r": tensor(0), "x": tensor(0)}),
        updating("scalar", "Accumulate", {"r": tensor(), "x": tensor()}),
        case("no-alias", PAIR),
        case(
            "returns-the-alias", PAIR, {"y": {"alias": "r"}, "z": tensor(500)}, op="my.AddAndCopy"
        ),
    ]
    expect(
        run_updates("test", cases),
        {
            "returns-only": "wrong: .*in place",
            "twice": "wrong",
            "spoils": "wrong: changed its input 'x'",
            **dict.fromkeys(["one-ulp", "one-half-ulp", "within-tolerance"], r"wrong: .*\[5, 7\]"),
            "loses-signs": "wrong",
            "no-alias": 'wrong: .*"alias"',
        },
    )


def test_the_bytes_are_those_touched(run_updates):
    cases = [
        updating("row", "SetRow", TABLE),
        updating("whole", "Accumulate", PAIR),
        updating("stated", "SetRow", TABLE, bench={"bytes": "12 * numel(shapes.row)"}),
    ]
    run = run_updates("bench", cases, "--baseline", "none", *BRIEFLY)
    expect(run)
    counted = {name: one["bytes"] for name, one in run.cases.items()}
    assert counted == {"row": 2 * 4 * 32, "whole": 3 * 4 * 500, "stated": 12 * 32}


@pytest.mark.parametrize("mode", ["kernel", "operator"])
def test_frameworks_update_in_place(opgauge, write_cases, framework, mode):
    square, x = tensor(24, 24), {"y": {"alias": "x"}}
    symmetric = [node("Transpose", "x", "t"), node("Add", "x t", "y")]
    residual = [node("MatMul", "x w", "p"), node("Add", "p x", "y")]
    cases = write_cases(
        "ai.onnx.Add",
        case("first", {"a": square, "b": tensor(24)}, {"c": {"alias": "a"}}),
        case("second", {"a": tensor(24), "b": square}, {"c": {"alias": "B"}}),
        case("strided", {"x": tensor(24, 24, strides=[1, 30])}, x, op="Relu"),
        case("softmax", {"x": square}, x, op="Softmax"),
        case("transpose", {"x": square}, x, op="Transpose"),
        case("product", {"a": square, "b": weights(24, 24)}, {"y": {"alias": "a"}}, op="MatMul"),
        case("symmetric", {"x": square}, x, nodes=symmetric),
        case("residual", {"x": square, "w": weights(24, 24)}, x, nodes=residual),
    )
    expect(opgauge("bench", cases, *framework, "--baseline", "none", "--mode", mode, *BRIEFLY))


def test_a_starter_declines_to_work_in_place(opgauge, write_cases):
    assert opgauge("init", "--op", "Transpose", "--lang", "c").code == 0
    square = case("square", {"x": tensor(4, 4)}, {"y": {"alias": "x"}})
    run = opgauge("test", write_cases("Transpose", square), "--engine", "kernel.c")
    expect(run, otherwise="declined: not in place")


@pytest.mark.parametrize("engine", ["tuned", "tuned-gpu", "reference-cpu", "reference-gpu"])
def test_built_in_engines_update_in_place_or_decline(opgauge, write_cases, engine):
    cases = write_cases(
        "ai.onnx.Transpose", case("square", {"x": tensor(70, 70)}, {"y": {"alias": "x"}})
    )
    expect(opgauge("test", cases, "--engine", engine), otherwise="passed|declined|skipped")
