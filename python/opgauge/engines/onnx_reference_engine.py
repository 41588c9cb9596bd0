"""The onnx package's own evaluator, which judges the ops that opgauge has no reference for."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np
import onnx
from onnx.reference import ReferenceEvaluator

import opgauge
from opgauge.engines._aliases import updating_aliases
from opgauge.engines._nodes import Kernel
from opgauge.engines._onnx_problem import Model, Schema

engine = opgauge.Engine("onnx.reference", version=onnx.__version__)

# Infinities and NaN are ordinary test values here.
np.seterr(all="ignore")


@functools.cache
def _schemas_of(domain: str, name: str) -> list[Schema]:
    schemas = onnx.defs.get_all_schemas_with_history()
    return [Schema.of(one) for one in schemas if (one.domain, one.name) == (domain, name)]


@engine.prepare("*")
def prepare(*_: object, problem: opgauge.Problem) -> Kernel:
    model = Model(problem, _schemas_of, folds_constants=False)
    try:
        evaluator = ReferenceEvaluator(model.serialize())
    except (NotImplementedError, RuntimeError) as refusal:
        raise opgauge.Decline(str(refusal).partition(", known")[0][:300]) from refusal

    def kernel(*inputs: Any) -> tuple[Any, ...]:
        # Some of its ops write to their inputs.
        feed = {name: inputs[n].astype(model.dtypes[n]) for n, name in model.feeds.items()}
        results = dict(zip(model.fetches, evaluator.run(list(model.fetches.values()), feed)))
        slots = range(len(problem.outputs))
        return tuple(np.array(results[n], order="C") if n in results else None for n in slots)

    return updating_aliases(kernel, problem)
