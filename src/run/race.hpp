// Times the engine and its baselines in short, interleaved rounds, checking each round's outputs.
#pragma once

#include "run/reference.hpp"
#include "run/result.hpp"

namespace opgauge {

struct Contender {
  Worker* worker = nullptr;  // has prepared the case
  Outcome* outcome = nullptr;
  Tensors wrong_outputs;  // set if a mismatch ended it
};

// The first is the engine under test. One that fails has that in its outcome, and no time.
void race(std::vector<Contender>& contenders, const Problem& problem, const Question& question,
          const RunOptions& options);

}  // namespace opgauge
