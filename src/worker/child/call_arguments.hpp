// The arguments of a --call for one problem.
#pragma once

#include <array>

#include "core/problem.hpp"
#include "worker/building/call.hpp"

namespace opgauge {

struct CallArguments {
  // For each argument: its tensor's number among the inputs and then the outputs, or absent_value;
  // and its value, or its size in bytes.
  std::vector<int> tensors;
  std::vector<double> values;
  std::array<std::size_t, 3> groups = {1, 1, 1};
  std::array<std::size_t, 3> group_size = {1, 1, 1};
  std::size_t shared_bytes = 0;
  std::size_t workspace_bytes = 0;
};

// Throws Declined for a problem that the call does not describe, and Error for a fault in the call.
CallArguments arguments_for(const FunctionCall& call, const Problem& problem, int threads);

// What the function is not told of a problem that its call accepts, which may be why it fails.
std::vector<std::string> blind_spots_of(const FunctionCall& call, const Problem& problem);

}  // namespace opgauge
