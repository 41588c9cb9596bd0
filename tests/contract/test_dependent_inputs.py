"""Inputs that must agree with each other: `derive` in a case, and @engine.inputs."""

from contract.stating import BRIEFLY, case, expect, node, tensor, weights

DERIVED = """
@engine.reference("my.SoftmaxBackward")
def expected(y, dy, how=""):
    y = y.astype(np.float64)
    return opgauge.Within(y * (dy - (y * dy).sum(1, keepdims=True)), 1e-5 * np.abs(dy).max())

kept = {}

@engine.kernel("my.SoftmaxBackward")
def backward(y, dy, how=""):
    assert np.allclose(y.sum(1), 1, atol=1e-4) and (y >= 0).all(), "y is no softmax"
    y = kept.setdefault(how, y.copy()) if how == "stale" else y
    return y * (dy - (y * dy).sum(1, keepdims=True))

@engine.reference("my.Quantize")
def quantize(w):
    scales = np.maximum(np.abs(w).max(1) / 7, 1e-30)
    return np.rint(w / scales[:, None]).astype(np.int8), scales

@engine.reference("my.Dequantize")
def dequantized(codes, scales):
    return codes.astype(np.float64) * scales[:, None]

@engine.kernel("my.Dequantize")
def dequantize(codes, scales):
    codes = codes.astype(np.float32)
    assert (np.abs(codes).max(1)[scales > 1e-29] == 7).all(), "these codes were not quantised"
    return codes * scales[:, None]

@engine.reference("my.TanhBackward")
def slope(x, y):
    return opgauge.Within(1 - np.tanh(x.astype(np.float64)) ** 2, 1e-5)

@engine.kernel("my.TanhBackward")
def tanh_backward(x, y):
    return 1 - y * y

@engine.reference("my.Broken")
def broken(x):
    raise ValueError("no such luck")
"""


def softmax_backward(name, op="Softmax", **keys):
    derive = {"inputs": {"x": tensor(6, 20, domain=[-9, 9])}, "nodes": [node(op, "x", "y")]}
    inputs = {"y": tensor(6, 20), "dy": tensor(6, 20, domain=[-9, 9])}
    return case(name, inputs, op="my.SoftmaxBackward", derive=derive, **keys)


def dequantize(name, make=tensor):
    nodes = [node("Transpose", "w", "rows"), node("my.Quantize", "rows", "codes scales")]
    derive = {"inputs": {"w": tensor(33, 5, domain=[-9, 9])}, "nodes": nodes}
    inputs = {"codes": make(5, 33, dtype="int4"), "scales": make(5)}
    return case(name, inputs, {"y": tensor(5, 33)}, op="my.Dequantize", derive=derive)


TANH = case(
    "from-an-input",
    {"x": tensor(99), "y": tensor(99)},
    op="my.TanhBackward",
    derive={"nodes": [node("ai.onnx.Tanh", "x", "y")]},
)
SOUND = [softmax_backward("built-in"), dequantize("own"), dequantize("constant", weights), TANH]


def test_nodes_compute_inputs_in_every_draw(opgauge, python_engine, write_cases):
    cases = write_cases(
        "my.Op",
        *SOUND,
        softmax_backward("stale", attrs={"how": "stale"}),
        softmax_backward("unknown", "my.Nothing"),
        softmax_backward("broken", "my.Broken"),
    )
    run = opgauge(
        "bench", cases, "--engine", python_engine(DERIVED), "--baseline", "none", *BRIEFLY
    )
    verdicts = {
        "stale": "wrong",
        "unknown": "error: .*derive.*nothing computes my.Nothing.*@engine.reference",
        "broken": "error: .*derive.*no such luck",
    }
    expect(run, verdicts)
    assert [run.lasting_warnings(run.cases[one["name"]]) for one in SOUND] == [[]] * len(SOUND)


def test_a_capture_keeps_the_derivation(opgauge, python_engine, write_cases):
    cases = write_cases("my.Op", *SOUND, softmax_backward("stale", attrs={"how": "stale"}))
    engine = python_engine(DERIVED)
    expect(opgauge("test", cases, "--engine", engine, "--capture-bundles", "captured"))
    expect(opgauge("test", "captured", "--engine", engine), {"stale": "wrong"})


SEGMENTS = """
@engine.inputs("my.SegmentMax")
def draw(rng, N, S, how=""):
    starts = np.sort(np.append(rng.choice(np.arange(1, N), S - 1, replace=False), 0))
    return {
        "": {"starts": starts},
        "stale": {"starts": starts},
        "tuple": (rng.normal(size=N), starts),
        "misspelt": {"strats": starts},
        "short": {"starts": starts[1:]},
        "fractions": {"starts": starts / 2},
        "too-large": {"starts": starts + 2**40},
    }[how]

@engine.reference("my.SegmentMax")
def expected(x, starts, how=""):
    return np.array([part.max() for part in np.split(x, starts[1:])])

kept = {}

@engine.kernel("my.SegmentMax")
def segment_max(x, starts, how=""):
    assert starts[0] == 0 and (np.diff(starts) > 0).all() and starts[-1] < len(x), starts
    return np.maximum.reduceat(x, kept.setdefault(0, starts.copy()) if how == "stale" else starts)
"""


def segments(name, how="", **starts):
    inputs = {"x": tensor("N"), "starts": tensor("S", dtype="int32", **starts)}
    dims = {"N": {"value": 90, "min": 12}, "S": {"value": 7, "max": 12}}
    return case(name, inputs, dims=dims, attrs={"how": how})


def test_a_hook_draws_inputs_that_agree(opgauge, python_engine, write_cases):
    failed = "error: @engine.inputs failed: .*"
    verdicts = {
        "tuple": "passed",
        "stale": "wrong",
        "misspelt": failed + "'strats'",
        "short": failed + r"shape \[6\] for 'starts'",
        "fractions": failed + "float64 for 'starts'",
        "too-large": failed + "int32 cannot hold",
        "raises": "error: .*KeyError",
    }
    cases = write_cases(
        "my.SegmentMax",
        segments("by-name"),
        segments("constant", constant=True),
        segments("stored", dist="values", values=[0, 1, 2, 3, 5, 8, 13]),
        *(segments(how, how) for how in verdicts),
        case("no-dims", {"x": tensor(90), "starts": tensor(7, dtype="int32")}),
    )
    verdicts["no-dims"] = failed + "takes 'N'.*'dims'"
    flags = ["--engine", python_engine(SEGMENTS), "--baseline", "none"]
    expect(opgauge("bench", cases, *flags, *BRIEFLY), verdicts)


def test_a_hook_follows_fuzzed_dims_and_may_be_the_references(opgauge, python_engine, write_cases):
    kernel = python_engine(SEGMENTS[SEGMENTS.index("kept = {}") :], name="kernel")
    flags = ["--engine", kernel, "--reference", python_engine(SEGMENTS), "--fuzz", 8, "--seed", 1]
    run = opgauge("test", write_cases("my.SegmentMax", segments("a")), *flags)
    expect(run)
    assert len({one["dims"]["N"] for one in run.cases.values()}) > 2
