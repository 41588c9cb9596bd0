"""What a case, an engine's TOML or a variant allows of the arithmetic inside, and its alignment."""

import pytest
from contract.stating import BRIEFLY, case, expect, tensor

# N picks the fault.
FAULTS = {"tf32": 16, "bfloat16": 17, "dropped": 18}
PRODUCT = """
def rounded(x, kept):
    half = 1 << 22 - kept
    return (x.view(np.uint32) + np.uint32(half) & np.uint32(2**32 - 2 * half)).view(np.float32)

@engine.reference("my.Product")
def expected(a, b):
    return a.astype(np.float64) @ b

@engine.kernel("my.Product", precision=PRECISION)
@engine.kernel("ai.onnx.MatMul", precision=PRECISION)
def product(a, b):
    kept = 7 if b.shape[1] == 17 else 10
    terms = slice(-1 if b.shape[1] == 18 else None)
    return rounded(a, kept)[:, terms] @ rounded(b, kept)[terms]
"""


def products(prefix="", op="MatMul", **keys):
    for fault, columns in FAULTS.items():
        inputs = {"a": tensor(64, 32, domain=[-4, 4]), "b": tensor(32, columns, domain=[-4, 4])}
        yield case(prefix + fault, inputs, op=op, **keys)


@pytest.fixture
def product(python_engine):
    return lambda precision=None: python_engine(
        PRODUCT.replace("PRECISION", repr(precision)), name=f"product_{precision}"
    )


def test_a_case_allows_its_precision_and_no_more(opgauge, write_cases, product):
    cases = write_cases(
        "MatMul",
        *products("plain-"),
        *products("tf32-", precision="tf32"),
        *products("bf16-", precision="bfloat16"),
        *products("own-plain-", "my.Product"),
        *products("own-tf32-", "my.Product", precision="tf32"),
    )
    run = opgauge("test", cases, "--engine", product())
    right = ["tf32-tf32", "bf16-tf32", "bf16-bfloat16", "own-tf32-tf32"]
    verdicts = {**dict.fromkeys(right, "passed"), "own-tf32-bfloat16": "passed|wrong"}
    expect(run, verdicts, otherwise="wrong")
    assert [run.cases[f"{n}-tf32"]["precision"] for n in ["plain", "tf32"]] == [None, "tf32"]


@pytest.mark.parametrize("place", ["file", "toml", "toml-rule", "variant"])
def test_other_places_state_it_too(opgauge, write_cases, product, place):
    strict = next(products("strict-", precision="float32"))
    heading = {"precision": "tf32"} if place == "file" else {}
    flags = [write_cases("MatMul", *products(), strict, **heading)]
    flags += ["--engine", product("tf32" if place == "variant" else None)]
    if place.startswith("toml"):
        rule = '[[tolerance_overrides]]\nfilters = ["*"]\n' if place == "toml-rule" else ""
        (opgauge.folder / "e.toml").write_text(f'[meta]\nversion = 1\n{rule}precision = "tf32"\n')
        flags += ["--test-config", "e.toml"]
    run = opgauge("test", *flags)
    # Only a rule outranks the case's own.
    overruled = "passed" if place == "toml-rule" else "wrong"
    expect(run, {"tf32": "passed", "strict-tf32": overruled}, otherwise="wrong")
    assert run.cases["tf32"]["precision"] == "tf32"


def test_a_baseline_is_held_to_its_own_precision(opgauge, write_cases, product):
    flags = ["--engine", "reference-cpu", "--baseline", f"{product('tf32')},{product()}"]
    run = opgauge("bench", write_cases("MatMul", next(products())), *flags, *BRIEFLY)
    assert [one["status"] for one in run.only["baselines"]] == ["passed", "wrong"]


@pytest.mark.parametrize("mode", ["kernel", "operator"])
def test_a_python_variant_gets_its_alignment(opgauge, python_engine, write_cases, mode):
    engine = python_engine("""
        @engine.kernel("ai.onnx.Abs", alignment=128)
        def absolute(x, out):
            assert x.ctypes.data % 128 == out.ctypes.data % 128 == 0
            np.abs(x, out=out)
    """)
    cases = write_cases(
        "Abs",
        case("dense", {"x": tensor(37)}),
        case("backward", {"x": tensor(37, strides=[-3])}, {"y": {"strides": [-1]}}),
        case("constant", {"x": tensor(37, constant=True)}),
        case("in-place", {"x": tensor(37)}, {"y": {"alias": "x"}}),
    )
    flags = ["--engine", engine, "--baseline", "none", "--mode", mode]
    expect(opgauge("bench", cases, *flags, *BRIEFLY))


@pytest.mark.parametrize(
    ("setting", "cause"), [("alignment=48", "power of two"), ("precision='tf23'", "'tf32'")]
)
def test_a_variants_bad_setting_is_named(opgauge, python_engine, write_cases, setting, cause):
    engine = python_engine(f'engine.kernel("ai.onnx.Abs", {setting})(lambda x: np.abs(x))')
    run = opgauge("test", write_cases("Abs", case("a", {"x": tensor(3)})), "--engine", engine)
    assert run.code != 0
    assert cause in run.stdout + run.stderr
