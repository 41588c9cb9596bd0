// What a model would gain from the engine, in a run on its captured or imported cases.
#pragma once

#include <optional>
#include <string>

#include "results/result.hpp"

namespace opgauge::report {

struct ModelGain {
  double before_ms = 0;     // with the fastest correct baselines
  double after_ms = 0;      // with the engine, wherever it was compared
  double uncovered_ms = 0;  // the recorded time of all else, which is a part of both
  std::size_t untimed = 0;  // cases that are in neither, since no time is known for them

  double speedup() const { return before_ms / after_ms; }
};

// Empty unless a case of a model has a speed-up.
std::optional<ModelGain> model_gain(const RunResult& run);

std::string model_gain_line(const ModelGain& gain);

}  // namespace opgauge::report
