#include "cases/case.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "core/random.hpp"
#include "ops/packed_inputs.hpp"

namespace opgauge {

bool Derivation::computes(std::size_t value) const {
  return std::ranges::any_of(nodes, [value](const Node& node) {
    return std::ranges::count(node.outputs, static_cast<int>(value)) > 0;
  });
}

std::pair<const Operand*, const Fill*> input_at(const Case& the_case, std::size_t number) {
  const Operands& inputs = the_case.problem.inputs;
  if (number < inputs.size()) {
    const auto& input = inputs[number];
    return {input ? &*input : nullptr, &the_case.fills[number]};
  }
  const Derivation::Source& source = the_case.derivation.sources.at(number - inputs.size());
  return {&source.operand, &source.fill};
}

Tensors make_inputs(const Case& the_case, std::uint64_t seed) {
  Tensors inputs(the_case.problem.inputs.size() + the_case.derivation.sources.size());
  for (std::size_t number = 0; number < inputs.size(); ++number) {
    const auto [operand, fill] = input_at(the_case, number);
    if (operand == nullptr) continue;
    try {
      const Tensor values = operand->constant
                                ? operand->constant->clone()
                                : generate(*fill, operand->layout, random_bits(seed, number));
      inputs[number] = as_stored(values, operand->layout);
    } catch (const Error& error) {
      fail("{}: input '{}': {}", the_case.place, operand->name, error.what());
    }
  }
  return inputs;
}

std::vector<Fill> fills_of(const Case& the_case) {
  std::vector<Fill> fills = the_case.fills;
  for (const Derivation::Source& source : the_case.derivation.sources) fills.push_back(source.fill);
  for (const Expectation& output : the_case.expectations) {
    if (output.golden) fills.push_back(*output.golden);
  }
  return fills;
}

std::vector<std::string> tensor_files_of(const Case& the_case) {
  std::vector<std::string> files;
  for (const Fill& fill : fills_of(the_case)) {
    if (const auto* file = std::get_if<fills::NpyFile>(&fill.recipe)) files.push_back(file->path);
    if (const auto* blob = std::get_if<fills::Blob>(&fill.recipe)) files.push_back(blob->path);
  }
  return files;
}

std::vector<std::string> unmarked_weights(const Case& the_case) {
  if (!the_case.invalid_reason.empty() || !the_case.skip_reason.empty()) return {};
  const Operands& inputs = the_case.problem.inputs;
  std::vector<std::string> names;
  // Such a case may have been read only in part.
  if (!the_case.invalid_reason.empty() || !the_case.skip_reason.empty()) return names;
  for (const Node& node : the_case.problem.nodes) {
    for (std::size_t slot = 0; slot < node.inputs.size(); ++slot) {
      const auto value = static_cast<std::size_t>(node.inputs[slot]);
      if (value >= inputs.size() || std::ranges::count(the_case.variable_inputs, value) > 0)
        continue;
      const Operand& input = inputs[value].value();
      if (!input.is_weight && is_packed_ahead(node, slot, input.layout.shape)) {
        names.push_back(input.name);
      }
    }
  }
  return names;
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
