// What the cpuinfo library says of a CPU feature.
#pragma once

#include <optional>
#include <string_view>

namespace opgauge {

// `name` is LLVM's. Empty if the library is absent, fails to start, or is too old to know it.
std::optional<bool> cpuinfo_opinion(std::string_view name);

}  // namespace opgauge
