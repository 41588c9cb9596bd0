// The CPU features that can be named, on every architecture.
#pragma once

#include <span>
#include <string_view>

namespace opgauge {

struct FeatureName {
  std::string_view name;     // LLVM's
  std::string_view implies;  // comma-separated; each may imply more
  std::string_view aliases;  // comma-separated; Linux's, where it differs by more than punctuation
};

// Those of the architecture that we were built for.
std::span<const FeatureName> native_feature_names();

// Ignores letter case and punctuation. Null for a feature of another architecture; throws Error,
// with a suggestion, for an unknown one.
const FeatureName* find_native_feature(std::string_view spelling);

}  // namespace opgauge
