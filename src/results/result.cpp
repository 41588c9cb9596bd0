#include "results/result.hpp"

#include <algorithm>

namespace opgauge {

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

bool run_succeeded(const RunResult& run) {
  return !run.interrupted && std::ranges::any_of(run.cases, &CaseResult::passed) &&
         std::ranges::none_of(run.cases, &CaseResult::failed);
}

}  // namespace opgauge
