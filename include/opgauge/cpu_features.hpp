// CPU features for other test suites, decided as opgauge decides them. Link opgauge::kernels.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace opgauge {

// Takes LLVM's or Linux's spelling. False if the CPU lacks the feature, if
// OPGAUGE_DISABLE_CPU_FEATURES masks it, or if it belongs to another architecture.
// Throws std::runtime_error, with a suggestion, for an unknown name.
bool has_cpu_feature(std::string_view name);

// Those of `names` that has_cpu_feature denies.
std::vector<std::string> missing_cpu_features(const std::vector<std::string>& names);

}  // namespace opgauge

// Skips a GoogleTest test, from its body or its SetUp, unless the CPU has all of these:
//     OPGAUGE_SKIP_WITHOUT_CPU_FEATURES("avx2", "fma");
// An unknown name fails the test.
#define OPGAUGE_SKIP_WITHOUT_CPU_FEATURES(...)                                   \
  do {                                                                           \
    const auto opgauge_missing = ::opgauge::missing_cpu_features({__VA_ARGS__}); \
    if (!opgauge_missing.empty()) {                                              \
      GTEST_SKIP() << "the CPU lacks " << opgauge_missing.front();               \
    }                                                                            \
  } while (false)
