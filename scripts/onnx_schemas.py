"""Prints src/ops/onnx_schemas.json: the operands and attributes of ONNX's ops, by opset.

An operand is written NAME, with ? if optional or * if variadic, and :DTYPE if it has only one.
An attribute is its type and, if it has one, its default.
"""

from __future__ import annotations

import json
from typing import Any

import numpy as np
import onnx
from onnxruntime.capi import onnxruntime_pybind11_state as runtime

CONTRIBUTED = (
    "BiasGelu",
    "BiasSplitGelu",
    "FastGelu",
    "Gelu",
    "MatMulNBits",
    "QuickGelu",
    "SkipLayerNormalization",
    "SkipSimplifiedLayerNormalization",
)
MARKS = {"Single": "", "Optional": "?", "Variadic": "*"}
DTYPES = {f"tensor({name})": name for name in ("bool", "float", "int32", "int64")}
ATTRIBUTE_TYPES = {
    "INT": "integer",
    "INTS": "integers",
    "FLOAT": "real",
    "FLOATS": "reals",
    "STRING": "string",
    "STRINGS": "strings",
    "TENSOR": "tensor",
}


def operand(formal: Any) -> str:
    types = list(formal.types)
    dtype = f":{DTYPES[types[0]]}" if len(types) == 1 and types[0] in DTYPES else ""
    return f"{formal.name}{MARKS[formal.option.name]}{dtype}"


def attribute(formal: Any) -> list[Any]:
    kind = formal.type.name
    # Both libraries keep the serialised default under this name, and only one has another.
    default = onnx.AttributeProto.FromString(formal._default_value)
    if not default.type or kind in ("STRINGS", "TENSOR"):
        return [ATTRIBUTE_TYPES[kind]]
    value = onnx.helper.get_attribute_value(default)
    if kind == "FLOAT":
        value = float(str(np.float32(value)))
    return [ATTRIBUTE_TYPES[kind], value.decode() if kind == "STRING" else value]


def is_on_numbers(schema: Any) -> bool:
    """False for an op that needs strings, sequences, optionals or a graph."""
    return all(
        any(name.startswith("tensor(") and name != "tensor(string)" for name in formal.types)
        for formal in (*schema.inputs, *schema.outputs)
    ) and all(formal.type.name != "GRAPH" for formal in schema.attributes.values())


def version_of(schema: Any) -> dict[str, Any]:
    return {
        "inputs": " ".join(map(operand, schema.inputs)),
        "outputs": " ".join(map(operand, schema.outputs)),
        "attributes": {
            name: attribute(formal)
            for name, formal in sorted(schema.attributes.items())
            if formal.type.name in ATTRIBUTE_TYPES
        },
    }


def main() -> None:
    schemas = [one for one in onnx.defs.get_all_schemas_with_history() if not one.domain]
    schemas += [
        one
        for one in runtime.get_all_operator_schema()
        if one.domain == "com.microsoft" and one.name in CONTRIBUTED
    ]
    latest: dict[str, dict[str, Any]] = {}
    lines = []
    for schema in sorted(schemas, key=lambda one: (one.domain, one.name, one.since_version)):
        op, version = f"{schema.domain or 'ai.onnx'}.{schema.name}", version_of(schema)
        if is_on_numbers(schema) and latest.get(op) != version:
            latest[op] = version
            lines.append(json.dumps({"op": op, "since": schema.since_version} | version))
    print("[\n" + ",\n".join(lines) + "\n]")


if __name__ == "__main__":
    main()
