"""Looks into one module of the zoo, in the interpreter that it needs, without opgauge's help.

python survey.py MODULE list     its kernels, as JSON
python survey.py MODULE audit    each kernel's worst error on harsh values, as JSON
python survey.py MODULE draws SEEDS FILE NAME...    answers on five normal draws a seed, pickled
"""

import importlib
import json
import pickle
import sys

import numpy as np

ROUNDOFF = {"float32": 2.0**-24, "float16": 2.0**-11, "bfloat16": 2.0**-8}
# These cancel in any library, so their error is relative to the whole output, or to 1.
CANCELLING = {"zoo.spectrum", "zoo.gelu", "zoo.swiglu", "zoo.log_softmax", "zoo.binary_loss"}
SMALLEST = {"float32": 2.0**-120, "float16": 2.0**-24, "bfloat16": 2.0**-120}


def bounds_of(spec):
    if "min" in spec or "domain" in spec:
        return spec.get("domain") or (spec["min"], spec["max"])
    if "int" in spec["dtype"]:
        return np.iinfo(spec["dtype"]).min, np.iinfo(spec["dtype"]).max
    return (-65504, 65504) if spec["dtype"] == "float16" else (-3e38, 3e38)


def within(values, name, spec):
    low, high = (0, bounds_of(spec)[1]) if name == "inputVar" else bounds_of(spec)
    return np.clip(np.abs(values) if low == 0 else values, low, high)


def normal_draw(rng, name, spec):
    """As randn and randint would: integers span their bounds, or else a byte."""
    if spec["dtype"] == "bool":
        return rng.random(spec["shape"]) < 0.5
    if "int" not in spec["dtype"]:
        return within(rng.standard_normal(spec["shape"]), name, spec)
    low, high = bounds_of(spec) if "min" in spec or "8" in spec["dtype"] else (-128, 127)
    return rng.integers(low, high, spec["shape"], endpoint=True)


def harsh_draw(rng, name, spec):
    shape = spec["shape"]
    place = np.arange(np.prod(shape)).reshape(shape)
    end = place == (place.size - 1) * rng.integers(2)
    if spec["dtype"] == "bool":
        return place % shape[-1] >= rng.choice([0, shape[-1] // 2, shape[-1]], (*shape[:-1], 1))
    if "int" in spec["dtype"]:
        low, high = bounds_of(spec)
        spread = rng.integers(low, high, shape, endpoint=True)
        ends = rng.choice([low, high], shape)
        high_bits = spread >> 40 << 40
        choices = [spread, ends, np.where(end, high, spread // 2), spread * 0 + high, high_bits]
        return choices[rng.integers(len(choices))]
    x = rng.standard_normal(shape)
    size = rng.choice([-1, 1]) * rng.choice([10, 100, 300, 2e4, 1e6, 1e10])
    tiny = rng.choice([1e-3, 1e-7, 1e-20, 0])
    choices = [
        x,
        x,
        x * size,
        x + size,
        x * tiny,
        np.rint(x * 2) / 32,
        x * 0 + x.flat[0],
        x + end * size,
    ]
    return within(choices[rng.integers(len(choices))], name, spec)


class Bench:
    """Calls one kernel and its reference on float64 or integer arrays."""

    def __init__(self, kernel, tensors):
        self.kernel, self.specs, self.is_torch = kernel, kernel.case["inputs"], tensors == "torch"

    def typed(self, values, dtype):
        if self.is_torch:
            torch = importlib.import_module("torch")
            return torch.from_numpy(np.array(values)).to(getattr(torch, dtype))
        if dtype == "bfloat16":
            importlib.import_module("ml_dtypes")
        return np.asarray(values).astype(dtype)

    def plain(self, tensor):
        if self.is_torch:
            return (tensor.double() if tensor.is_floating_point() else tensor).numpy()
        return tensor if tensor.dtype.kind in "iub" else tensor.astype(np.float64)

    def inputs(self, draw, rng):
        return [
            self.plain(self.typed(draw(rng, name, spec), spec["dtype"]))
            for name, spec in self.specs.items()
        ]

    def got(self, inputs, row_padding=0):
        """Each output's values and dtype."""
        tensors = []
        for x, spec in zip(inputs, self.specs.values()):
            wider = np.pad(x, [(0, 0)] * (x.ndim - 1) + [(0, row_padding)])
            tensors.append(self.typed(wider, spec["dtype"])[..., : x.shape[-1]])
        outputs = as_tuple(self.kernel(*tensors, **self.kernel.case["attrs"]))
        return [
            (self.plain(y), str(y.dtype).removeprefix("torch.")) for y in outputs if y is not None
        ]

    def want(self, inputs):
        tensors = [self.typed(x, x.dtype.name) for x in inputs]
        return [
            self.plain(y)
            for y in as_tuple(self.kernel.reference(*tensors, **self.kernel.case["attrs"]))
        ]


def as_tuple(result):
    return result if isinstance(result, tuple) else (result,)


def excess(bench, inputs, rng):
    """The error over what is fair: storing the answer, 256 float32 roundings of it and of the
    inputs, and one for each term of a sum. Integers must be equal."""
    case, worst = bench.kernel.case, 0.0
    unit = 2.0**-17 if case.get("precision") else 2.0**-24
    terms = inputs[0].shape[-1] if inputs[0].ndim > 1 or case["op"] == "zoo.scatter_add" else 0
    nearby = [
        bench.want(
            [
                x * (1 + unit * rng.standard_normal(x.shape)) if x.dtype.kind == "f" else x
                for x in inputs
            ]
        )
        for _ in range(6)
    ]
    for slot, ((got, dtype), want) in enumerate(
        zip(bench.got(inputs, rng.choice([0, 3])), bench.want(inputs))
    ):
        if dtype not in ROUNDOFF:
            worst = max(worst, 0.0 if np.array_equal(got, want) else np.inf)
            continue
        spread = np.max([np.abs(other[slot] - want) for other in nearby], 0)
        relative = 1.1 * ROUNDOFF[dtype] + (256 + terms) * 2.0**-24 + case.get("relTolerance", 0)
        fair = relative * np.abs(want) + 256 * spread + SMALLEST[dtype] + case.get("tolerance", 0)
        if case["op"] in CANCELLING:
            fair = fair + 2.0**-22 * max(1, np.abs(want).max())
        fits = np.isfinite(bench.plain(bench.typed(np.abs(want) + fair, dtype)))
        errors = np.nan_to_num(np.abs(got - want) / fair, nan=np.inf, posinf=np.inf)
        worst = max(worst, errors[fits].max(initial=0))
    return float(worst)


def audit(bench):
    rng = np.random.default_rng(0)
    worst = 0.0
    for _ in range(400 if bench.kernel.is_faulty else 60):
        inputs = bench.inputs(harsh_draw, rng)
        if bench.kernel.case["op"] == "ai.onnx.Softmax":
            inputs[0][0, : inputs[0].shape[1] // 2] = -np.inf
        if bench.kernel.case["op"] == "zoo.merged_states":
            inputs[2][0] = inputs[3][0] = -np.inf
        worst = max(worst, excess(bench, inputs, rng))
        if worst > 10:
            break
    return worst


def draws(bench, seed):
    rng = np.random.default_rng(seed)
    drawn = [bench.inputs(normal_draw, rng) for _ in range(5)]
    return [
        (*got, want) for inputs in drawn for got, want in zip(bench.got(inputs), bench.want(inputs))
    ]


def main(module, action, *arguments):
    zoo = importlib.import_module(module).zoo
    benches = {kernel.name: Bench(kernel, zoo.tensors) for kernel in zoo.kernels}
    np.seterr(all="ignore")
    if action == "list":
        keys = ("name", "kind", "is_faulty", "case", "on_built_in_cases", "warning")
        print(
            json.dumps(
                [
                    {key: getattr(k, key) for key in keys} | {"plugin": zoo.plugin}
                    for k in zoo.kernels
                ]
            )
        )
    elif action == "audit":
        print(json.dumps({name: audit(bench) for name, bench in benches.items()}))
    else:
        seeds, file, *names = arguments
        with open(file, "wb") as stream:
            pickle.dump(
                {n: [draws(benches[n], s) for s in json.loads(seeds)] for n in names}, stream
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
