// What a wrong answer shows without another call of the kernel.
#pragma once

#include "run/trial.hpp"

namespace opgauge {

struct Explanation {
  FailureRecord record;
  bool may_be_rounding = false;  // its values were compared, and no pattern speaks against that

  // The lines that follow the mismatch in a reason, each after a line break.
  std::string text() const;
};

Explanation explain(const Problem& problem, const Trial& trial, const Tensors& outputs,
                    const OutputsComparison& comparison);

// Adds it to a result that ended on these outputs in a timed round. Does nothing without outputs.
void explain_timed_failure(const Problem& problem, const Trial& trial, const Tensors& outputs,
                           CaseResult& result);

// Whether each of these elements is still what the harness filled it with.
bool holds_fill(const Tensor& output, std::span<const std::int64_t> indices, std::uint8_t fill);

}  // namespace opgauge
