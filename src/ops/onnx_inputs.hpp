// Single inputs of ONNX ops whose whole schema opgauge lacks.
#pragma once

#include "ops/op.hpp"

namespace opgauge {

// One that case files may give as a plain value, among `attrs` or `args`.
struct PlainInput {
  std::string_view op;  // a glob
  std::string_view name;
  std::size_t slot;
  int since_opset;
  bool shape_like = true;
  bool scalar = false;  // a single value has rank 0, not 1
};

// Those of the node's op at its opset.
std::vector<PlainInput> plain_inputs_of(const Node& node);

// Whether models hold this input as weights, which frameworks then repack as they load.
bool is_packed_ahead(const Node& node, std::size_t slot, const Shape& shape);

}  // namespace opgauge
