// The limits that a timed case is held against.
#pragma once

#include "run/benchmark.hpp"

namespace opgauge {

// `result` must hold the case's work and its samples, and `workers.engine()` still have it
// prepared.
void record_roofs(const VerifiedCase& verified, RunWorkers& workers, const TimingSettings& timing,
                  CaseResult& result);

}  // namespace opgauge
