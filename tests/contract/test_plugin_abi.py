"""Weights, aliases, packed elements and alignment as C sees them, on the host and on devices."""

import pytest
from contract.stating import BRIEFLY, HERE, case, expect, tensor, weights

OPERANDS = {"r": tensor(1001), "w": weights(1001)}
IN_PLACE = {"sum": {"alias": "r"}}
ACCUMULATE = """
@engine.reference("my.Accumulate")
def accumulate(r, w, fault=0):
    return r.astype(np.float64) + w
"""


@pytest.mark.parametrize("engine", ["on-host", "on-card"])
def test_weights_and_aliases(opgauge, python_engine, write_cases, compile_plugin, engine):
    faults = {
        "honest": "passed",
        "packs-once": "wrong: .*prepared again",
        "spoils-in-prepare": "wrong: changed its input 'w' in prepare",
        "spoils-in-call": "wrong: changed its input 'w'",
        "writes-past-end": "wrong: wrote out of bounds",
    }
    cases = write_cases(
        "my.Accumulate",
        *(case(name, OPERANDS, IN_PLACE, attrs={"fault": n}) for n, name in enumerate(faults)),
        case("unmarked", {**OPERANDS, "w": tensor(1001)}, IN_PLACE),
        case("out-of-place", OPERANDS, {"sum": tensor(1001)}),
    )
    flags = ["--engine", compile_plugin(HERE / "accumulate.c"), "--test-engine", engine]
    flags += ["--reference", python_engine(ACCUMULATE), "--baseline", "none"]
    run = opgauge("bench", cases, *flags, *BRIEFLY)
    declined = {"unmarked": "declined: w has no data", "out-of-place": "declined: in place only"}
    expect(run, faults | declined)
    honest = run.cases["honest"]
    assert honest["prepare_ms"] > 0
    assert [one["constant"] for one in honest["inputs"]] == [False, True]


def test_weights_and_aliases_on_opencl(
    opgauge, python_engine, write_cases, compile_plugin, built, opencl
):
    built("opencl_abs.so")  # so the headers are there
    plugin = compile_plugin(HERE / "accumulate_opencl.c", "-l:libOpenCL.so.1")
    cases = write_cases("my.Accumulate", case("a", OPERANDS, IN_PLACE))
    flags = ["--engine", plugin, "--reference", python_engine(ACCUMULATE), "--baseline", "none"]
    expect(opgauge("bench", cases, *flags, "--mode", "operator", *BRIEFLY))


def test_weights_and_aliases_on_cuda(opgauge, python_engine, write_cases, mock_cuda):
    engine = python_engine(
        ACCUMULATE
        + """
import dataclasses
from opgauge._dlpack import borrow

def on_host(tensor):  # the mock driver's memory is the host's
    assert tensor.__dlpack_device__() == (2, 0)
    lent = borrow(tensor)
    region = dataclasses.replace(lent.region, device_type=1)
    return np.from_dlpack(dataclasses.replace(lent, region=region))

first = {}

@engine.prepare("my.Accumulate", device="cuda")
def prepare(r, w, fault=0):
    packed = on_host(w.data).copy()
    packed = first.setdefault("w", packed) if fault else packed
    def run(r, w):
        on_host(r)[...] += packed
    return run
"""
    )
    stale = case("stale", OPERANDS, IN_PLACE, attrs={"fault": 1})
    cases = write_cases("my.Accumulate", case("honest", OPERANDS, IN_PLACE), stale)
    run = opgauge("bench", cases, "--engine", engine, "--baseline", "none", *BRIEFLY, env=mock_cuda)
    expect(run, {"stale": "wrong: .*prepared again"})


@pytest.fixture
def run_small(opgauge, python_engine, write_cases, compile_plugin):
    reference = python_engine("""
        import ml_dtypes

        @engine.reference("*")
        def same_bits(x, problem):
            name = problem.outputs[0].dtype
            bits = min(int(n[-1]) for n in (x.dtype.name[:6].rstrip("_"), name[:6].rstrip("_")))
            return (x.view(np.uint8) & (1 << bits) - 1).view(getattr(ml_dtypes, name, name))
    """)
    flags = ["--engine", compile_plugin(HERE / "small_kernels.c"), "--reference", reference]

    def run(*cases, more=("test",)):
        return opgauge(*more, write_cases("my.Repack", *cases), *flags)

    return run


def test_elements_are_packed_from_the_lowest_bit(run_small):
    layouts = {
        "one": ([], []),
        "odd": ([3, 7], [7, 1]),
        "turned": ([3, 7], [1, 3]),
        "gaps": ([3, 5], [17, 3]),
        "backward": ([3, 5], [-5, -1]),
    }
    cases = []
    for dtype in ["int4", "uint4", "int2", "uint2", "float4_e2m1fn"]:
        for name, (shape, strides) in layouts.items():
            packed = tensor(*shape, dtype=dtype, strides=strides)
            whole = tensor(*shape, dtype="uint8")
            cases.append(case(f"from-{dtype}-{name}", {"x": packed}, {"y": whole}))
            cases.append(case(f"to-{dtype}-{name}", {"x": whole}, {"y": packed}))
    expect(run_small(*cases))


BYTES = tensor(37, dtype="uint8")


@pytest.mark.parametrize("mode", ["kernel", "operator"])
def test_a_declared_alignment_is_kept(run_small, mode):
    cases = [
        case(op, {"x": BYTES}, {"y": BYTES}, op=f"my.{op}") for op in ["Aligned", "Undeclared"]
    ]
    run = run_small(*cases, more=["bench", "--baseline", "none", "--mode", mode, *BRIEFLY])
    expect(run, {"Undeclared": "error: .*not aligned"})


def test_what_else_the_abi_tells(run_small):
    run = run_small(
        case("unshaped", {"x": BYTES}, {"y": {}}, op="my.Blind"),
        case("shaped", {"x": BYTES}, {"y": BYTES}, op="my.Blind"),
        case("narrow", {"x": BYTES}, {"y": BYTES}, op="my.Narrow"),
        case("bool", {"x": BYTES}, op="my.Tell", attrs={"causal": True}),
        case("number", {"x": BYTES}, op="my.Tell", attrs={"causal": 1}),
        case("precision", {"x": BYTES}, op="my.Tell", precision="bf16"),
    )
    expect(
        run,
        {
            "unshaped": "crashed: .*the shape of output 'y' is not known.*allocate_output",
            "bool": "declined: a bool",
            "number": "declined: a number",
            "precision": "declined: bfloat16",
        },
    )
    assert run.cases["narrow"]["precision"] == "tf32"
