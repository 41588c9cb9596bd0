// Executes one instruction of a feature in a child process, and sees whether it traps.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

namespace opgauge {

// One answer for each of `names` (LLVM's), all from one child. An answer is empty if the feature
// has no safe probe, or if no process could be started.
std::vector<std::optional<bool>> probe_cpu_features(const std::vector<std::string_view>& names);

}  // namespace opgauge
