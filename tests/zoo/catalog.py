"""What the zoo's kernels are registered with. They are model-written, after public bug reports.

A function under `fault` takes `bug`: the fault's name, or "" for its mended twin. The faults of one
function differ in their cases. Floating-point results are rounded to the output's type on return.

The correct kernels compute in float32, as real ones do. Like a framework's, they overflow where a
square or a sum of the inputs passes float32's range, which takes magnitudes beyond 1e15.
"""

from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import opgauge

LARGE, OFFSET, TINY = "large magnitudes", "common offset", "tiny values and zeros"
OUTLIER, TIES, INTEGERS = "one outstanding element", "ties", "integer range"
MASKED, STRIDES, BIAS = "masked runs", "strides", "bias"
PRECISION, LOGIC, SHAPE = "lost precision", "logic", "shown by a built-in case"
UNDEFINED = "undefined memory"
MENDED, AWKWARD = "mended twin", "awkward"


def _tensor(dtype, *shape, **keys):
    return {"dtype": dtype, "shape": list(shape), **keys}


F32, F16, BF16, BOOL = (partial(_tensor, t) for t in ("float32", "float16", "bfloat16", "bool"))
I8, U8, I16, I32, I64 = (partial(_tensor, t) for t in ("int8", "uint8", "int16", "int32", "int64"))


def onnx(op):
    """Marks a reference as that of an op which opgauge knows, and so judges by itself."""

    def mark(reference):
        reference.op = f"ai.onnx.{op}"
        return reference

    return mark


def on(reference, attrs=None, keys=None, **inputs):
    """A reference, and a case for it. `keys` are the case's other keys."""
    op = getattr(reference, "op", f"zoo.{reference.__name__}")
    return reference, {"op": op, "attrs": attrs or {}, "inputs": inputs, **(keys or {})}


@dataclass
class Kernel:
    name: str
    kind: str
    function: Any
    reference: Any
    case: dict
    on_built_in_cases: bool = False
    warning: str = ""  # the word of a warning that counts as catching it

    @property
    def is_faulty(self):
        return self.kind not in (MENDED, AWKWARD)

    def __call__(self, *inputs, **attrs):
        with np.errstate(all="ignore"):
            result = self.function(*inputs, **attrs)
            return result if isinstance(result, tuple) else _stored(result, inputs[0])

    def prepare(self, *inputs, **attrs):
        """Declines the cases of other kernels, so that one interpreter serves them all."""
        given = [(x.dtype, list(x.shape)) for x in inputs if x is not None]
        own = [(x["dtype"], x["shape"]) for x in self.case["inputs"].values()]
        if given != own and not self.on_built_in_cases:
            raise opgauge.Decline("another kernel's case")
        return lambda *arrays: self(*(x for x in arrays if x is not None), **attrs)


def _stored(result, first):
    if hasattr(result, "is_floating_point"):
        rounds = result.is_floating_point() and first.is_floating_point()
        return result.to(first.dtype) if rounds else result
    result = np.asarray(result)
    rounds = result.dtype.kind == "f" and first.dtype.kind not in "iub"
    return result.astype(first.dtype) if rounds else result


@dataclass
class Catalog:
    tensors: str = "numpy"
    plugin: str = ""  # the C file that opgauge runs in place of the functions
    kernels: list = field(default_factory=list)

    def fault(self, name, kind, problem, warning=""):
        def register(function):
            faulty, mended = partial(function, bug=name), partial(function, bug="")
            self.kernels.append(Kernel(name, kind, faulty, *problem, kind == SHAPE, warning))
            self.kernels.append(Kernel(f"{name}-mended", MENDED, mended, *problem, kind == SHAPE))
            return function

        return register

    def awkward(self, name, problem):
        def register(function):
            self.kernels.append(Kernel(name, AWKWARD, function, *problem))
            return function

        return register

    def engine(self, names):
        engine = opgauge.Engine("zoo")
        chosen = [kernel for kernel in self.kernels if kernel.name in names]
        for kernel in chosen:
            engine.prepare(kernel.case["op"], name=kernel.name, tensors=self.tensors)(
                kernel.prepare
            )
        for op, reference in {kernel.case["op"]: kernel.reference for kernel in chosen}.items():
            if op.startswith("zoo."):
                engine.reference(op, tensors=self.tensors)(reference)
        return engine
