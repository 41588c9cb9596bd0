"""Shapes from real models, for the ops that take most of their time."""

from __future__ import annotations

from family_cases.notation import Cases, Json, case, of, stored, weights
from family_cases.products import quantised, without_scales

HIDDEN = [8, 128, 768]  # BERT-base, 8 sequences of 128 tokens
FEED_FORWARD = [8, 128, 3072]
SCORES = [8, 12, 128, 128]
FEATURES = [8, 64, 56, 56]  # ResNet-50's first stage
LOGITS = [32, 50257]  # GPT-2's vocabulary
HALVES = ["float32", "float16"]
INDICES = {"dtype": "int64"}


def normal(shape: list[int]) -> Json:
    return of(*shape, dist="normal")


def elementwise() -> Cases:
    for op in ("Gelu", "Erf", "Tanh", "Sigmoid", "Exp", "Neg", "Softplus"):
        yield op, case("bert-feed-forward", {"x": normal(FEED_FORWARD)}, HALVES)
    for op in ("HardSwish", "HardSigmoid", "LeakyRelu", "Elu"):
        yield op, case("resnet50-features", {"x": normal(FEATURES)}, HALVES)
    for op in ("Sqrt", "Log", "Reciprocal", "Sin", "Cos"):
        yield op, case("bert-hidden", {"x": of(*HIDDEN, min=0.01, max=4)}, HALVES)
    by_row = {"a": normal(HIDDEN), "b": of(*HIDDEN[:2], 1, min=0.5, max=2)}
    for op in ("Sub", "Div", "Max", "Min", "Equal", "Greater", "Less"):
        yield op, case("bert-hidden-by-row", by_row, HALVES)
    yield "Pow", case("bert-squares", {"x": normal(HIDDEN), "y": stored(2)}, HALVES)
    yield "Clip", case("mobilenet-relu6", {"x": normal([8, 96, 56, 56])}, HALVES, min=0, max=6)
    yield "Cast", case("bert-to-half", {"x": normal(FEED_FORWARD)}, to="float16")
    masked = {"mask": of(1, 1, 128, 128, dtype="bool"), "x": normal(SCORES), "y": of()}
    yield "Where", case("bert-masked-scores", masked, HALVES)
    biased = {"x": normal(FEED_FORWARD), "bias": weights(3072)}
    yield "com.microsoft.BiasGelu", case("bert-feed-forward", biased, HALVES)
    settings = {"scale": stored(0.02), "zero_point": stored(128, "uint8")}
    yield "QuantizeLinear", case("resnet50-features", {"x": normal(FEATURES)} | settings)
    codes = {"x": of(*FEATURES, dtype="uint8", min=0, max=255)}
    yield "DequantizeLinear", case("resnet50-features", codes | settings)
    yield "DynamicQuantizeLinear", case("bert-hidden", {"x": normal(HIDDEN)})


def reductions() -> Cases:
    for op in ("ReduceMean", "ReduceSum", "ReduceMax", "ReduceL2"):
        yield op, case("bert-rows", {"x": normal(HIDDEN)}, HALVES, axes=[-1])
        yield op, case("bert-over-tokens", {"x": normal(HIDDEN)}, axes=[1])
    logits = {"x": normal(LOGITS)}
    yield "ArgMax", case("gpt2-greedy", logits, HALVES, axis=-1)
    yield "TopK", case("gpt2-top-50", logits, k=50)
    yield "LogSoftmax", case("gpt2-logits", logits, HALVES)
    yield "CumSum", case("gpt2-nucleus", {"x": of(*LOGITS, min=0, max=4e-5)}, axis=-1)
    yield "SoftmaxCrossEntropyLoss", case("gpt2-loss", logits | {"labels": of(32, **INDICES)})
    yield "GlobalAveragePool", case("resnet50-head", {"x": normal([8, 2048, 7, 7])}, HALVES)
    image = {"x": normal([2, 320, 64, 64]), "scale": weights(320), "bias": weights(320)}
    yield "GroupNormalization", case("stable-diffusion", image, HALVES, num_groups=32)
    yield "InstanceNormalization", case("style-transfer", image, HALVES)
    skip = {
        "x": normal(HIDDEN),
        "skip": normal(HIDDEN),
        "gamma": weights(768),
        "beta": weights(768),
    }
    yield "com.microsoft.SkipLayerNormalization", case("bert-residual", skip, HALVES)


def movement() -> Cases:
    tokens = {"data": weights(30522, 768), "indices": of(8, 128, **INDICES)}
    yield "Gather", case("bert-embeddings", tokens)
    yield "Reshape", case("bert-heads", {"x": normal(HIDDEN)}, shape=[8, 128, 12, 64])
    yield "Concat", case("densenet", {"a": normal(FEATURES), "b": normal([8, 32, 56, 56])}, axis=1)
    cache = {"past": normal([8, 12, 511, 64]), "new": normal([8, 12, 1, 64])}
    yield "Concat", case("gpt2-key-cache", cache, axis=2)
    yield "Split", case("gpt2-qkv", {"x": normal([8, 128, 2304])}, axis=2, num_outputs=3)
    modes = {"mode": ["constant", "reflect"]}
    yield (
        "Pad",
        case("resnet50-border", {"x": normal(FEATURES)}, pads=[0, 0, 1, 1] * 2, sweep=modes),
    )
    yield "Tile", case("llama-key-heads", {"x": normal([8, 1, 512, 128])}, repeats=[1, 4, 1, 1])
    yield "DepthToSpace", case("super-resolution", {"x": normal(FEATURES)}, blocksize=2)
    edges = {"data": of(4096, 128), "indices": of(16384, 1, **INDICES), "updates": of(16384, 128)}
    yield "ScatterND", case("graph-messages", edges, reduction="add")


def products() -> Cases:
    for name, rows, terms, columns in (("bert-layer", 512, 768, 3072), ("vgg-head", 1, 4096, 1000)):
        layer = {"a": normal([rows, terms]), "b": weights(columns, terms), "c": weights(columns)}
        yield "Gemm", case(name, layer, transB=1)
    heads = {"q": normal([8, 128, 12, 64]), "k": normal([8, 128, 12, 64])}
    yield "Einsum", case("bert-scores", heads, equation="bqhd,bkhd->bhqk")
    image = {"x": normal([1, 128, 56, 56]), "w": weights(128, 64, 2, 2)}
    yield "ConvTranspose", case("u-net-upsampling", image, strides=[2, 2])
    matrices = quantised("a", [128, 768], "uint8") | quantised("b", [768, 3072], "uint8")
    matrices["b"] |= {"constant": True}
    yield "MatMulInteger", case("bert-layer", without_scales(matrices))
    codes = of(2048, 64, 16, dtype="uint8", min=0, max=255, constant=True)
    for name, rows in (("llama-1b-decode", 1), ("llama-1b-prefill", 64)):
        inputs = {"A": normal([rows, 2048]), "B": codes, "scales": of(2048, 64, constant=True)}
        yield "com.microsoft.MatMulNBits", case(name, inputs, K=2048, N=2048, block_size=32)
    tables = {"cos_cache": of(2048, 64, constant=True), "sin_cache": of(2048, 64, constant=True)}
    rotated = {"x": normal([1, 32, 512, 128])} | tables | {"position_ids": of(1, 512, **INDICES)}
    yield "RotaryEmbedding", case("llama-prefill", rotated, HALVES)


def cases() -> Cases:
    for family in (elementwise, reductions, movement, products):
        yield from family()
