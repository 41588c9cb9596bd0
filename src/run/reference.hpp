// Chooses who gives a case's expected outputs, and gets them.
#pragma once

#include "run/options.hpp"
#include "verify/compare.hpp"

namespace opgauge {

// Inputs, and all that is needed to judge an answer to them.
struct Question {
  Tensors inputs;
  Tensors expected;
  std::vector<Criterion> criteria;
  std::string judge;  // golden, cpu, gpu, or an engine's name
};

class References {
 public:
  explicit References(const RunOptions& options);

  // For the case's own inputs. Throws Failure: invalid if a declared shape is not the expected
  // one, error if no reference can judge.
  Question ask(const Case& the_case, Tensors inputs);

  // For other inputs than the case's. Empty if only stored outputs can judge the case.
  std::optional<Question> ask_about_draw(const Case& the_case, Tensors inputs);

 private:
  Tensors compute(const Case& the_case, const Tensors& inputs);

  Worker worker_;
  bool named_;  // by --reference
};

}  // namespace opgauge
