"""Edge cases of Gemm, Einsum, ConvTranspose, the quantised products and RotaryEmbedding."""

from __future__ import annotations

from family_cases.notation import FLOATS, Cases, Json, case, of, stored

EQUATIONS = {
    "batched": ("bij,bjk->bik", [[3, 5, 17], [3, 17, 7]]),
    "scores": ("bqhd,bkhd->bhqk", [[2, 5, 3, 8], [2, 7, 3, 8]]),
    "implicit": ("ij,kj", [[5, 17], [7, 17]]),
    "ellipsis": ("...ij,...jk->...ik", [[2, 1, 3, 5], [1, 4, 5, 7]]),
    "diagonal": ("bii->bi", [[3, 5, 5]]),
    "sum": ("ijk->j", [[3, 5, 7]]),
    "outer": ("i,j->ji", [[5], [7]]),
    "three": ("ij,jk,kl->il", [[3, 5], [5, 7], [7, 4]]),
}


def dense() -> Cases:
    factors = {"a": of(7, 33), "b": of(33, 17)}
    yield "Gemm", case("dtypes", factors | {"c": of(17)}, FLOATS)
    square = {"a": of(9, 9), "b": of(9, 9), "c": of(9, 1)}
    yield "Gemm", case("transposes", square, sweep={"transA": [0, 1], "transB": [0, 1]})
    yield "Gemm", case("factors", factors | {"c": of(7, 17)}, alpha=0.3, sweep={"beta": [0, -2]})
    yield "Gemm", case("no-bias", factors)
    yield "Gemm", case("long-sum", {"a": of(2, 4099), "b": of(3, 4099), "c": of()}, transB=1)
    for name, (equation, shapes) in EQUATIONS.items():
        inputs = {f"x{slot}": of(*shape) for slot, shape in enumerate(shapes)}
        dtypes = [*FLOATS, "int64"] if name == "batched" else ["float32"]
        yield "Einsum", case(name, inputs, dtypes, equation=equation)


def transposed_convolutions() -> Cases:
    image = {"x": of(2, 4, 5, 6), "w": of(4, 3, 3, 2)}
    forms: dict[str, Json] = {
        "padded": {"strides": [2, 3], "pads": [1, 0, 2, 1], "output_padding": [1, 2]},
        "dilated": {"dilations": [2, 3]},
        "grouped": {"group": 2},
        "same-upper": {"strides": [2, 2], "auto_pad": "SAME_UPPER"},
        "same-lower": {"strides": [2, 2], "auto_pad": "SAME_LOWER"},
        "output-shape": {"strides": [2, 2], "output_shape": [10, 11]},
    }
    yield "ConvTranspose", case("dtypes", image | {"b": of(3)}, FLOATS, strides=[2, 2])
    for name, attributes in forms.items():
        yield "ConvTranspose", case(name, image) | {"attrs": attributes}
    yield "ConvTranspose", case("one-axis", {"x": of(1, 3, 17), "w": of(3, 2, 5)}, strides=[4])
    yield "ConvTranspose", case("three-axes", {"x": of(1, 2, 3, 4, 5), "w": of(2, 3, 2, 2, 3)})


def quantised(name: str, shape: list[int] | None, dtype: str, *channels: int) -> Json:
    """A tensor with its scale and zero point, or those two alone."""
    low, high = (0, 255) if dtype == "uint8" else (-128, 127)
    values = {} if shape is None else {name: of(*shape, dtype=dtype, min=low, max=high)}
    return values | {
        f"{name}_scale": of(*channels, dtype="float32"),
        f"{name}_zero_point": of(*channels, dtype=dtype),
    }


def without_scales(inputs: Json) -> Json:
    return {name: tensor for name, tensor in inputs.items() if "scale" not in name}


def quantised_products() -> Cases:
    for data, weight in (("uint8", "uint8"), ("uint8", "int8"), ("int8", "int8")):
        name, result = f"{data}-{weight}", quantised("y", None, data)
        matrices = quantised("a", [2, 7, 33], data) | quantised("b", [33, 17], weight)
        yield "MatMulInteger", case(name, without_scales(matrices))
        yield "QLinearMatMul", case(name, matrices | result)
        images = quantised("x", [2, 4, 7, 6], data) | quantised("w", [6, 2, 3, 3], weight)
        window: Json = {"group": 2, "pads": [1, 0, 1, 2], "strides": [2, 1]}
        yield "ConvInteger", case(name, without_scales(images), **window)
        yield "QLinearConv", case(name, images | result | {"B": of(6, dtype="int32")}, **window)
    columns = quantised("a", [7, 33], "uint8") | quantised("b", [33, 17], "uint8", 17)
    yield "MatMulInteger", case("per-column", without_scales(columns))
    yield "MatMulInteger", case("no-zero-points", {"a": columns["a"], "b": columns["b"]})
    channels = quantised("x", [1, 3, 7, 6], "uint8") | quantised("w", [4, 3, 1, 1], "int8", 4)
    channels["w_zero_point"] = stored([0] * 4, "int8")
    yield "QLinearConv", case("per-channel", channels | quantised("y", None, "uint8"))


def block_quantised() -> Cases:
    op, codes = "com.microsoft.MatMulNBits", {"dtype": "uint8", "min": 0, "max": 255}
    for bits in (4, 8):
        sizes: Json = {"K": 80, "N": 7, "bits": bits, "block_size": 32}
        inputs = {"A": of(2, 3, 80), "B": of(7, 3, 4 * bits, **codes), "scales": of(7, 3)}
        yield op, case(f"{bits}-bits", inputs, ["float32", "float16"], **sizes)
        others = {"zero_points": of(7, (3 * bits + 7) // 8, **codes), "bias": of(7)}
        yield op, case(f"{bits}-bits-zero-points", inputs | others, **sizes)
    yield op, case("int8-activations", inputs, accuracy_level=4, **sizes)


def rotary() -> Cases:
    def tables(*shape: int) -> Json:
        return {"cos_cache": of(*shape), "sin_cache": of(*shape)}

    op, heads = "RotaryEmbedding", {"x": of(2, 3, 5, 8)}
    positions = {"position_ids": of(2, 5, dtype="int64")}
    yield op, case("dtypes", heads | tables(20, 4) | positions, ["float32", "float16", "bfloat16"])
    yield op, case("no-positions", heads | tables(2, 5, 4), sweep={"interleaved": [0, 1]})
    partly = {"x": of(2, 5, 24)} | tables(20, 2) | positions
    yield op, case("partly", partly, num_heads=3, rotary_embedding_dim=4, interleaved=1)


def cases() -> Cases:
    for family in (dense, transposed_convolutions, quantised_products, block_quantised, rotary):
        yield from family()
