#include "ops/graph.hpp"

#include <algorithm>
#include <cmath>

#include "core/error.hpp"
#include "ops/default_budget.hpp"
#include "ops/rounding.hpp"
#include "ops/tabulate.hpp"
#include "ops/values.hpp"

namespace opgauge {
namespace {

// The engine may round each input to the precision before it uses it, or scale it and round that.
void narrow_inputs(Call& call) {
  for (std::size_t slot = 0; slot < call.inputs.size(); ++slot) {
    const auto& input = call.inputs[slot];
    if (!input || !is_floating(input->dtype())) continue;
    const Arithmetic arithmetic = call.on(input->dtype());
    const bool narrows = arithmetic.narrows();
    if (!narrows && call.strain == Strain::none) continue;
    auto& error = call.input_errors[slot];
    const double roundoff =
        narrows ? storage_roundoff(arithmetic) : 2 * working_roundoff(arithmetic);
    const double underflow = narrows ? underflow_of(arithmetic) : 0;
    error = tabulate(DType::float64, input->shape(), [&](std::int64_t i) {
      const double size = std::abs(input->get(i));
      const double rounding = std::isfinite(size) ? std::min(size, roundoff * size + underflow) : 0;
      return (error ? error->get(i) : 0) + rounding;
    });
  }
}

// The values of a problem as the reference works through it, each list by value number.
struct Trace {
  Operands operands;
  Tensors values;
  Tensors errors;
  std::optional<Precision> precision;
  Strain strain = Strain::none;

  Trace(Problem problem, const Tensors& inputs) : values(inputs), precision(problem.precision) {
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
    return {node,
            inputs_of(node, operands),
            pick(values, node.inputs, slots),
            pick(errors, node.inputs, slots),
            precision,
            strain};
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
    Call call = call_of(node);
    if (definition.match == Match::budget) narrow_inputs(call);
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
      errors[node.outputs[slot]] =
          definition.match == Match::budget
              ? with_final_rounding(*budget, outputs[slot].value(), precision)
              : *budget;
    }
  }
};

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
  return packed_bytes(input.dtype(), std::min({needed, input.size(), stored}));
}

}  // namespace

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
                                  const Tensors& expected, Strain strain) {
  std::vector<Budget> budgets(problem.outputs.size());
  if (!has(problem, Facet::budget)) {
    for (std::size_t slot = 0; slot < budgets.size(); ++slot) {
      if (const auto& output = expected.at(slot))
        budgets[slot] = default_budget(inputs, *output, problem.precision);
    }
    return budgets;
  }
  Trace trace(problem, inputs);
  trace.strain = strain;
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
  if (has(problem, Facet::shapes)) {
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
    if (output) work.bytes += packed_bytes(output->dtype(), output->size());
  }
  return work;
}

}  // namespace opgauge
