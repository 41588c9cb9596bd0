"""The measured budget of an op of one's own, and errors that are judged as a whole."""

import pytest
from contract.stating import case, expect, tensor

# Each op as a model's author writes it. The kernel is the same in another precision or order.
MODELS = """
import torch
from torch.nn import functional as F

def rms_norm(x, w):
    return x * torch.rsqrt((x * x).mean(-1, keepdim=True) + 1e-6) * w

def layer_norm(x, w):
    centred = x - x.mean(-1, keepdim=True)
    return centred / ((centred * centred).mean(-1, keepdim=True) + 1e-5).sqrt() * w + w

def gelu(x):
    return 0.5 * x * (1 + torch.tanh(0.7978845608 * (x + 0.044715 * x * x * x)))

def softmax(x):
    weights = (x - x.amax(-1, keepdim=True)).exp()
    return weights / weights.sum(-1, keepdim=True)

def attention(q, k, v):
    return (q @ k.mT / 8).softmax(-1) @ v

def sdpa(q, k, v):
    return F.scaled_dot_product_attention(q, k, v, is_causal=True)

def mlp(x, gate, up, down):
    return (F.silu(x @ gate) * (x @ up)) @ down

def loss(x):
    return x.logsumexp(-1) - x[:, 3]

def norm_backward(x, dy):
    inverse = torch.rsqrt((x * x).mean(-1, keepdim=True) + 1e-6)
    return inverse * (dy - x * inverse * (dy * x * inverse).mean(-1, keepdim=True))

def scan(x):
    return x.cumsum(-1)

def run(model, inputs, precision):
    wide = {"own": inputs[0].dtype, "float32": torch.float32, "float64": torch.float64}[precision]
    return globals()[model](*(x.to(wide) for x in inputs))

@engine.reference("my.Model", tensors="torch")
def expected(*inputs, model, reference, kernel, gain):
    return run(model, inputs, reference).to(inputs[0].dtype)

@engine.kernel("my.Model", tensors="torch")
def computed(*inputs, model, reference, kernel, gain):
    return (run(model, inputs, kernel) * gain).to(inputs[0].dtype)
"""
SHAPES = {
    "rms_norm": [(16, 576), (576,)],
    "layer_norm": [(16, 300), (300,)],
    "gelu": [(4000,)],
    "softmax": [(8, 1000)],
    "attention": [(1, 2, 96, 64)] * 3,
    "sdpa": [(1, 2, 128, 64)] * 3,
    "mlp": [(16, 256), (256, 64), (256, 64), (64, 32)],
    "loss": [(64, 500)],
    "norm_backward": [(16, 300)] * 2,
    "scan": [(4, 2000)],
}


def model_case(model, dtype, reference, kernel, gain=1.0):
    inputs = {
        f"x{i}": tensor(*shape, dtype=dtype, dist="normal") for i, shape in enumerate(SHAPES[model])
    }
    attrs = {"model": model, "reference": reference, "kernel": kernel, "gain": gain}
    return case(f"{model}-{dtype}-{reference}-{kernel}-{gain}", inputs, attrs=attrs)


@pytest.fixture
def judge_models(opgauge, python_engine, write_cases, torch_python):
    def judge(cases):
        flags = ["--engine", python_engine(MODELS), "--python", torch_python, "--threads", 1]
        return opgauge("test", write_cases("my.Model", *cases), *flags)

    return judge


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_neither_a_kernels_nor_a_references_roundings_are_blamed(judge_models, dtype):
    pairs = [("float64", "own"), ("own", "float64")]
    expect(judge_models(model_case(model, dtype, *pair) for model in SHAPES for pair in pairs))


@pytest.mark.parametrize(
    ("dtype", "gain"), [("bfloat16", 1.02), ("float16", 0.99), ("float32", 1.0005)]
)
def test_a_small_common_factor_is_wrong(judge_models, dtype, gain):
    models = ["rms_norm", "layer_norm", "gelu", "softmax", "attention", "loss"]
    run = judge_models(model_case(model, dtype, "float64", "float32", gain) for model in models)
    expect(run, otherwise="wrong")


def test_a_known_op_two_percent_too_large_is_wrong(opgauge, python_engine, write_cases):
    engine = python_engine("""
        @engine.kernel("ai.onnx.Attention")
        def attention(q, k, v):
            scores = q.astype("f8") @ k.astype("f8").swapaxes(2, 3) / 8
            weights = np.exp(scores - scores.max(-1, keepdims=True))
            weights /= weights.sum(-1, keepdims=True)
            return (1.02 * weights @ v.astype("f8")).astype(q.dtype)
    """)
    inputs = dict.fromkeys("qkv", tensor(1, 1, 300, 64, dtype="bfloat16", dist="normal"))
    run = opgauge("test", write_cases("ai.onnx.Attention", case("a", inputs)), "--engine", engine)
    expect(run, otherwise="wrong: .*(it is 2% too large|always 1.02 times)")


def test_zeros_are_wrong_however_large_attentions_scores(opgauge, python_engine, write_cases):
    engine = python_engine("engine.kernel('ai.onnx.Attention')(lambda q, k, v: np.zeros_like(q))")
    inputs = {
        "q": tensor(1, 1, 1, 64, dtype="bfloat16", dist="constant", value=50),
        "k": tensor(1, 1, 6, 64, dtype="bfloat16", dist="constant", value=-50),
        "v": tensor(1, 1, 6, 64, dtype="bfloat16", min=1, max=2),
    }
    cases = write_cases("ai.onnx.Attention", case("a", inputs))
    expect(opgauge("test", cases, "--engine", engine, "--no-guards"), otherwise="wrong")


def test_truncation_draws_a_warning(opgauge, python_engine, write_cases):
    engine = python_engine("""
        @engine.kernel("ai.onnx.Mul")
        def multiply(a, b):
            product = a.astype("f4") * b.astype("f4")
            if a.ndim == 1:
                return product.astype(a.dtype)
            return (product.view("u4") >> 16).astype("u2").view(a.dtype)
    """)
    shapes = {"rounds": (600,), "truncates": (20, 30)}
    cases = [case(n, dict.fromkeys("ab", tensor(*s, dtype="bfloat16"))) for n, s in shapes.items()]
    run = opgauge("test", write_cases("ai.onnx.Mul", *cases), "--engine", engine)
    expect(run)
    assert run.cases["rounds"]["warnings"] == []
    assert "biased" in run.cases["truncates"]["warnings"][0]


def test_a_float32_judges_error_is_not_the_kernels(opgauge, python_engine, write_cases):
    engine = python_engine("""
        @engine.kernel("ai.onnx.ReduceSum")
        def total(x, keepdims):
            return np.array(x[: len(x) // 8 * 8].sum(dtype="f8"), "f4")
    """)
    cases = [
        case(name, {"x": tensor(length, dist="constant", value=0.1)}, attrs={"keepdims": 0})
        for name, length in {"exact": 200000, "drops-one": 200001}.items()
    ]
    path = write_cases("ai.onnx.ReduceSum", *cases)
    run = opgauge("test", path, "--engine", engine, "--reference", "onnxruntime")
    expect(run, {"drops-one": "wrong"})


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_data_movement_is_exact(opgauge, python_engine, write_cases, dtype):
    engine = python_engine("""
        @engine.reference("my.Join")
        def expected(a, b, off):
            return np.pad(np.hstack([a.T, b]), 1, constant_values=3)

        @engine.kernel("my.Join")
        def join(a, b, off):
            joined = np.pad(np.hstack([a.T, b]), 1, constant_values=3)
            if off:
                joined[5, 5] = np.nextafter(joined[5, 5], joined[0, 0])
            return joined
    """)
    inputs = dict.fromkeys("ab", tensor(20, 20, dtype=dtype))
    cases = [case(f"off-{off}", inputs, attrs={"off": off}) for off in (0, 1)]
    run = opgauge("test", write_cases("my.Join", *cases), "--engine", engine)
    expect(run, {"off-1": "wrong: .*1 of 924 elements differ"})


def test_a_budget_that_could_not_fail_is_not_used(opgauge, python_engine, write_cases):
    engine = python_engine("""
        engine.reference("my.Noise")(lambda x: np.sin(x.astype("f8") * 1e9))
        engine.kernel("my.Noise")(lambda x: np.cos(x * 1e9))
    """)
    cases = write_cases("my.Noise", case("a", {"x": tensor(500)}))
    expect(opgauge("test", cases, "--engine", engine), otherwise="wrong")
