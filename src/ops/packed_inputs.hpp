// The inputs of ONNX's ops that models hold as weights, which frameworks repack as they load.
#pragma once

#include "core/problem.hpp"

namespace opgauge {

bool is_packed_ahead(const Node& node, std::size_t slot, const Shape& shape);

}  // namespace opgauge
