// The draws on which ordinary numerical bugs show. docs/verification.md lists them.
#pragma once

#include <functional>

#include "verify/conditions.hpp"
#include "verify/probed_inputs.hpp"

namespace opgauge {

struct Probe {
  std::string regime;  // "large values of both signs"
  Conditions conditions;
  std::vector<std::size_t> numbers;  // of the inputs that the regime is about
  // Values by number, for the inputs that change.
  std::function<Tensors()> make;
};

struct ProbeChoice {
  bool is_large = false;       // then two draws hold all regimes
  bool is_known_op = false;    // its integers are tried at full width by another guard
  bool only_compares = false;  // the results come of comparing values, so no magnitude harms them
  bool only_ties = false;
  bool has_output_like_input = false;
  bool gives_weights = false;  // so -inf surely has a meaning, and may share a draw
  std::uint64_t seed = 0;
};

std::vector<Probe> probes_for(const std::vector<ProbedInput>& inputs, const ProbeChoice& choice);

}  // namespace opgauge
