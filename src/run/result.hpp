// What a run finds out about one case, and its form in the result file.
#pragma once

#include "cases/case.hpp"
#include "core/json.hpp"
#include "ops/graph.hpp"
#include "worker/failure.hpp"
#include "worker/settings.hpp"

namespace opgauge {

// Of one engine on one case.
struct Outcome {
  std::string engine;
  Status status = Status::passed;
  std::string reason;
  std::vector<double> samples_ms;  // one per round; none unless it passed

  void end_with(const std::exception& cause) {
    status = status_of(cause);
    reason = cause.what();
    samples_ms.clear();
  }
};

struct ReferenceAttempt {
  std::string reference;
  std::string status;                // verified, mismatch, declined or error
  std::optional<PhaseTimes> phases;  // for the first two
};

struct CaseResult : Outcome {
  std::string name;  // the case's; with --all-variants, ends in @variant
  std::string variant;
  std::string vendor;
  bool verified = false;
  bool outputs_guarded = false;
  std::string reference;
  std::optional<double> budget_used;
  std::optional<std::vector<ReferenceAttempt>> reference_attempts;  // with --benchmark-reference
  std::string replay;
  std::vector<std::string> warnings;

  double predicted_ms = 0;
  std::vector<Outcome> baselines;
  std::string native_skip_reason;
  std::optional<Work> work;
  double roof_gb_per_s = 0;
  double roof_gflops = 0;
  std::vector<MetricAmount> metrics;
};

Json result_to_json(const Case& the_case, const CaseResult& result);

}  // namespace opgauge
