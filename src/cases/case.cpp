#include "cases/case.hpp"

#include "core/random.hpp"

namespace opgauge {

Tensors make_inputs(const Case& the_case, std::uint64_t seed) {
  Tensors inputs(the_case.problem.inputs.size());
  for (std::size_t slot = 0; slot < inputs.size(); ++slot) {
    const auto& operand = the_case.problem.inputs[slot];
    if (!operand) continue;
    const Layout& layout = operand->layout;
    const Tensor values = operand->constant
                              ? operand->constant->clone()
                              : generate(the_case.fills[slot], layout, random_bits(seed, slot));
    inputs[slot] = as_stored(values, layout);
  }
  return inputs;
}

bool has_golden(const Case& the_case) {
  bool any = false;
  for (std::size_t slot = 0; slot < the_case.expectations.size(); ++slot) {
    if (!the_case.problem.outputs[slot]) continue;
    if (!the_case.expectations[slot].golden) return false;
    any = true;
  }
  return any;
}

Tensors load_golden(const Case& the_case) {
  Tensors golden(the_case.expectations.size());
  for (std::size_t slot = 0; slot < golden.size(); ++slot) {
    const auto& operand = the_case.problem.outputs[slot];
    const Expectation& expectation = the_case.expectations[slot];
    if (!operand || !expectation.golden) continue;
    Layout layout = operand->layout;
    layout.shape = expectation.declared_shape.value_or(layout.shape);
    golden[slot] = generate(*expectation.golden, layout, 0);
  }
  return golden;
}

}  // namespace opgauge
