"""Named extents and domains: formulas, sweeps, fuzzing and shrinking."""

import shlex

from contract.stating import BRIEFLY, case, expect, tensor

BLOCK_SUMS = """
@engine.reference("my.BlockSums")
def expected(x, scales, block, fault=0):
    return x.astype(np.float64).reshape(*scales.shape, block).sum(-1) * scales

@engine.kernel("my.BlockSums")
def block_sums(x, scales, block, fault=0):
    assert x.shape[1] % 8 == 0 and 2 <= len(x) <= 40, "outside the dims' rules"
    sums = (x.reshape(*scales.shape, block).sum(-1, np.float64) * scales).astype(np.float32)
    if fault and len(x) >= 5:
        sums[-1] = 0
    return sums
"""


def block_sums(name, fault=0, **keys):
    dims = {
        "M": {"value": 4, "min": 2, "max": 40},
        "blocks": "K / 8",
        "K": {"value": 64, "multipleOf": 8},
    }
    inputs = {
        "x": tensor("M", "K", domain=[0.5, 2]),
        "scales": tensor("M", "blocks", domain=[1, 2]),
    }
    attrs = {"block": {"formula": "K / blocks"}, "fault": fault}
    return case(name, inputs, {"y": tensor("M", "K / 8")}, dims=dims, attrs=attrs, **keys)


def test_sweeps_vary_dims_and_keep_their_rules(opgauge, python_engine, write_cases):
    swept = block_sums("s", sweep={"M": [2, 3], "dims.K": [16, 20]}, bench={"bytes": "4 * M * K"})
    flags = ["--engine", python_engine(BLOCK_SUMS), "--baseline", "none", *BRIEFLY]
    run = opgauge("bench", write_cases("my.BlockSums", swept), *flags)
    expect(run, dict.fromkeys(["s-M=2-K=20", "s-M=3-K=20"], "invalid: .*(multiple|whole)"))
    result = run.cases["s-M=3-K=16"]
    assert result["dims"] == {"M": 3, "blocks": 2, "K": 16}
    assert result["sweep"] == {"dims.M": "3", "dims.K": "16"}
    assert [one["shape"] for one in result["inputs"]] == [[3, 16], [3, 2]]
    assert result["bytes"] == 4 * 3 * 16


def test_fuzzing_an_own_op_keeps_to_the_rules(opgauge, python_engine, write_cases):
    cases = write_cases("my.BlockSums", block_sums("a"))
    run = opgauge("test", cases, "--engine", python_engine(BLOCK_SUMS), "--fuzz", 12, "--seed", 1)
    expect(run)
    assert len({tuple(one["dims"].values()) for one in run.cases.values()}) >= 6


def test_a_fuzzed_failure_shrinks_and_replays(opgauge, python_engine, write_cases):
    flags = [write_cases("my.BlockSums", block_sums("a", 1)), "--engine", python_engine(BLOCK_SUMS)]
    run = opgauge("test", *flags, "--fuzz", 3, "--seed", 1)
    failures = [one for one in run.cases.values() if one["failed"]]
    assert failures
    for failure in failures:
        assert (failure["status"], failure["dims"]) == ("wrong", {"M": 5, "blocks": 1, "K": 8})
    again = opgauge(*shlex.split(failures[0]["replay"])[1:])
    assert (again.only["status"], again.only["dims"]) == ("wrong", failures[0]["dims"])


def test_fuzzing_without_dims_says_what_to_add(opgauge, python_engine, write_cases):
    cases = write_cases("my.BlockSums", case("a", {"x": tensor(4, 8), "scales": tensor(4, 1)}))
    run = opgauge("test", cases, "--engine", python_engine(BLOCK_SUMS), "--fuzz", 3)
    assert run.code == 1
    assert '"dims"' in run.stderr


def test_every_draw_stays_inside_the_domain(opgauge, python_engine, write_cases):
    engine = python_engine("""
        @engine.reference("my.Same")
        def expected(x):
            return x.copy()

        @engine.kernel("my.Same")
        @engine.kernel("ai.onnx.Abs")
        def inside(x):
            assert ((x >= 3) & (x <= 9)).all(), x
            return x.copy()

        @engine.kernel("ai.onnx.Unique")
        def unique(x):
            return np.unique(inside(x))
    """)
    cases = [
        case(f"{op}-{dtype}-{kind}", {"x": tensor(200, dtype=dtype, domain=[3, 9], **fill)}, op=op)
        for op in ["my.Same", "Abs", "Unique"]
        for dtype in ["float16", "int32"]
        for kind, fill in {
            "default": {},
            "wider": {"dist": "normal", "scale": 9},
            "listed": {"dist": "cycle", "values": [3, 9]},
        }.items()
    ]
    cases += [
        case("formula", {"x": tensor("N", domain=["N - 2", "N + 4"])}, dims={"N": 5}),
        case("outside", {"x": tensor(2, domain=[3, 9], dist="values", values=[3, 10])}),
    ]
    file = write_cases("Abs", *cases)
    run = opgauge("bench", file, "--engine", engine, "--baseline", "none", *BRIEFLY)
    expect(run, {"outside": "invalid: .*10 lies outside its domain"})
    fuzzed = opgauge("test", file, "--engine", engine, "--filter", "*default", "--fuzz", 20)
    expect(fuzzed, otherwise="passed|declined")
