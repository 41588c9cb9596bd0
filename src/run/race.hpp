// Times the engine and its baselines in short, interleaved rounds, checking each round's outputs.
#pragma once

#include "run/lane.hpp"

namespace opgauge {

// The first is the engine under test. One that fails has that in its outcome, and no time.
void race(std::vector<Contender>& contenders, const Problem& problem, const RunOptions& options);

}  // namespace opgauge
