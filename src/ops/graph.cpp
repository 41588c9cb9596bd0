#include "ops/graph.hpp"

#include <algorithm>
#include <cmath>

#include "core/error.hpp"
#include "ops/rounding.hpp"
#include "ops/tabulate.hpp"
#include "ops/values.hpp"

namespace opgauge {
namespace {

// The values of a problem as the reference works through it, each list by value number.
struct Trace {
  Operands operands;
  Tensors values;
  Tensors errors;

  Trace(Problem problem, const Tensors& inputs) : values(inputs) {
    if (inputs.size() != problem.inputs.size()) throw std::logic_error("wrong number of inputs");
    for (std::size_t slot = 0; slot < inputs.size(); ++slot) {
      auto& operand = problem.inputs[slot];
      const auto& input = inputs[slot];
      if (!operand) continue;
      if (!input || input->shape() != operand->layout.shape) {
        throw std::logic_error("an input differs from its layout");
      }
      operand->constant = input;
    }
    operands = infer_values(problem);
    values.resize(operands.size());
    errors.resize(operands.size());
  }

  Call call_of(const Node& node) const {
    const std::size_t slots = definition_of(node).schema.inputs.size();
    return {node, inputs_of(node, operands), pick(values, node.inputs, slots),
            pick(errors, node.inputs, slots)};
  }

  // Does nothing if the node's outputs are all there already.
  void evaluate(const Node& node) {
    const auto is_missing = [&](int number) { return number != absent_value && !values[number]; };
    if (std::ranges::none_of(node.outputs, is_missing)) return;
    const Tensors results = definition_of(node).evaluate(call_of(node));
    for (std::size_t slot = 0; slot < node.outputs.size(); ++slot) {
      if (!node.requests(slot)) continue;
      const int number = node.outputs[slot];
      values[number] = rounded_to(operands[number].value().layout.dtype, results.at(slot).value());
    }
  }

  void find_errors(const Node& node) {
    const Definition& definition = definition_of(node);
    const Call call = call_of(node);
    const bool inherits = std::ranges::any_of(call.input_errors, &Tensors::value_type::has_value);
    const Tensors outputs = pick(values, node.outputs, definition.schema.outputs.size());
    const auto is_rounded = [](const auto& output) {
      return output && is_floating(output->dtype());
    };
    if (definition.budget == nullptr || std::ranges::none_of(outputs, is_rounded)) return;
    if (definition.match != Match::budget && !inherits) return;
    const Tensors budgets = definition.budget(call, outputs);
    for (std::size_t slot = 0; slot < budgets.size(); ++slot) {
      const auto& budget = budgets[slot];
      if (!budget || !is_rounded(outputs[slot])) continue;
      errors[node.outputs[slot]] = definition.match == Match::budget
                                       ? with_final_rounding(*budget, outputs[slot].value())
                                       : *budget;
    }
  }
};

// Of the finite magnitudes other than zero; 0 if there are none.
double magnitude_quantile(const Tensor& tensor, double share) {
  std::vector<double> magnitudes = tensor.to_doubles();
  std::erase_if(magnitudes, [](double value) { return value == 0 || !std::isfinite(value); });
  if (magnitudes.empty()) return 0;
  const auto rank = static_cast<std::ptrdiff_t>(share * static_cast<double>(magnitudes.size() - 1));
  const auto chosen = magnitudes.begin() + rank;
  std::ranges::nth_element(magnitudes, chosen, {}, [](double value) { return std::abs(value); });
  return std::abs(*chosen);
}

// For an op whose arithmetic we do not know. The floors cover elements whose terms cancel. They
// come from quantiles, so that a few large outputs cannot excuse all the small ones.
Budget default_budget(const Tensors& inputs, const Tensor& expected) {
  if (!is_floating(expected.dtype())) return {};
  double typical_input = 0;
  double typical_sum = 0;
  for (const auto& input : inputs) {
    if (!input || !is_floating(input->dtype()) || expected.size() == 0) continue;
    const double median = magnitude_quantile(*input, 0.5);
    const double terms = static_cast<double>(input->size()) / static_cast<double>(expected.size());
    typical_input = std::max(typical_input, median);
    if (terms >= 4) typical_sum = std::max(typical_sum, median * std::sqrt(terms));
  }
  const double typical_output = magnitude_quantile(expected, 0.5);
  const double floor =
      std::max(magnitude_quantile(expected, 0.25), std::min(typical_output, typical_input));
  // Sums are kept in float32 at least. The cap is for reductions that are no sums, as a product.
  const double sum_epsilon = std::min(epsilon_of(expected.dtype()), epsilon_of(DType::float32));
  const double sum_error = std::min(32 * sum_epsilon * typical_sum, typical_output / 128);
  const double ulps = size_of(expected.dtype()) == 2 ? 4 : 32;
  const double scale = ulps * epsilon_of(expected.dtype());
  const Tensor allowed = tabulate(DType::float64, expected.shape(), [&](std::int64_t i) {
    return scale * (std::abs(expected.get(i)) + floor) + sum_error;
  });
  return {Match::budget, with_final_rounding(allowed, expected)};
}

double bytes_read(const Problem& problem, const Operands& values, int number, const Tensor& input) {
  std::int64_t needed = values.empty() ? input.size() : 0;
  for (const Node& node : problem.nodes) {
    for (std::size_t slot = 0; slot < node.inputs.size() && !values.empty(); ++slot) {
      if (node.inputs[slot] != number) continue;
      const Definition& definition = definition_of(node);
      if (definition.schema.inputs[slot].role == Role::shape) continue;
      needed += slot == 0 && definition.elements_read != nullptr
                    ? definition.elements_read(node, inputs_of(node, values))
                    : input.size();
    }
  }
  // Elements that share an address are read once.
  const std::int64_t stored = footprint_of(problem.inputs[number].value().layout).elements;
  return static_cast<double>(std::min({needed, input.size(), stored}) * size_of(input.dtype()));
}

}  // namespace

bool is_known(const Problem& problem) {
  return std::ranges::all_of(problem.nodes,
                             [](const Node& node) { return find_schema(node.op) != nullptr; });
}

std::vector<std::optional<Layout>> infer_outputs(const Problem& problem) {
  const Operands values = infer_values(problem);
  std::vector<std::optional<Layout>> layouts(problem.outputs.size());
  for (std::size_t slot = 0; slot < layouts.size(); ++slot) {
    if (problem.outputs[slot]) layouts[slot] = values[problem.inputs.size() + slot].value().layout;
  }
  return layouts;
}

Tensors evaluate_reference(const Problem& problem, const Tensors& inputs) {
  Trace trace(problem, inputs);
  for (const Node& node : problem.nodes) trace.evaluate(node);
  const auto first = trace.values.begin() + std::ssize(inputs);
  return {first, first + std::ssize(problem.outputs)};
}

std::vector<Budget> error_budgets(const Problem& problem, const Tensors& inputs,
                                  const Tensors& expected) {
  std::vector<Budget> budgets(problem.outputs.size());
  if (!is_known(problem)) {
    for (std::size_t slot = 0; slot < budgets.size(); ++slot) {
      if (const auto& output = expected.at(slot)) budgets[slot] = default_budget(inputs, *output);
    }
    return budgets;
  }
  Trace trace(problem, inputs);
  for (std::size_t slot = 0; slot < budgets.size(); ++slot) {
    const auto& operand = trace.operands[inputs.size() + slot];
    const auto& output = expected.at(slot);
    if (!operand || !output) continue;
    if (operand->layout.is_known() && operand->layout.shape != output->shape()) {
      fail("the expected '{}' has shape {}, but {} gives {}", operand->name,
           format_shape(output->shape()), problem.op_name(), format_shape(operand->layout.shape));
    }
    trace.values[inputs.size() + slot] = output->converted(operand->layout.dtype);
  }
  Match exactness = Match::bits;
  for (const Node& node : problem.nodes) {
    if (definition_of(node).match != Match::bits) exactness = Match::value;
    trace.evaluate(node);
    trace.find_errors(node);
  }
  for (std::size_t slot = 0; slot < budgets.size(); ++slot) {
    const auto& error = trace.errors[inputs.size() + slot];
    budgets[slot] = {error ? Match::budget : exactness, error};
  }
  return budgets;
}

Work work_of(const Problem& problem, const Tensors& inputs, const Tensors& outputs) {
  Work work;
  Operands values;
  if (is_known(problem)) {
    values = Trace(problem, inputs).operands;
    for (const Node& node : problem.nodes) {
      const auto flops = definition_of(node).flops;
      if (flops != nullptr) work.flops += flops(node, inputs_of(node, values));
    }
  }
  for (int number = 0; number < std::ssize(inputs); ++number) {
    const auto& input = inputs[number];
    if (input) work.bytes += bytes_read(problem, values, number, *input);
  }
  for (const auto& output : outputs) {
    if (output) work.bytes += static_cast<double>(output->bytes());
  }
  return work;
}

}  // namespace opgauge
