// CPU features, in LLVM's or Linux's spelling.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "opgauge/cpu_features.hpp"

namespace opgauge {

// Masks these features and those that imply them, here and in processes started later, by adding
// them to OPGAUGE_DISABLE_CPU_FEATURES. Throws Error for an unknown name.
void disable_cpu_features(const std::vector<std::string>& names);

// Throws what has_cpu_feature would throw, without probing.
void check_cpu_feature_name(std::string_view name);

// Whether a mask hides it. Probes nothing.
bool is_cpu_feature_masked(std::string_view name);

struct DetectedFeature {
  std::string name;
  std::string source;  // probe or cpuinfo
};

// Every feature that has_cpu_feature grants. One child process probes them all.
std::vector<DetectedFeature> detected_cpu_features();

// What each detector says of a feature; empty where it cannot tell.
struct FeatureOpinions {
  std::string name;
  std::optional<bool> probe;
  std::optional<bool> cpuinfo;
  bool masked = false;
};

// For every feature of this architecture.
std::vector<FeatureOpinions> cpu_feature_opinions();

}  // namespace opgauge
