// Kernels that keep an NVIDIA GPU's matrix units busy, and touch no memory meanwhile.
#pragma once

#include <optional>
#include <string_view>

#include "core/roof.hpp"
#include "device/queue.hpp"

namespace opgauge {

struct TensorCoreLoop {
  GroupProgram program;  // has the kernel `products`, with the arguments of roofs.cl
  std::string_view instruction;
  double flops_per_step;  // of one group
};

// For a compute capability such as 90. Empty where there is no such unit, or where it has faster
// instructions than those known here, since the rate would then be no limit.
std::optional<TensorCoreLoop> tensor_core_loop(ProductKind arithmetic, int capability);

}  // namespace opgauge
