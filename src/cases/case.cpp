#include "cases/case.hpp"

#include "core/random.hpp"

namespace opgauge {
namespace {

// Of elements that share an address, the last one's value stays.
Tensor with_shared_addresses(const Tensor& values, const Layout& layout) {
  const Footprint footprint = footprint_of(layout);
  Tensor memory = Tensor::uninitialized(layout.dtype, {footprint.elements});
  std::byte* origin = memory.data() + footprint.origin * size_of(layout.dtype);
  scatter(values, layout, origin);
  return gather(layout, origin);
}

}  // namespace

Tensors make_inputs(const Case& the_case, std::uint64_t seed) {
  Tensors inputs(the_case.problem.inputs.size());
  for (std::size_t slot = 0; slot < inputs.size(); ++slot) {
    const auto& operand = the_case.problem.inputs[slot];
    if (!operand) continue;
    const Layout& layout = operand->layout;
    const Tensor values = operand->constant
                              ? operand->constant->clone()
                              : generate(the_case.fills[slot], layout, random_bits(seed, slot));
    inputs[slot] = may_overlap(layout) ? with_shared_addresses(values, layout) : values;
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
