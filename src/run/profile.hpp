// Where the engine's calls spend their time, by Linux's perf.
#pragma once

#include "results/result.hpp"
#include "worker/parent/worker.hpp"

namespace opgauge {

// The worker must have been warmed up. What cannot be measured is named in the result's profile.
void record_profile(Worker& worker, CaseResult& result);

}  // namespace opgauge
