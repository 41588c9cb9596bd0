// CPU features, in LLVM's or Linux's spelling.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace opgauge {

// False if the CPU lacks it, if it is masked, or if it belongs to another architecture.
// Throws Error, with a suggestion, for an unknown name.
bool has_cpu_feature(std::string_view name);

// Those of `names` that has_cpu_feature denies.
std::vector<std::string> missing_cpu_features(const std::vector<std::string>& names);

// Masks these features and those that imply them, here and in processes started later, by adding
// them to OPGAUGE_DISABLE_CPU_FEATURES. Throws Error for an unknown name.
void disable_cpu_features(const std::vector<std::string>& names);

}  // namespace opgauge
