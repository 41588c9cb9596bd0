"""ONNX Runtime's CPU provider as an engine, for any op that it knows."""

from __future__ import annotations

import functools
import re
import weakref
from collections.abc import Sequence
from typing import Any

import onnxruntime
from onnxruntime.capi import onnxruntime_pybind11_state as native

import opgauge
from opgauge import _dtypes
from opgauge._region import is_dense
from opgauge.engines import _onnx_model as onnx_model
from opgauge.engines._aliases import can_write_in_place, updating_aliases
from opgauge.engines._nodes import Kernel, as_tuple
from opgauge.engines._onnx_problem import Model, Schema

engine = opgauge.Engine("onnxruntime", version=onnxruntime.__version__, framework=True)

_REFUSALS = (native.Fail, native.InvalidArgument, native.InvalidGraph, native.NotImplemented)
_FATAL_ONLY = 4  # every error also arrives as an exception
_TYPE_NAMES = {
    "float32": "float",
    "float64": "double",
    "float8_e8m0fnu": "float8e8m0",
    "float4_e2m1fn": "float4e2m1",
}
_BEFORE_BFLOAT16_DRAWS = 21


@functools.cache
def _schemas() -> dict[tuple[str, str], list[Any]]:
    by_op: dict[tuple[str, str], list[Any]] = {}
    for schema in getattr(native, "get_all_operator_schema", list)():
        by_op.setdefault((schema.domain, schema.name), []).append(schema)
    return by_op


def _schemas_of(domain: str, name: str) -> list[Schema]:
    return [Schema.of(schema) for schema in _schemas().get((domain, name), ())]


def _decline_missing_forms(node: opgauge.Node, model: Model) -> None:
    distinct_nans = node.op == "ai.onnx.Unique" and not node.attributes.get("equal_nan", 1)
    if distinct_nans and "float" in model.dtypes.get(node.inputs[0], "float"):
        raise opgauge.Decline("ONNX's Unique has no equal_nan=0")
    pads_itself = node.attributes.get("auto_pad") in ("SAME_UPPER", "SAME_LOWER")
    is_dilated = any(step != 1 for step in node.attributes.get("dilations", ()))
    if node.op == "ai.onnx.Conv" and pads_itself and is_dilated:
        raise opgauge.Decline("ONNX Runtime's Conv has no SAME padding with dilation")
    sums = node.attributes.get("reduction") in ("add", "mul", "max", "min")
    if (
        node.op == "ai.onnx.ScatterND"
        and sums
        and "float16" in model.dtypes.get(node.inputs[0], "")
    ):
        raise opgauge.Decline("ONNX Runtime's ScatterND reduces no 16-bit floats")
    if node.op == "ai.onnx.Attention":
        q, mask = (model.descriptors.get(node.inputs[slot]) for slot in (0, 3))
        # It would refuse this only once it runs.
        if q and mask and mask.shape[-2:-1] != q.shape[-2:-1]:
            raise opgauge.Decline("ONNX Runtime does not broadcast a mask over the queries")


def _open_session(model: Model, threads: int) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = _FATAL_ONLY
    try:
        return onnxruntime.InferenceSession(model.serialize(), options, ["CPUExecutionProvider"])
    except _REFUSALS as refusal:
        # A release older than the case's opset still runs the ops that it has.
        newest = re.search(r"domain ai\.onnx is till opset (\d+)", str(refusal))
        if newest and int(newest[1]) < model.opsets.get("", 0):
            model.opsets[""] = int(newest[1])
            return _open_session(model, threads)
        # It lacks the random ops of opset 22, which only added bfloat16 to their types.
        lacks_random = re.search(r"implementation for (Random\w+|Multinomial)\(22\)", str(refusal))
        if lacks_random and len(model.nodes) == 1 and model.opsets[""] > _BEFORE_BFLOAT16_DRAWS:
            model.opsets[""] = _BEFORE_BFLOAT16_DRAWS
            return _open_session(model, threads)
        raise opgauge.Decline(str(refusal).split(" : ", 3)[-1].strip()) from refusal


def _is_in_numpy(descriptor: opgauge.Descriptor) -> bool:
    return _dtypes.table()[descriptor.dtype].is_in_numpy


def _type_of(descriptor: opgauge.Descriptor) -> str:
    return f"tensor({_TYPE_NAMES.get(descriptor.dtype, descriptor.dtype.replace('_', ''))})"


def _allocating_kernel(session: Any, model: Model, slots: int) -> Kernel:
    run, names, feeds = session.run, list(model.fetches.values()), list(model.feeds.items())
    widened = [name for n, name in feeds if model.dtypes[n] != model.descriptors[n].dtype]

    def kernel(*inputs: Any) -> tuple[Any, ...]:
        feed = {name: inputs[number] for number, name in feeds}
        for name in widened:
            feed[name] = feed[name].astype("int64")
        return tuple(map(dict(zip(model.fetches, run(names, feed))).get, range(slots)))

    return kernel


def _bound_kernel(session: Any, model: Model, problem: opgauge.Problem) -> Kernel:
    """Reads and writes the harness's buffers, and binds each set of them only once."""
    run = session.run_with_iobinding
    bindings: dict[tuple[int, ...], tuple[Any, ...]] = {}

    def bind(inputs: Sequence[Any], outputs: Sequence[Any]) -> Any:
        binding = session.io_binding()
        for attach, names, arrays, descriptors in (
            (binding.bind_input, model.feeds, inputs, problem.inputs),
            (binding.bind_output, model.fetches, outputs, problem.outputs),
        ):
            for slot, name in names.items():
                array, descriptor = arrays[slot], descriptors[slot]
                assert descriptor is not None
                element = (
                    array.dtype
                    if _is_in_numpy(descriptor)
                    else onnx_model.element_type(descriptor.dtype)
                )
                attach(name, "cpu", 0, element, descriptor.shape, array.ctypes.data)
        return binding

    def kernel(*inputs: Any, out: Any) -> Any:
        arrays = inputs + as_tuple(out)
        key = tuple(map(id, arrays))
        bound = bindings.get(key)
        if bound is None:
            # Once an array is freed, another may take its id.
            watches = [weakref.ref(a, lambda _: bindings.clear()) for a in arrays if a is not None]
            bound = bindings[key] = (bind(inputs, as_tuple(out)), watches)
        run(bound[0])
        return out

    return kernel


@engine.prepare("*", packed=True)
def prepare(*_: object, problem: opgauge.Problem, threads: int) -> Kernel:
    model = Model(problem, _schemas_of)
    for node in problem.nodes:
        _decline_missing_forms(node, model)
    session = _open_session(model, threads)
    outputs = [output for output in problem.outputs if output is not None]
    buffers = [*(model.descriptors[number] for number in model.feeds), *outputs]
    inferred = [(output.type, tuple(output.shape)) for output in session.get_outputs()]
    declared = [(_type_of(d), tuple(d.shape)) for d in outputs]
    if (
        inferred == declared
        and can_write_in_place(problem, may_fuse=True)
        and all(is_dense(b.shape, b.strides) and 0 not in b.shape for b in buffers)
        and all(model.dtypes[n] == model.descriptors[n].dtype for n in model.feeds)
    ):
        return _bound_kernel(session, model, problem)
    for buffer in buffers:
        if not _is_in_numpy(buffer):
            raise opgauge.Decline(f"ONNX Runtime takes {buffer.dtype} only in dense, bound buffers")
    return updating_aliases(_allocating_kernel(session, model, len(problem.outputs)), problem)
