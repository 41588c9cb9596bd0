"""What hipDNN's nodes compute, against formulas in NumPy and against PyTorch's autograd."""

import math
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from cases.hipdnn_graphs import CHANNELS, Graph, X, sdpa, training_graphs

AUTOGRAD = Path(__file__).with_name("hipdnn_autograd.py")
DTYPES = {
    "float": np.float32,
    "half": np.float16,
    "bfloat16": ml_dtypes.bfloat16,
    "boolean": np.bool_,
    "int8": np.int8,
    "int32": np.int32,
    "fp8_e4m3": ml_dtypes.float8_e4m3fn,
    "fp8_e5m2": ml_dtypes.float8_e5m2,
    "fp8_e8m0": ml_dtypes.float8_e8m0fnu,
}


def failures(run, wanted="passed"):
    assert run.cases, run.stdout + run.stderr
    return {n: (c["status"], c["reason"]) for n, c in run.cases.items() if c["status"] != wanted}


@pytest.fixture
def store(tmp_path):
    """Writes a bundle with blobs: random inputs, and what `formula` makes of them by name."""
    random = np.random.default_rng(5)

    def write(name, graph, outputs, formula, low=-2.0, **given):
        graph.write(tmp_path / "quick" / f"{name}.json")

        def save(key, values):
            tensor = graph.tensors[key]
            stored = np.asarray(values).astype(DTYPES[tensor["data_type"]]).reshape(tensor["dims"])
            stored.tofile(tmp_path / "quick" / f"{name}.tensor{tensor['uid']}.bin")
            return stored.astype(np.float64)

        inputs = {
            key: save(key, given[key] if key in given else random.uniform(low, 2, tensor["dims"]))
            for key, tensor in graph.tensors.items()
            if key not in outputs.split() and not {"virtual", "value"} & tensor.keys()
        }
        results = formula(**inputs)
        for key, values in zip(outputs.split(), results if " " in outputs else [results]):
            save(key, values)

    return write


@pytest.fixture
def check_stored(opgauge):
    def check():
        run = opgauge("test", "quick", "--engine", "reference-cpu")
        assert failures(run) == {}
        assert {case["reference"] for case in run.cases.values()} == {"golden"}
        return run

    return check


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


erf = np.vectorize(math.erf)
UNARY = [
    ("abs", {}, np.abs),
    ("ceil", {}, np.ceil),
    ("elu_fwd", {"elu_alpha": 0.5}, lambda a: np.where(a > 0, a, 0.5 * np.expm1(a))),
    ("erf", {}, erf),
    ("exp", {}, np.exp),
    ("floor", {}, np.floor),
    ("gelu_fwd", {}, lambda a: a * (1 + erf(a / 2**0.5)) / 2),
    ("gelu_approx_tanh_fwd", {}, lambda a: a * sigmoid((8 / np.pi) ** 0.5 * (a + 0.044715 * a**3))),
    ("gen_index", {"axis_tensor_uid": 2}, lambda a: np.indices(a.shape)[2]),
    ("identity", {}, lambda a: a),
    ("log", {}, np.log),
    ("neg", {}, np.negative),
    ("reciprocal", {}, np.reciprocal),
    ("relu_fwd", {"relu_upper_clip": 1.5}, lambda a: a.clip(0, 1.5)),
    ("relu_fwd", {"relu_lower_clip": 0.1}, lambda a: a.clip(np.float32(0.1))),
    ("relu_fwd", {"relu_lower_clip_slope": 0.1}, lambda a: np.where(a > 0, a, a / 10)),
    (
        "relu_fwd",
        {"relu_lower_clip": 0.5, "relu_upper_clip": 1, "relu_lower_clip_slope": -2},
        lambda a: np.where(a > 0.5, a.clip(max=1), 0.5 - 2 * (a - 0.5)),
    ),
    ("rsqrt", {}, lambda a: a**-0.5),
    ("sigmoid_fwd", {}, sigmoid),
    ("sin", {}, np.sin),
    ("softplus_fwd", {}, lambda a: np.logaddexp(a, 0)),
    ("softplus_fwd", {"softplus_beta": 3}, lambda a: np.logaddexp(3 * a, 0) / 3),
    ("sqrt", {}, np.sqrt),
    ("swish_fwd", {"swish_beta": 2}, lambda a: a * sigmoid(2 * a)),
    ("tan", {}, np.tan),
    ("tanh_fwd", {}, np.tanh),
]
BINARY = {
    "add": np.add,
    "add_square": lambda a, b: a + b * b,
    "div": np.divide,
    "max_op": np.maximum,
    "min_op": np.minimum,
    "mul": np.multiply,
    "sub": np.subtract,
}
TRUTHS = {
    "cmp_eq": np.equal,
    "cmp_neq": np.not_equal,
    "cmp_ge": np.greater_equal,
    "cmp_gt": np.greater,
    "cmp_le": np.less_equal,
    "cmp_lt": np.less,
    "logical_and": np.logical_and,
    "logical_or": np.logical_or,
}


def test_every_forward_pointwise_mode(store, check_stored):
    def graph(mode, ports, result=None, **settings):
        made = Graph("half").tensor("a", X).tensor("y", X, result)
        made.tensor("b" if "=b" in ports else "", CHANNELS).tensor("c" if "=c" in ports else "", X)
        return made.node("Pointwise", f"in_0=a {ports} out_0=y", operation=mode, **settings)

    for number, (mode, settings, formula) in enumerate(UNARY):
        low = 0.1 if mode in ("log", "sqrt", "rsqrt") else -2
        store(f"{mode}-{number}", graph(mode, "", **settings), "y", lambda a, f=formula: f(a), low)
    for mode, formula in BINARY.items():
        store(mode, graph(mode, "in_1=b"), "y", lambda a, b, f=formula: f(a, b))
    few = np.arange(math.prod(X)) % 4 - 1
    for number, (mode, formula) in enumerate(TRUTHS.items()):
        made = graph(mode, "in_1=b", ["boolean", "half"][number % 2])
        store(mode, made, "y", lambda a, b, f=formula: f(a, b), a=few, b=[0, 1, 0.5])
    store("not", graph("logical_not", ""), "y", lambda a: a == 0, a=few)
    select = graph("binary_select", "in_1=b in_2=c", "float")
    store("select", select, "y", lambda a, b, c: np.where(c != 0, a, b), c=few)
    check_stored()


def test_the_forward_normalizations_give_their_statistics(store, check_stored):
    def inverse(values):
        return ((values**2).mean((2, 3), keepdims=True) + 0.25) ** -0.5

    def layer(x, scale, bias):
        mean = x.mean((2, 3), keepdims=True)
        return (x - mean) * inverse(x - mean) * scale + bias, mean, inverse(x - mean)

    def rms(x, scale, bias):
        return x * inverse(x) * scale + bias, inverse(x)

    for dtype in ("float", "bfloat16"):
        for kind, formula, statistics, dims, settings in (
            ("Layernorm", layer, "mean inv_variance", [4, 3], {"normalized_dim_count": 2}),
            ("RMSNorm", rms, "inv_rms", [4, 3, 1, 1], {"forward_phase": "TRAINING"}),
        ):
            graph = Graph(dtype).tensor("x y", X).tensor("scale bias", [1, 1, 6, 5], "float")
            graph.tensor(statistics, dims, "float").scalar("epsilon", 0.25)
            graph.node(kind, f"x y scale bias epsilon {statistics}", **settings)
            store(kind + dtype, graph, f"y {statistics}", formula)

    def batch(x, scale, bias, mean, variance):
        return (x - mean) / (variance + 0.25) ** 0.5 * scale + bias

    graph = Graph().tensor("x y", X).tensor("scale bias mean variance", CHANNELS)
    graph.scalar("epsilon", 0.25)
    graph.node("BatchnormInferenceAttributesVarianceExt", "x y scale bias mean variance epsilon")
    store("batch", graph, "y", batch, low=0)
    check_stored()


def test_a_virtual_tensor_keeps_its_own_range_and_rounding(store, check_stored):
    def graph(dtype, virtual):
        made = Graph(dtype).tensor("a y", [3]).tensor("square", [3], virtual, virtual=True)
        made.node("Pointwise", "in_0=square out_0=y", operation="sqrt")
        return made.node("Pointwise", "in_0=a in_1=a out_0=square", operation="mul")

    a = [1000, 1e-4, 3]
    store("wider", graph("half", "float"), "y", lambda a: a, a=a)
    store("narrower", graph("float", "half"), "y", lambda a: [np.inf, 0, 3], a=a)
    check_stored()


def test_block_scales(store, check_stored):
    def spread(scale, sizes, dims):
        return np.kron(scale, np.ones(sizes))[: dims[0], : dims[1]]

    for name, dtypes, sizes, settings in (
        ("rows", ("fp8_e4m3", "fp8_e8m0", "float"), [1, 4], {"block_size": [4]}),
        ("columns", ("int8", "half", "bfloat16"), [4, 1], {"block_size": [4, 1]}),
        ("tiles", ("fp8_e5m2", "fp8_e4m3", "half"), [2, 4], {"block_size": [2, 4]}),
        ("negative", ("half", "float", "float"), [1, 4], {"block_size": [4]}),
    ):
        graph = Graph().tensor("x", [6, 10], dtypes[0]).tensor("y", [6, 10], dtypes[2])
        graph.tensor("scale", [-(-6 // sizes[0]), -(-10 // sizes[1])], dtypes[1])
        negative = name == "negative"
        graph.node("BlockScaleDequantize", "x scale y", is_negative_scale=negative, **settings)

        def formula(x, scale, sizes=sizes, negative=negative):
            return x * spread(2**-scale if negative else scale, sizes, x.shape)

        store(name, graph, "y", formula, low=0.25)

    graph = Graph("fp8_e4m3").tensor("x", [4, 8]).tensor("b", [8, 3]).tensor("c", [4, 3], "half")
    graph.tensor("scale", [4, 2], "fp8_e8m0").tensor("a", [4, 8], "float", virtual=True)
    graph.node("BlockScaleDequantize", "x scale y=a", block_size=[4]).node("Matmul", "a b c")
    store("product", graph, "c", lambda x, b, scale: x * scale.repeat(4, 1) @ b, low=0.25)
    check_stored()


@pytest.mark.parametrize(("dtype", "values"), [("int4", [1, -2]), ("fp4_e2m1", [0.5, -4])])
def test_a_blob_holds_two_four_bit_values_to_a_byte(check_stored, tmp_path, dtype, values):
    graph = Graph().tensor("x", [1, 2], dtype).tensor("scale", [1, 1], value=3).tensor("y", [1, 2])
    graph.node("BlockScaleDequantize", "x scale y", block_size=[2])
    path = graph.write(tmp_path / "quick" / "packed.json")
    path.with_suffix(".tensor0.bin").write_bytes(bytes([0xE1]))
    (3 * np.array(values, np.float32)).tofile(path.with_suffix(".tensor2.bin"))
    check_stored()


def test_rounding_a_wider_virtual_tensor_needs_a_precision(opgauge, python_engine, tmp_path):
    graph = (
        Graph("half").tensor("a b bias y", [32, 32]).tensor("c", [32, 32], "float", virtual=True)
    )
    graph.node("Matmul", "a b c")
    graph.node("Pointwise", "in_0=c in_1=bias out_0=y", operation="add")
    path = graph.write(tmp_path / "graph.json")
    source = """
        @engine.kernel("*")
        def fused(a, b, bias, problem):
            return ((a.astype("f4") @ b.astype("f4")).astype("{}") + bias).astype("f2")
    """
    keeps, rounds = (python_engine(source.format(dtype), dtype) for dtype in ("f4", "f2"))
    assert failures(opgauge("test", path, "--engine", keeps)) == {}
    assert failures(opgauge("test", path, "--engine", rounds), "wrong") == {}
    (tmp_path / "half.toml").write_text('[meta]\nversion = 1\nprecision = "float16"\n')
    assert failures(opgauge("test", path, "--engine", rounds, "--test-config", "half.toml")) == {}


def test_a_framework_runs_a_fusion_that_needs_a_later_opset(opgauge, tmp_path):
    graph = Graph().tensor("a b y", [8, 8]).node("Matmul", "a b c")
    graph.node("Pointwise", "in_0=c out_0=y", operation="swish_fwd")
    run = opgauge("test", graph.write(tmp_path / "graph.json"), "--engine", "onnxruntime")
    assert failures(run) == {}


def test_attention_is_not_scaled_unless_the_graph_says_so(store, check_stored):
    def attend(q, k, v):
        weights = np.exp(q @ k.swapaxes(2, 3))
        return weights / weights.sum(3, keepdims=True) @ v

    graph = Graph().tensor("q k v o", [1, 2, 3, 4]).node("Sdpa", "q k v o", attn_scale_value=None)
    store("unscaled", graph, "o", attend)
    check_stored()


def test_saved_values_come_from_the_forward_pass_unless_the_metadata_draws_them(
    opgauge, python_engine, tmp_path
):
    engine = python_engine("""
        @engine.kernel("hipdnn.SdpaBackward")
        def backward(q, k, v, mask, o, do, stats, scale):
            scores = q @ k.repeat(2, 1).swapaxes(2, 3)
            if not np.allclose(np.exp(scores - stats).sum(3), 1, atol=1e-3):
                raise opgauge.Decline("the weights do not sum to 1")
            return np.zeros_like(q), np.zeros_like(k), np.zeros_like(v)
    """)
    graph = sdpa("float", backward=True)
    path = graph.write(tmp_path / "graph.json")
    assert opgauge("test", path, "--engine", engine).only["status"] == "wrong"
    recipe = f'{{"inputs": {{"{graph.tensors["stats"]["uid"]}": {{"lo": 5, "hi": 6}}}}}}'
    (tmp_path / "graph.meta.json").write_text(recipe)
    assert opgauge("test", path, "--engine", engine).only["status"] == "declined"


def test_training_graphs_replay_from_a_capture(opgauge, tmp_path):
    for name, graph in training_graphs("half").items():
        graph.write(tmp_path / "quick" / f"{name}.json")
    assert failures(opgauge("test", "quick", "--capture-bundles", "captured")) == {}
    assert failures(opgauge("test", "captured", "--engine", "reference-cpu")) == {}


@pytest.mark.parametrize("has_bugs", [False, True])
def test_autograd_passes_and_planted_bugs_fail(opgauge, torch_python, tmp_path, has_bugs):
    for dtype in ("float", "half", "bfloat16"):
        for name, graph in training_graphs(dtype).items():
            graph.write(tmp_path / "quick" / f"{name}-{dtype}.json")
    arguments = ("test", "quick", "--engine", AUTOGRAD, "--python", torch_python)
    run = opgauge(*arguments, env={"PLANT_BUGS": "1" if has_bugs else ""})
    assert failures(run, "wrong" if has_bugs else "passed") == {}


def test_every_further_public_bundle_is_accepted(opgauge, public_data):
    folder = public_data / "more" / "hipdnn" / "quick"
    run = opgauge("test", folder, "--skip-graph-validation", "--engine", "reference-cpu")
    assert failures(run) == {}
