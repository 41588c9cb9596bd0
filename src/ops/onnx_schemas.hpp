// ONNX's own schemas, from onnx_schemas.json, which scripts/onnx_schemas.py writes.
#pragma once

#include "ops/op.hpp"

namespace opgauge {

// By name, and then by opset: one for each version of an op that differs from the one before.
std::vector<OpSchema> onnx_schemas();

}  // namespace opgauge
