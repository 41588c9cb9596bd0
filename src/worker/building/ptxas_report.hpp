// What nvcc prints with -Xptxas=-v.
#pragma once

#include <vector>

#include "core/kernel_resources.hpp"

namespace opgauge {

// Of a kernel that was compiled for several architectures, the last counts.
std::vector<KernelResources> kernels_in_ptxas_report(const std::string& output);

// Leaves the warnings.
std::string without_ptxas_report(const std::string& output);

}  // namespace opgauge
