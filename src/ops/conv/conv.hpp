// Conv, with any number of spatial axes.
#pragma once

#include "ops/definition.hpp"
#include "ops/window.hpp"

namespace opgauge {

// x is [batch, groups * group_inputs, window.input...], w is [groups * group_outputs,
// group_inputs, window.kernel...] and y is [batch, groups * group_outputs, window.output...].
struct ConvGeometry {
  std::int64_t batch = 0;
  std::int64_t groups = 1;
  std::int64_t group_inputs = 0;
  std::int64_t group_outputs = 0;
  Window window;

  Shape output_shape() const;
  // The products summed for one output element.
  std::int64_t terms() const { return group_inputs * element_count(window.kernel); }
};

ConvGeometry conv_geometry(const Node& node, const Operands& inputs);

}  // namespace opgauge
