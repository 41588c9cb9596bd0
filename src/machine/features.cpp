#include "machine/features.hpp"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <mutex>

#include "core/error.hpp"
#include "core/text.hpp"
#include "machine/feature_names.hpp"
#include "machine/probe.hpp"
#include "machine/second_opinion.hpp"

namespace opgauge {
namespace {

constexpr const char* mask_variable = "OPGAUGE_DISABLE_CPU_FEATURES";

using Features = std::vector<const FeatureName*>;

std::string mask_text() {
  const char* text = std::getenv(mask_variable);
  return text != nullptr ? text : "";
}

Features current_mask() {
  Features mask;
  try {
    for (const std::string& name : split(mask_text(), ',')) {
      mask.push_back(find_native_feature(name));
    }
  } catch (const Error& error) {
    fail("{}: {}", mask_variable, error.what());
  }
  return mask;
}

bool hidden_by(const Features& mask, const FeatureName* feature) {
  if (mask.empty() || feature == nullptr) return false;
  if (std::find(mask.begin(), mask.end(), feature) != mask.end()) return true;
  const std::vector<std::string> implied = split(feature->implies, ',');
  return std::any_of(implied.begin(), implied.end(), [&](const std::string& name) {
    return hidden_by(mask, find_native_feature(name));
  });
}

// Each feature is probed once in a process; those not yet probed share one child.
std::vector<std::optional<bool>> probe_once(const std::vector<std::string_view>& names) {
  static std::mutex mutex;
  static std::map<std::string_view, std::optional<bool>> known;
  const std::scoped_lock lock(mutex);
  std::vector<std::string_view> unprobed = names;
  std::erase_if(unprobed, [](std::string_view name) { return known[name].has_value(); });
  const std::vector<std::optional<bool>> probed = probe_cpu_features(unprobed);
  for (std::size_t i = 0; i < unprobed.size(); ++i) known[unprobed[i]] = probed[i];
  std::vector<std::optional<bool>> answers(names.size());
  for (std::size_t i = 0; i < names.size(); ++i) answers[i] = known[names[i]];
  return answers;
}

}  // namespace

bool has_cpu_feature(std::string_view name) {
  const FeatureName* feature = find_native_feature(name);
  if (hidden_by(current_mask(), feature) || feature == nullptr) return false;
  const std::optional<bool> probed = probe_once({feature->name}).front();
  return probed ? *probed : cpuinfo_opinion(feature->name).value_or(false);
}

std::vector<std::string> missing_cpu_features(const std::vector<std::string>& names) {
  std::vector<std::string> missing = names;
  std::erase_if(missing, has_cpu_feature);
  return missing;
}

void disable_cpu_features(const std::vector<std::string>& names) {
  std::string text = mask_text();
  for (const std::string& name : names) {
    check_cpu_feature_name(name);
    text += text.empty() ? name : "," + name;
  }
  current_mask();  // so that a slip in the variable is reported now, not by every case
  if (!names.empty()) ::setenv(mask_variable, text.c_str(), 1);
}

void check_cpu_feature_name(std::string_view name) {
  find_native_feature(name);
}

bool is_cpu_feature_masked(std::string_view name) {
  return hidden_by(current_mask(), find_native_feature(name));
}

std::vector<DetectedFeature> detected_cpu_features() {
  std::vector<DetectedFeature> detected;
  for (const FeatureOpinions& feature : cpu_feature_opinions()) {
    if (!feature.masked && feature.probe.value_or(feature.cpuinfo.value_or(false))) {
      detected.push_back({feature.name, feature.probe ? "probe" : "cpuinfo"});
    }
  }
  return detected;
}

std::vector<FeatureOpinions> cpu_feature_opinions() {
  const Features mask = current_mask();
  std::vector<std::string_view> names;
  for (const FeatureName& feature : native_feature_names()) names.push_back(feature.name);
  const std::vector<std::optional<bool>> probed = probe_once(names);
  std::vector<FeatureOpinions> opinions;
  for (const FeatureName& feature : native_feature_names()) {
    opinions.push_back({std::string(feature.name), probed[opinions.size()],
                        cpuinfo_opinion(feature.name), hidden_by(mask, &feature)});
  }
  return opinions;
}

}  // namespace opgauge
