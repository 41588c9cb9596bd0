"""Edge cases of the unary, binary and variadic ops, and of the casts and quantisers."""

from __future__ import annotations

from family_cases.notation import FLOATS, INTEGERS, LONG, NUMBERS, Cases, Json, case, of, stored

# Those whose default values lie in a domain of their own.
RESTRICTED = "Acos Acosh Asin Atanh Log Sqrt"
UNRESTRICTED = """Asinh Atan Ceil Celu Cos Cosh Elu Erf Exp Floor Gelu HardSigmoid HardSwish
    LeakyRelu Mish Neg Reciprocal Round Selu Shrink Sigmoid Sign Sin Sinh Softplus Softsign Swish
    Tan Tanh ThresholdedRelu com.microsoft.Gelu com.microsoft.QuickGelu"""
ATTRIBUTES: dict[str, Json] = {
    "Celu": {"alpha": 2.5},
    "Elu": {"alpha": 0.5},
    "Gelu": {"approximate": "tanh"},
    "HardSigmoid": {"alpha": 0.5, "beta": 0.25},
    "LeakyRelu": {"alpha": 1.5},
    "Selu": {"alpha": 2.0, "gamma": 3.0},
    "Shrink": {"bias": 0.75, "lambd": 1.5},
    "Swish": {"alpha": 1.702},
    "ThresholdedRelu": {"alpha": -0.5},
    "com.microsoft.QuickGelu": {"alpha": 1.0},
}
SPECIAL = [0, -0.0, 1.5, "Infinity", "-Infinity", "NaN"]
BOOLS = {"dtype": "bool"}
BINARY = {
    "Sub": NUMBERS,
    "Div": NUMBERS,
    "Max": NUMBERS,
    "Min": NUMBERS,
    "Sum": FLOATS,
    "Mean": FLOATS,
    **dict.fromkeys(["Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual"], NUMBERS),
    **{op: ["bool"] for op in ("And", "Or", "Xor")},
    **dict.fromkeys(["BitwiseAnd", "BitwiseOr", "BitwiseXor"], INTEGERS),
}


def shapes_of_one(op: str, dtype: str = "float32", **attributes: object) -> Cases:
    variants = {
        "scalar": of(),
        "empty": of(3, 0),
        "long": of(LONG),
        "transposed": of(5, 6, strides=[1, 5]),
    }
    for name, x in variants.items():
        yield op, case(name, {"x": x}, dtype) | ({"attrs": attributes} if attributes else {})


def unary() -> Cases:
    for op in (RESTRICTED + " " + UNRESTRICTED).split():
        x = of(7, 33) if op in RESTRICTED else of(7, 33, min=-6, max=6)
        yield op, case("dtypes", {"x": x}, FLOATS)
        yield from shapes_of_one(op)
        if op in ATTRIBUTES:
            yield op, case("attributes", {"x": x}, **ATTRIBUTES[op])
    for op in ("Neg", "Sign", "BitwiseNot"):
        yield op, case("integers", {"x": of(7, 33)}, ["int8", "int32", "int64"])
    yield from shapes_of_one("BitwiseNot", "uint8")
    yield from shapes_of_one("Not", "bool")
    yield "Round", case("halves", {"x": stored([-2.5, -1.5, -0.5, 0.5, 1.5, 2.5, 0.49999997])})
    for op in ("IsNaN", "IsInf"):
        yield op, case("special-values", {"x": stored(SPECIAL)}, FLOATS)
        yield from shapes_of_one(op)
    one_sign = {"detect_negative": [0, 1], "detect_positive": [0, 1]}
    yield "IsInf", case("signs", {"x": stored(SPECIAL)}, sweep=one_sign)
    for op in ("Exp", "Sigmoid", "Tanh", "Sqrt", "Log", "Floor"):
        yield op, case("special-values", {"x": stored(SPECIAL[:-1])})


def broadcasts(op: str, dtype: str, **attributes: object) -> Cases:
    variants = {
        "both-broadcast": (of(4, 1, 5), of(3, 1)),
        "scalar": (of(LONG), of()),
        "empty": (of(0, 3), of(1, 3)),
        "strided": (of(5, 6, strides=[1, 5]), of(5, 6, strides=[7, 1])),
    }
    for name, (a, b) in variants.items():
        yield (
            op,
            case(name, {"a": a, "b": b}, dtype) | ({"attrs": attributes} if attributes else {}),
        )


def binary() -> Cases:
    pair = {"a": of(7, 33), "b": of(7, 33)}
    for op, dtypes in BINARY.items():
        yield op, case("dtypes", pair, dtypes)
        yield from broadcasts(op, "int32" if dtypes is INTEGERS else dtypes[0])
    for op in ("Max", "Min", "Sum", "Mean"):
        yield op, case("one", {"a": of(9)})
        yield op, case("four", {"a": of(3, 1), "b": of(17), "c": of(), "d": of(2, 3, 17)})
    signs = {"a": stored([7, -7, 7, -7, 0, 6]), "b": stored([2, 2, -2, -2, 5, -3])}
    yield "Div", case("signs", signs, "int32")
    yield "Mod", case("signs", signs, "int32", sweep={"fmod": [0, 1]})
    yield "Mod", case("integers", pair, INTEGERS)
    yield "Mod", case("floats", {"a": of(7, 33), "b": of(33, min=0.1, max=0.5)}, FLOATS, fmod=1)
    yield from broadcasts("Mod", "int64")
    directions = {"direction": ["LEFT", "RIGHT"]}
    yield "BitShift", case("dtypes", pair, ["uint8", "uint32", "uint64"], sweep=directions)
    yield from broadcasts("BitShift", "uint32", direction="RIGHT")
    yield "Pow", case("dtypes", {"x": of(7, 33), "y": of(33, min=-3, max=3)}, FLOATS)
    for exponent in (2, 3, 0.5, -1):
        base = of(7, 33) if exponent == 0.5 else of(7, 33, min=-4, max=4)
        yield "Pow", case(f"to-{exponent}", {"x": base, "y": stored(exponent)})
    yield "Pow", case("integers", {"x": of(7, 4), "y": stored([0, 1, 2, 5])}, ["int32", "int64"])
    yield "Pow", case("whole-exponent", {"x": of(9, 2), "y": stored([-2, 3], "int64")})
    yield "PRelu", case("dtypes", {"x": of(2, 3, 17), "slope": of(3, 1)}, FLOATS)
    yield "PRelu", case("one-slope", {"x": of(1025), "slope": of(1)})


def combining() -> Cases:
    choices = {"condition": of(7, 33, **BOOLS), "x": of(7, 33), "y": of(7, 33)}
    yield "Where", case("dtypes", choices, [*FLOATS, "int32", "int64"])
    yield "Where", case("broadcast", {"condition": of(4, 1, **BOOLS), "x": of(2, 1, 5), "y": of()})
    yield "Clip", case("dtypes", {"x": of(7, 33, min=-9, max=9)}, [*FLOATS, "int8"], min=-2, max=6)
    yield "Clip", case("lower-only", {"x": of(1025)}, min=0.25)
    yield "Clip", case("upper-only", {"x": of(1025)}, max=0.25)
    yield "Clip", case("crossed", {"x": of(9)}, min=0.5, max=-0.5)
    yield "Clip", case("attributes", {"x": of(9)}, opset=6, min=-0.5, max=0.5)
    rows = {"x": of(2, 7, 34, min=-5, max=5), "bias": of(34)}
    for op in ("BiasGelu", "FastGelu", "BiasSplitGelu"):
        yield f"com.microsoft.{op}", case("dtypes", rows, ["float32", "float16"])
    yield "com.microsoft.FastGelu", case("no-bias", {"x": rows["x"]})


def casts() -> Cases:
    x = of(7, 33, min=-100, max=100)
    targets = ["float32", "float16", "bfloat16", "float64", "int8", "int32", "int64", "bool"]
    yield "Cast", case("from", {"x": x}, ["float32", "float16", "int32"], sweep={"to": targets})
    yield from shapes_of_one("Cast", to="float16")
    narrow = {"to": ["float8_e4m3fn", "float8_e5m2"], "saturate": [0, 1]}
    yield "Cast", case("narrow", {"x": of(7, 33, min=-600, max=600)}, sweep=narrow)
    yield "Cast", case("from-narrow", {"x": of(7, 34)}, ["float8_e4m3fn", "int4"], to="float32")
    yield "CastLike", case("to", {"x": x | {"dtype": "float32"}, "like": of(1)}, targets)
    yield "BitCast", case("float-bits", {"x": x}, opset=26, to="int32")
    yield "BitCast", case("signs", {"x": x}, "int8", opset=26, to="uint8")


def quantisers() -> Cases:
    real = {"dtype": "float32"}
    forms: dict[str, tuple[list[int], Json]] = {
        "per-tensor": ([], {}),
        "per-axis": ([6], {"axis": 1}),
        "blocks": ([3, 6, 3], {"axis": 2, "block_size": 16}),
    }
    for name, (shape, attributes) in forms.items():
        settings = {"scale": of(*shape, **real), "zero_point": of(*shape)}
        dtypes = ["uint8", "int8", "int4"] if shape else ["uint8", "int8", "int16"]
        reals = {"x": of(3, 6, 40, min=-3, max=3, **real)}
        yield "QuantizeLinear", case(name, reals | settings, dtypes, **attributes)
        yield "DequantizeLinear", case(name, {"x": of(3, 6, 40)} | settings, dtypes, **attributes)
    ties = stored([-200.5, -2.5, -1.5, -0.5, 0.5, 1.5, 2.5, 126.5, 127.5, 300])
    yield "QuantizeLinear", case("ties", {"x": ties, "scale": stored(1), "zero": stored(3, "int8")})
    yield "QuantizeLinear", case("no-zero-point", {"x": of(1025), "scale": of()})
    float8 = {"x": of(7, 33), "scale": of(), "zero": of(dtype="float8_e4m3fn")}
    yield "QuantizeLinear", case("float8", float8)
    yield "DequantizeLinear", case("bias", {"x": of(33, dtype="int32"), "scale": of()})
    for name, (low, high) in {"mixed": (-2, 3), "positive": (1, 4), "negative": (-4, -1)}.items():
        yield "DynamicQuantizeLinear", case(name, {"x": of(7, 33, min=low, max=high)})


def cases() -> Cases:
    for family in (unary, binary, combining, casts, quantisers):
        yield from family()
