// Times a verified case beside its baselines and its roofs.
#pragma once

#include "run/run_workers.hpp"
#include "run/trial.hpp"

namespace opgauge {

// With the variant's precision, unless the case or the engine's config has stated one.
Case on_variant(Case the_case, const VariantDescription& variant);

// A rival is held to its own precision, where only it has declared one.
Trial trial_for(const Case& the_case, const VariantDescription& variant, Trial trial);

struct VerifiedCase {
  const Case& the_case;
  const Trial& own;
  const std::optional<Trial>& drawn;
  DeviceDescription device;
  int variant;
};

// Checks the calls that --repeat asks for, in a run that does not time.
void repeat_calls(const VerifiedCase& verified, Worker& worker, const RunOptions& options,
                  CaseResult& result);

// `workers.engine()` must have prepared the case, and `result` must hold its bytes and flops.
void benchmark(const VerifiedCase& verified, RunWorkers& workers, const RunOptions& options,
               CaseResult& result);

// Empty unless a framework was timed on weights that it had no leave to pack ahead.
std::string unfair_weights(const Case& the_case, const CaseResult& result,
                           const RunWorkers& workers);

}  // namespace opgauge
