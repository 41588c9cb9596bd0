// Times the engine and its baselines in short, interleaved rounds, checking each round's outputs.
#pragma once

#include "run/trial.hpp"

namespace opgauge {

struct Contender {
  Worker* worker = nullptr;  // has prepared the case
  Outcome* outcome = nullptr;
  Trial trial;            // the same for all, but for a precision of the contender's own
  Tensors wrong_outputs;  // set if a mismatch ended it
};

// The first is the engine under test. One that fails has that in its outcome, and no time.
void race(std::vector<Contender>& contenders, const Problem& problem, const RunOptions& options);

}  // namespace opgauge
