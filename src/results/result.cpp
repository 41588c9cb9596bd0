#include "results/result.hpp"

#include <algorithm>

namespace opgauge {
namespace {

// Each allows for a roof that a busy machine has halved.
constexpr double credible_bandwidth_share = 4;
constexpr double credible_arithmetic_share = 10;   // Winograd's products are up to five times fewer
constexpr double credible_matrix_unit_share = 64;  // AMX does 32 int8 products to one in float32

// Roofs that name no instructions are float32's, from an earlier release.
bool may_use_matrix_units(const CaseResult& result) {
  if (!result.roof_instructions.empty()) return false;
  const auto is_narrow = [](const CaseInput& input) {
    return !input.dtype.ends_with("32") && !input.dtype.ends_with("64") &&
           !input.dtype.ends_with("128") && input.dtype != "bool";
  };
  return !result.precision.empty() || std::ranges::any_of(result.inputs, is_narrow);
}

bool exceeds_roof(Figure rate, Figure roof, double share) {
  return rate && roof && *roof > 0 && *rate > share * *roof;
}

}  // namespace

bool is_far_above_roof(const CaseResult& result) {
  const double arithmetic_share =
      may_use_matrix_units(result) ? credible_matrix_unit_share : credible_arithmetic_share;
  return exceeds_roof(result.gb_per_s, result.roof_gb_per_s, credible_bandwidth_share) ||
         exceeds_roof(result.gflops, result.roof_gflops, arithmetic_share);
}

void Outcome::end_with(const std::exception& cause) {
  status = status_of(cause);
  reason = cause.what();
  failure = failed() ? std::optional(record_of(cause)) : std::nullopt;
  samples_ms.clear();
}

std::span<const ReferenceAttempt> attempts_of(const CaseResult& result) {
  if (!result.reference_attempts) return {};
  return *result.reference_attempts;
}

std::string name_of(const Configuration& configuration) {
  const auto& [parameters, variant] = configuration;
  if (parameters.empty()) return variant.empty() ? "the defaults" : variant;
  return (variant.empty() ? "" : variant + ":") + format_parameters(parameters);
}

bool run_succeeded(const RunResult& run) {
  return !run.interrupted && std::ranges::any_of(run.cases, &CaseResult::passed) &&
         std::ranges::none_of(run.cases, &CaseResult::failed);
}

}  // namespace opgauge
