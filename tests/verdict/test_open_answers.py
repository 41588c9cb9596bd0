"""Where several answers are right, each of them passes, and their wrong twins fail."""

import re

import pytest


def tensor(*shape, dtype="float32", **keys):
    return {"dtype": dtype, "shape": list(shape), **keys}


def stored(values, *shape, dtype="float32"):
    return tensor(*shape, dtype=dtype, data={"kind": "values", "values": values})


def verdicts_of(run):
    assert run.results, run.stderr
    return {
        name: f"{case['status']}: {case.get('reason') or ''} {' '.join(case.get('warnings', []))}"
        for name, case in run.cases.items()
    }


def assert_verdicts(run, wanted):
    found = verdicts_of(run)
    assert set(found) == set(wanted)
    assert {name: text for name, text in found.items() if not re.match(wanted[name], text)} == {}


# The kernel and the reference are one function of `topk`, which the kernel computes in its own way.
TORCH_ENGINE = """
import torch

def own_topk(x, k, how, sorted=True):
    values, indices = torch.sort(x.flip(-1), descending=True, stable=True)
    indices = x.shape[-1] - 1 - indices
    if how == "shuffled":
        shuffle = torch.randperm(x.shape[-1], generator=torch.Generator().manual_seed(5))
        indices = shuffle[torch.sort(x[..., shuffle], descending=True, stable=True).indices]
    if how == "skips-one":
        indices = torch.cat([indices[..., : k - 1], indices[..., k:], indices[..., :1]], -1)
    indices = indices[..., :k].clone()
    if how == "repeats":
        tied = values[..., 0] == values[..., 1]
        indices[..., 1] = torch.where(tied, indices[..., 0], indices[..., 1])
    if how == "reversed" or not sorted:
        indices = indices.flip(-1)
    return x.gather(-1, indices), indices

def mask_of(x, indices):
    return torch.zeros_like(x, dtype=torch.bool).scatter(-1, indices, True)

def routed(x, y, topk):
    values, indices = topk(x, 4)
    return values.softmax(-1) * y.gather(-1, indices), indices.int()

def grouped(x, y, topk):
    kept = mask_of(x[:, :8], topk(x.view(-1, 8, 5).amax(-1), 3)[1]).repeat_interleave(5, -1)
    return topk(x.masked_fill(~kept, -torch.inf), 4)

USES = {
    "pair": lambda x, y, topk: topk(x, 4),
    "unsorted": lambda x, y, topk: topk(x, 4, sorted=False),
    "unsorted_values": lambda x, y, topk: topk(x, 4, sorted=False)[0],
    "routed": routed,
    "masked": lambda x, y, topk: x.masked_fill(~mask_of(x, topk(x, 4)[1]), 0),
    "in_place": lambda x, y, topk: x.masked_fill_(~mask_of(x, topk(x, 4)[1]), 0),
    "grouped": grouped,
    "payload": lambda x, y, topk: y.gather(-1, topk(x, x.shape[-1])[1]),
    "mixture": lambda x, y, topk: y.gather(-1, topk(x, 4)[1]).sum(-1),
}
compiled = torch.compile(lambda x, k: torch.topk(x, k), backend="eager")

def by_argsort(x, k, **keys):
    indices = x.argsort(descending=True, **keys)[..., :k]
    return x.gather(-1, indices), indices

CALLS = {
    "topk": lambda x, k, **keys: torch.topk(x, k, **keys),
    "method": lambda x, k: [t.T for t in x.T.topk(k=k, dim=0)],
    "sort": lambda x, k: [t[..., :k] for t in torch.sort(x, descending=True)],
    "argsort": by_argsort,
    "stable": lambda x, k: by_argsort(x, k, stable=True),
    "compiled": compiled,
}

@engine.reference("my.Select", tensors="torch")
def reference(x, y, use, call, how):
    return USES[use](x, y, CALLS[call])

@engine.kernel("my.Select", tensors="torch")
def kernel(x, y, use, call, how):
    if how == "threshold":
        return x.masked_fill(x < x.topk(4).values[..., -1:], 0)
    return USES[use](x, y, lambda x, k, **keys: own_topk(x, k, how, **keys))
"""


def selection(name, dtype):
    use, call, how = name.split(".")
    pair = {"values": tensor(24, 4, dtype=dtype), "indices": tensor(24, 4, dtype="int64")}
    shapes = {"unsorted_values": [24, 4], "masked": [24, 40], "payload": [24, 40], "mixture": [24]}
    outputs = {"z": tensor(*shapes[use], dtype=dtype)} if use in shapes else pair
    return {
        "name": name,
        "attrs": {"use": use, "call": call, "how": how},
        "inputs": {"x": tensor(24, 40, dtype=dtype), "y": tensor(24, 40, dtype=dtype)},
        "outputs": {"z": {"alias": "x"}} if use == "in_place" else outputs,
    }


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_any_order_of_torch_ties_passes(opgauge, python_engine, write_cases, torch_python, dtype):
    wanted = {
        "pair.topk.last": "passed",
        "pair.topk.shuffled": "passed",
        "pair.method.shuffled": "passed",
        "pair.sort.shuffled": "passed",
        "pair.argsort.shuffled": "passed",
        "pair.compiled.shuffled": "passed",
        "pair.stable.last": "wrong",
        "pair.topk.repeats": "wrong",
        "pair.topk.skips-one": "wrong",
        "pair.topk.reversed": "wrong",
        "unsorted.topk.shuffled": "passed",
        "unsorted.topk.repeats": "wrong",
        "unsorted.topk.skips-one": "wrong",
        "unsorted_values.topk.shuffled": "passed",
        "unsorted_values.topk.skips-one": "wrong",
        "routed.topk.shuffled": "passed",
        "routed.topk.repeats": "wrong",
        "masked.topk.shuffled": "passed",
        "masked.topk.threshold": "wrong",
        "in_place.topk.shuffled": "passed",
        "in_place.topk.skips-one": "wrong",
        "grouped.topk.shuffled": "passed",
        "grouped.topk.skips-one": "wrong",
        "payload.sort.shuffled": "passed",
        "payload.sort.repeats": "wrong",
        "mixture.topk.shuffled": "passed",
        "mixture.topk.skips-one": "wrong",
    }
    cases = write_cases("my.Select", *(selection(name, dtype) for name in wanted))
    run = opgauge("test", cases, "--engine", python_engine(TORCH_ENGINE), "--python", torch_python)
    assert_verdicts(run, wanted)
    # The failure is described against the valid answer with the kernel's own order.
    repeats = run.cases["unsorted.topk.repeats"]
    assert f" {repeats['failure']['count']} of 96 elements differ" in repeats["reason"]


def test_elements_that_hang_on_a_hidden_order_draw_a_warning(
    opgauge, python_engine, write_cases, torch_python
):
    case = selection("mixture.topk.shuffled", "float32")
    case["inputs"]["x"] = stored([i % 2 for i in range(24 * 40)], 24, 40)
    cases = write_cases("my.Select", case)
    run = opgauge("test", cases, "--engine", python_engine(TORCH_ENGINE), "--python", torch_python)
    assert_verdicts(run, {case["name"]: "passed.*24 of .* 24 elements .* are not compared"})


@pytest.fixture
def judge(opgauge, python_engine, write_cases):
    """Runs each named body as the kernel of one case, and checks its verdict."""

    def run(op, case, parameters, bodies, reference="onnxruntime"):
        for number, (body, verdict) in enumerate(bodies.items()):
            engine = python_engine(
                f"rng = np.random.default_rng(1)\n@engine.kernel({op!r})\n"
                f"def kernel({parameters}, **attributes):\n    {body}\n",
                name=f"kernel{number}",
            )
            flags = ["--reference", reference] if reference else []
            cases = write_cases(op, {"name": "a", **case})
            (text,) = verdicts_of(opgauge("test", cases, "--engine", engine, *flags)).values()
            assert re.match(verdict, text), f"{body}: {text}"

    pytest.importorskip("onnxruntime")
    return run


def top_k_case(x, shape, **attributes):
    return {
        "attrs": attributes,
        "inputs": {"x": x, "k": stored([3], 1, dtype="int64")},
        "outputs": {"values": tensor(*shape), "indices": tensor(*shape, dtype="int64")},
    }


def taking(indices, axis=-1):
    return f"i = {indices}; return np.take_along_axis(x, i, {axis}), i.copy()"


def test_an_unsorted_top_k_may_have_any_order(judge):
    best = "np.argsort(-x, 0, kind='stable')"
    judge(
        "ai.onnx.TopK",
        top_k_case(tensor(20, 6), [3, 6], sorted=0, axis=0),
        "x, k",
        {
            taking(f"{best}[:k[0]]", 0): "passed",
            taking(f"np.sort({best}[:k[0]], 0)[::-1]", 0): "passed",
            taking(f"{best}[1 : k[0] + 1]", 0): "wrong",
            taking(f"{best}[[0, 1, 1]]", 0): "wrong",
            # ONNX gives a tie to the lower index, sorted or not.
            taking(
                "19 - np.argsort(-x[::-1], 0, kind='stable')[:k[0]]", 0
            ): "wrong.*probe.*'indices'",
            f"i = {best}[:k[0]]; return np.take_along_axis(x, i[::-1], 0), i.copy()": "wrong",
        },
    )


WITH_NANS = stored([1, "NaN", 5, "NaN", 2, 0, 3, 9, 4, 8, 7, 6], 2, 6)


def test_a_sorted_top_k_is_open_only_among_nans(judge):
    ranked = "np.argsort(np.where(np.isnan(x), {}, -x), kind='stable')[:, :k[0]]"
    last_nan_first = ranked.format("-1e300 * np.arange(6)")
    judge(
        "ai.onnx.TopK",
        top_k_case(WITH_NANS, [2, 3]),
        "x, k",
        {
            taking(last_nan_first): "passed",
            taking(ranked.format("np.inf")): "passed",
            taking(f"{last_nan_first}[:, ::-1]"): "wrong",
            taking(f"np.where(np.isnan(x[:, 1:2]), [1, 1, 2], {last_nan_first})"): "wrong",
        },
    )


def test_arg_max_may_name_any_nan(judge):
    judge(
        "ai.onnx.ArgMax",
        {
            "attrs": {"axis": 1, "keepdims": 0},
            "inputs": {"x": WITH_NANS},
            "outputs": {"y": tensor(2, dtype="int64")},
        },
        "x",
        {
            "return x.argmax(1)": "passed",
            "return np.where(np.isnan(x), 1e300 * np.arange(6), x).argmax(1)": "passed",
            "return np.nanargmax(x, 1)": "passed",
            "return np.where(np.isnan(x).any(1), 4, x.argmax(1))": "wrong",
        },
    )


def test_max_pool_may_name_any_nan_of_the_window(judge):
    windows = "w = x.reshape(4, 3); n = np.isnan(w); "
    answer = "; return w.max(1).reshape(1, 1, 4), (i + [0, 3, 6, 9]).reshape(1, 1, 4)"
    x = stored(["NaN", 1, "NaN", 1, 2, 3, "NaN", 5, 4, 7, 8, 6], 1, 1, 12)
    judge(
        "ai.onnx.MaxPool",
        {
            "attrs": {"kernel_shape": [3], "strides": [3]},
            "inputs": {"x": x},
            "outputs": {"y": {}, "indices": {}},
        },
        "x",
        {
            f"{windows}i = np.where(n, 1e300 * np.arange(1, 4), w).argmax(1){answer}": "passed",
            f"{windows}i = np.where(n.any(1), 1, w.argmax(1)){answer}": "wrong",
        },
        reference=None,
    )


@pytest.mark.parametrize(
    ("op", "attributes", "fillers"),
    [
        ("MaxPool", {}, {"-np.inf": "passed", "np.finfo('f4').min": "passed", "1": "wrong"}),
        ("AveragePool", {}, {"0": "passed", "np.nan": "passed", "1": "wrong"}),
        ("AveragePool", {"count_include_pad": 1}, {"0": "passed", "np.nan": "wrong"}),
    ],
)
def test_a_window_of_padding_alone(judge, op, attributes, fillers):
    body = "return np.pad(x, [(0, 0), (0, 0), (1, 1)], constant_values={})"
    judge(
        f"ai.onnx.{op}",
        {
            "attrs": {"kernel_shape": [1], "pads": [1, 1], **attributes},
            "inputs": {"x": tensor(1, 2, 5)},
        },
        "x",
        {body.format(filler): verdict for filler, verdict in fillers.items()},
        reference=None,
    )


NOT_COMPARED = "passed:  it is random, so its values are not compared[^;]*ones$"
CHANCES = tensor(8, 50, dist="uniform")
RANDOM_OPS = {
    "RandomUniformLike": (
        {"low": 2, "high": 3.5},
        tensor(8, 50),
        {
            "return rng.uniform(2, 3.5, x.shape).astype('f4')": NOT_COMPARED,
            "return rng.uniform(0, 1, x.shape).astype('f4')": "wrong",
            "return rng.uniform(2, 3.5, x.shape)": "wrong.*dtype",
            "return np.full_like(x, 2.5)": "wrong.*one constant",
        },
    ),
    "RandomNormalLike": (
        {"mean": 5.0},
        tensor(8, 50),
        {
            "return rng.normal(5, 1, x.shape).astype('f4')": NOT_COMPARED,
            "out[1:] = rng.normal(5, 1, (7, 50))": "wrong.*got NaN",
            "return rng.normal(5, 1, (7, 50)).astype('f4')": "wrong.*shape",
        },
    ),
    "Bernoulli": (
        {},
        tensor(8, 50),
        {
            "return (rng.random(x.shape) < x).astype('f4')": NOT_COMPARED,
            "return x.copy()": "wrong",
            "return np.zeros_like(x)": "wrong.*one constant",
        },
    ),
    "Multinomial": (
        {"sample_size": 30},
        tensor(8, 30, dtype="int32"),
        {
            "return (x[:, None] + rng.gumbel(size=(8, 30, 50))).argmax(-1).astype('i4')": (
                NOT_COMPARED
            ),
            "return rng.integers(1, 60, (8, 30), 'i4')": "wrong",
            "return x.argmax(-1)[:1].repeat(240).reshape(8, 30).astype('i4')": "wrong.*constant",
        },
    ),
}


@pytest.mark.parametrize("op", RANDOM_OPS)
def test_a_random_op_may_give_any_possible_values(judge, op):
    attributes, output, bodies = RANDOM_OPS[op]
    case = {"attrs": attributes, "inputs": {"x": CHANCES}, "outputs": {"y": output}}
    judge(f"ai.onnx.{op}", case, "x, out", bodies)


def test_a_random_op_with_no_input(judge):
    judge(
        "ai.onnx.RandomUniform",
        {"attrs": {"shape": [64]}, "inputs": {}, "outputs": {"y": tensor(64)}},
        "*_",
        {"return rng.random(64, 'f4')": NOT_COMPARED, "return 2 * rng.random(64, 'f4')": "wrong"},
    )


@pytest.mark.parametrize("has_mask", [False, True])
def test_training_dropout_may_drop_any_elements(judge, has_mask):
    def dropping(kept="rng.random(x.shape) >= ratio", scale="1 / (1 - ratio)", mask="m"):
        y = f"np.where(training, x * m * ({scale}), x)"
        return f"m = ({kept}) | ~training; return {y}" + f", {mask}" * has_mask

    inputs = {"x": tensor(8, 50), "ratio": stored([0.25]), "training": stored([1], dtype="bool")}
    outputs = {"y": tensor(8, 50)} | ({"mask": tensor(8, 50, dtype="bool")} if has_mask else {})
    bodies = {
        dropping(): NOT_COMPARED,
        dropping(scale="1"): "wrong",
        dropping(kept="np.ones(x.shape, bool)"): "wrong.*drops nothing",
        dropping(kept="np.zeros(x.shape, bool)"): "wrong.*drops everything",
    }
    if has_mask:
        bodies[dropping(mask="~m")] = "wrong"
    judge("ai.onnx.Dropout", {"inputs": inputs, "outputs": outputs}, "x, ratio, training", bodies)


def test_timed_calls_of_a_random_op_and_its_baseline_pass(opgauge, python_engine, write_cases):
    pytest.importorskip("onnxruntime")
    op = "ai.onnx.RandomUniformLike"
    engine = python_engine(
        f"rng = np.random.default_rng()\nengine.kernel({op!r})(lambda x: rng.random(x.shape, 'f4'))"
    )
    case = {"name": "a", "inputs": {"x": CHANCES}, "outputs": {"y": tensor(8, 50)}}
    frameworks = ["--reference", "onnxruntime", "--baseline", "onnxruntime"]
    run = opgauge("bench", write_cases(op, case), "--engine", engine, *frameworks)
    assert run.only["status"] == "passed", run.stdout
    assert [baseline["status"] for baseline in run.only["baselines"]] == ["passed"]
