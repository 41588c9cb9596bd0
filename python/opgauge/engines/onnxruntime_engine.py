"""ONNX Runtime's CPU provider as an engine, for any op that it knows."""

from __future__ import annotations

import functools
import re
import weakref
from collections.abc import Sequence
from typing import Any

import numpy as np
import onnxruntime
from onnxruntime.capi import onnxruntime_pybind11_state as native

import opgauge
from opgauge import _dtypes
from opgauge._region import is_dense
from opgauge.engines import _onnx_model as onnx_model
from opgauge.engines._aliases import can_write_in_place, updating_aliases
from opgauge.engines._nodes import Kernel, as_tuple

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
_LARGEST_MODEL = 2**31 - 2**20  # protobuf's limit, less room for the nodes


@functools.cache
def _schemas() -> list[Any]:
    return list(getattr(native, "get_all_operator_schema", list)())


def _domain_and_type(op: str) -> tuple[str, str]:
    domain, _, name = op.rpartition(".")
    return "" if domain == "ai.onnx" else domain, name


def _schema_of(node: opgauge.Node) -> Any:
    domain, name = _domain_and_type(node.op)
    versions = [
        schema
        for schema in _schemas()
        if schema.name == name and schema.domain == domain and schema.since_version <= node.opset
    ]
    return max(versions, key=lambda schema: schema.since_version, default=None)


def _typed(value: Any, kind: str) -> Any:
    """An attribute as its schema has it: case files write 1 for 1.0, and 2 for [2]."""
    if kind in ("FLOATS", "INTS", "STRINGS"):
        return [_typed(item, kind[:-1]) for item in np.atleast_1d(value).tolist()]
    if kind == "FLOAT":
        return float(value)
    return int(value) if kind == "INT" and value == int(value) else value


class _Model:
    """A problem as an ONNX model. Values are named by their numbers."""

    def __init__(self, problem: opgauge.Problem) -> None:
        self.opsets: dict[str, int] = {}
        self.nodes: list[bytes] = []
        self.constants: dict[int, bytes] = {}
        self.descriptors = {n: d for n, d in enumerate(problem.inputs) if d is not None}
        self.dtypes = {number: d.dtype for number, d in self.descriptors.items()}
        for node in problem.nodes:
            self._add(node)
        # Weights, shapes and axes are initializers, as they are in a real model.
        for number, descriptor in self.descriptors.items():
            if (data := descriptor.data) is not None:
                is_widened = self.dtypes[number] != descriptor.dtype
                self.constants[number] = (data.astype("int64") if is_widened else data).tobytes()
        if sum(map(len, self.constants.values())) > _LARGEST_MODEL:
            raise opgauge.Decline("the constant inputs take more than an ONNX model holds, 2 GiB")
        self.feeds = {n: f"v{n}" for n in self.descriptors if n not in self.constants}
        first = len(problem.inputs)
        self.fetches = {n: f"v{first + n}" for n, d in enumerate(problem.outputs) if d is not None}

    def _add(self, node: opgauge.Node) -> None:
        op, schema = _domain_and_type(node.op), _schema_of(node)
        opset = schema.since_version if op[0] and schema else node.opset
        if self.opsets.setdefault(op[0], opset) != opset and not op[0]:
            raise opgauge.Decline("the nodes of one ONNX model must share an opset")
        inputs, outputs = (
            [f"v{number}" if number >= 0 else "" for number in numbers]
            for numbers in (node.inputs, node.outputs)
        )
        attributes = dict(node.attributes)
        if op[1] == "Unique":
            attributes.pop("equal_nan", None)
        self._decline_missing_forms(node)
        if schema:
            for name in attributes.keys() & schema.attributes.keys():
                attributes[name] = _typed(attributes[name], schema.attributes[name].type.name)
            self._widen_indices(node, schema)
            # An output that ONNX requires must have a name, even if nobody asks for it.
            outputs += [""] * (schema.min_output - len(outputs))
            for slot in range(schema.min_output):
                outputs[slot] = outputs[slot] or f"unused{len(self.nodes)}_{slot}"
        for names in (inputs, outputs):
            while names and not names[-1]:
                names.pop()
        self.nodes.append(
            onnx_model.node(op[1] + str(len(self.nodes)), op, inputs, outputs, attributes)
        )

    def _decline_missing_forms(self, node: opgauge.Node) -> None:
        distinct_nans = node.op == "ai.onnx.Unique" and not node.attributes.get("equal_nan", 1)
        if distinct_nans and "float" in self.dtypes.get(node.inputs[0], "float"):
            raise opgauge.Decline("ONNX's Unique has no equal_nan=0")
        pads_itself = node.attributes.get("auto_pad") in ("SAME_UPPER", "SAME_LOWER")
        is_dilated = any(step != 1 for step in node.attributes.get("dilations", ()))
        if node.op == "ai.onnx.Conv" and pads_itself and is_dilated:
            raise opgauge.Decline("ONNX Runtime's Conv has no SAME padding with dilation")
        if node.op == "ai.onnx.Attention":
            q, mask = (self.descriptors.get(node.inputs[slot]) for slot in (0, 3))
            # It would refuse this only once it runs.
            if q and mask and mask.shape[-2:-1] != q.shape[-2:-1]:
                raise opgauge.Decline("ONNX Runtime does not broadcast a mask over the queries")

    def _widen_indices(self, node: opgauge.Node, schema: Any) -> None:
        """Case files declare ONNX's int64 shapes and indices as 32-bit."""
        for number, formal in zip(node.inputs, schema.inputs):
            dtype, types = self.dtypes.get(number), set(formal.types)
            is_index = types <= {"tensor(int32)", "tensor(int64)"}
            if is_index and dtype in ("int32", "uint32") and f"tensor({dtype})" not in types:
                self.dtypes[number] = "int64"

    def serialize(self) -> bytes:
        return onnx_model.model(
            self.opsets,
            self.nodes,
            [
                onnx_model.initializer(f"v{n}", self.dtypes[n], self.descriptors[n].shape, data)
                for n, data in self.constants.items()
            ],
            [
                onnx_model.graph_input(name, self.dtypes[number], self.descriptors[number].shape)
                for number, name in self.feeds.items()
            ],
            list(self.fetches.values()),
        )


def _open_session(model: _Model, threads: int) -> Any:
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


def _allocating_kernel(session: Any, model: _Model, slots: int) -> Kernel:
    run, names, feeds = session.run, list(model.fetches.values()), list(model.feeds.items())
    widened = [name for n, name in feeds if model.dtypes[n] != model.descriptors[n].dtype]

    def kernel(*inputs: Any) -> tuple[Any, ...]:
        feed = {name: inputs[number] for number, name in feeds}
        for name in widened:
            feed[name] = feed[name].astype("int64")
        return tuple(map(dict(zip(model.fetches, run(names, feed))).get, range(slots)))

    return kernel


def _bound_kernel(session: Any, model: _Model, problem: opgauge.Problem) -> Kernel:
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
    model = _Model(problem)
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
