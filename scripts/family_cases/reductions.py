"""Edge cases of the reductions, selections, normalizations, pools and losses."""

from __future__ import annotations

from family_cases.notation import FLOATS, LONG, Cases, case, of, stored

REDUCTIONS = "L1 L2 LogSum LogSumExp Max Mean Min Prod Sum SumSquare"
HALVES = ["float32", "float16", "bfloat16"]


def reductions() -> Cases:
    x = {"x": of(3, 5, 33)}
    for kind in REDUCTIONS.split():
        op = f"Reduce{kind}"
        dtypes = FLOATS if kind.startswith("Log") else [*FLOATS, "int32", "int64"]
        yield op, case("dtypes", {"x": of(7, 33)}, dtypes, axes=[-1])
        yield op, case("axes", x, keepdims=0, sweep={"axes": [[0], [1], [0, 2]]})
        yield op, case("all-axes", {"x": of(3, 17)})
        yield op, case("axes-attribute", x, opset=11, axes=[1])
        yield op, case("transposed", {"x": of(5, 6, strides=[1, 5])}, axes=[1])
        if kind != "Prod":
            yield op, case("long", {"x": of(2, 4099)}, HALVES, axes=[1])
        yield op, case("tall", {"x": of(LONG, 2)}, axes=[1])
        if kind in ("Sum", "Prod", "Max", "L1"):
            yield op, case("empty-axis", {"x": of(2, 0, 3)}, axes=[1])
    yield "ReduceSum", case("no-axes", x, noop_with_empty_axes=1)
    for op in ("GlobalAveragePool", "GlobalMaxPool", "GlobalLpPool"):
        yield op, case("dtypes", {"x": of(2, 3, 7, 9)}, FLOATS)
        yield op, case("one-axis", {"x": of(1, 2, 1031)})
        yield op, case("channels-last", {"x": of(2, 3, 4, 5, strides=[60, 1, 15, 3])})
    yield "GlobalLpPool", case("power", {"x": of(2, 3, 7, 9)}, sweep={"p": [1, 3]})
    for op, opset in (("CumSum", None), ("CumProd", 26)):
        yield op, case("dtypes", {"x": of(7, 33)}, [*FLOATS, "int64"], opset=opset, axis=1)
        directions = {"exclusive": [0, 1], "reverse": [0, 1]}
        yield op, case("directions", x, opset=opset, axis=-2, sweep=directions)
    yield "CumSum", case("long", {"x": of(4099)}, axis=0)


def selections() -> Cases:
    x = {"x": of(3, 5, 33)}
    tied = {"x": stored([1, 3, 3, -2, 3, -2, 1, -2], shape=[2, 4])}
    for op in ("ArgMax", "ArgMin"):
        yield op, case("dtypes", {"x": of(7, 33)}, [*FLOATS, "int8", "int32"], axis=-1)
        yield op, case("axes", x, keepdims=0, sweep={"axis": [0, 1]})
        yield op, case("ties", tied, axis=1, sweep={"select_last_index": [0, 1]})
        yield op, case("long", {"x": of(2, LONG)}, axis=1)
    yield "TopK", case("dtypes", {"x": of(7, 33)}, [*FLOATS, "int64"], k=5)
    yield "TopK", case("forms", x, k=2, axis=1, sweep={"largest": [0, 1], "sorted": [0, 1]})
    yield "TopK", case("ties", tied, sweep={"k": [1, 4]})
    yield "TopK", case("long", {"x": of(2, 4099)}, k=50)
    for op in ("LogSoftmax", "Hardmax"):
        yield op, case("dtypes", {"x": of(7, 33, min=-8, max=8)}, FLOATS)
        yield op, case("axes", x, sweep={"axis": [0, 1]})
        yield op, case("flattened", x, opset=11, axis=1)
        yield op, case("long", {"x": of(2, 4099)})


def normalizations() -> Cases:
    affine = {"x": of(2, 6, 5, 7), "scale": of(6), "bias": of(6)}
    far = affine | {"x": of(2, 6, 5, 7, min=99, max=101)}
    for op, groups in (("InstanceNormalization", {}), ("GroupNormalization", {"num_groups": 3})):
        yield op, case("dtypes", affine, FLOATS) | {"attrs": groups}
        yield op, case("far-mean", far) | {"attrs": groups | {"epsilon": 0.01}}
        yield op, case("one-axis", affine | {"x": of(1, 6, 1031)}) | {"attrs": groups}
    yield "GroupNormalization", case("groups", affine, sweep={"num_groups": [1, 6]})
    x = {"x": affine["x"]}
    yield "LpNormalization", case("dtypes", x, FLOATS, sweep={"p": [1, 2]})
    yield "LpNormalization", case("channels", x, axis=1)
    yield "MeanVarianceNormalization", case("dtypes", x, ["float32", "float64"])
    yield "MeanVarianceNormalization", case("axes", x, axes=[2, 3])
    yield "LRN", case("dtypes", x, FLOATS, size=3, alpha=0.5)
    yield "LRN", case("sizes", x, alpha=2.0, beta=0.5, bias=2.0, sweep={"size": [1, 4, 9]})
    skip = {"input": of(2, 5, 33), "skip": of(2, 5, 33), "gamma": of(33)}
    for kind, shift in (("", {"beta": of(33)}), ("Simplified", {})):
        op = f"com.microsoft.Skip{kind}LayerNormalization"
        yield op, case("dtypes", skip | shift, HALVES, epsilon=1e-5)
        both = ["output", "input_skip_bias_sum"]
        yield op, case("bias-and-sum", skip | shift | {"bias": of(33)}, outputs=both)


def pools() -> Cases:
    x = {"x": of(2, 3, 9, 11)}
    yield "LpPool", case("dtypes", x, FLOATS, kernel_shape=[3, 2], strides=[2, 1])
    yield "LpPool", case("padded", x, kernel_shape=[3, 3], pads=[1, 0, 2, 1], sweep={"p": [1, 3]})
    yield "LpPool", case("ceil", x, kernel_shape=[2, 2], strides=[2, 2], ceil_mode=1)
    places = stored([5, 3, 8, 15, 17, 22, 29, 26], "int64", [1, 2, 2, 2])
    halved = {"kernel_shape": [2, 2], "strides": [2, 2]}
    yield (
        "MaxUnpool",
        case("dtypes", {"x": of(1, 2, 2, 2), "i": places}, FLOATS) | {"attrs": halved},
    )


def losses() -> Cases:
    rows = {"scores": of(9, 33, min=-6, max=6), "labels": of(9, dtype="int64")}
    ignored = stored([0, 2, -100, 1, -100, 2], "int64", [2, 3])
    for op in ("NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss"):
        yield op, case("dtypes", rows, FLOATS)
        planes = {"scores": of(2, 3, 3), "labels": ignored, "weights": of(3)}
        reductions = {"reduction": ["none", "sum", "mean"]}
        yield op, case("weighted", planes, ignore_index=-100, sweep=reductions)
    yield "SoftmaxCrossEntropyLoss", case("logs", rows, outputs=["output", "log_prob"])


def cases() -> Cases:
    for family in (reductions, selections, normalizations, pools, losses):
        yield from family()
