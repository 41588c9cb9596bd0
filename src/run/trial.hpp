// Inputs, and all that is needed to judge an answer to them.
#pragma once

#include "run/options.hpp"
#include "run/result.hpp"
#include "verify/compare.hpp"

namespace opgauge {

struct Trial {
  Tensors inputs;
  Tensors expected;
  std::vector<Criterion> criteria;
  std::string judge;       // golden, cpu, gpu, or an engine's name
  std::string regime;      // of a probe; empty on the case's own inputs
  Tensors allowed_errors;  // where the judge has stated them
  // A user's @engine.check, which replaces the criteria. Gives why the outputs are wrong, if they
  // are, and throws Failure if it cannot tell.
  std::function<std::string(const Tensors& outputs)> check;
  // The reference's outputs for other inputs, to explain a failure. Throws Error if it has none.
  std::function<Tensors(const Tensors& inputs)> recompute;

  OutputsComparison compare(const Problem& problem, const Tensors& outputs) const;
};

// Writes the tensors for --dump, if it is given, and notes where.
void dump_failure(const RunOptions& options, const Case& the_case, const Trial& trial,
                  const Tensors& outputs, CaseResult& result);

}  // namespace opgauge
