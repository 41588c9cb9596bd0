// Inputs, and all that is needed to judge an answer to them.
#pragma once

#include "run/options.hpp"
#include "run/result.hpp"
#include "verify/measured_budget.hpp"
#include "verify/open_answers.hpp"

namespace opgauge {

struct Trial {
  Tensors inputs;
  Tensors expected;
  mutable std::vector<Criterion> made_criteria;  // see criteria()
  std::string judge;                             // golden, cpu, gpu, or an engine's name
  std::string regime;                            // of a probe; empty on the case's own inputs
  Tensors allowed_errors;                        // where the judge has stated them
  // A user's @engine.check, which replaces the criteria. Gives why the outputs are wrong, if they
  // are, and throws Failure if it cannot tell.
  std::function<std::string(const Tensors& outputs)> check;
  // The reference's outputs for other inputs, to explain a failure. Throws Error if it has none.
  std::function<Tensors(const Tensors& inputs)> recompute;

  // Null if the op has a budget of its own. It runs the reference only once an answer needs that.
  std::shared_ptr<MeasuredBudget> measured;
  double reference_ms = 0;            // of the call alone
  bool is_well_conditioned = false;   // as find_leaning takes it
  std::shared_ptr<OpenAnswers> open;  // asked only about an answer that is not the expected one

  // If set, the criteria are still to be made: exact answers, as many ops give, need no budget.
  mutable std::function<std::vector<Criterion>()> make_criteria;

  // `compare` enters what `measured` finds.
  std::vector<Criterion>& criteria() const;
  bool is_met_exactly_by(const Tensors& outputs) const {
    return !check && are_identical(outputs, expected);
  }
  OutputsComparison compare(const Problem& problem, const Tensors& outputs) const;
  // The same, but expecting the right answer that makes the choices of `outputs`, if there are any.
  std::optional<Trial> following(const Tensors& outputs) const;

 private:
  OutputsComparison compare_values(const Problem& problem, const Tensors& outputs) const;
};

// Writes the tensors for --dump, if it is given, and notes where.
void dump_failure(const RunOptions& options, const Case& the_case, const Trial& trial,
                  const Tensors& outputs, CaseResult& result);

}  // namespace opgauge
