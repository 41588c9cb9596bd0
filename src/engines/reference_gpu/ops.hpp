// The ops of the GPU reference: each turns one node into launches of its kernel.
#pragma once

#include "engines/reference_gpu/plan.hpp"

namespace opgauge::gpu {

using Planner = void (*)(Plan& plan, const Node& node, const Operands& inputs);

// Null for an op that has no kernel.
Planner find_planner(const std::string& op);
bool has_kernels(const Problem& problem);

std::vector<KernelSource> kernel_sources();

}  // namespace opgauge::gpu
