// Transpose, Slice and Expand. Each is a copy of a strided view of its first input.
#pragma once

#include "ops/definition.hpp"

namespace opgauge {

struct MovedView {
  Layout layout;            // the output's dtype and shape, with strides into the input's memory
  std::int64_t offset = 0;  // of element [0, ..., 0] from the input's own, in elements
};

// For a node of any of the three ops. It follows the first input's strides, and needs the
// constants of the shape-like inputs. Throws Error if the arguments break the op's rules.
MovedView moved_view(const Node& node, const Operands& inputs);

}  // namespace opgauge
