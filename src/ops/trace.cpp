#include "ops/trace.hpp"

#include <cmath>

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

// Between the stages of a composite op only the engine rounds, so this is half a spacing.
Tensor with_stage_rounding(const Tensor& error, const Tensor& output, Arithmetic arithmetic) {
  const double roundoff = storage_roundoff(arithmetic);
  const double underflow = underflow_of(arithmetic);
  return tabulate(DType::float64, output.shape(), [&](std::int64_t i) {
    const double size = std::abs(output.get(i));
    return std::isfinite(size) ? std::fmax(error.get(i), 0) + roundoff * size + underflow : 0;
  });
}

}  // namespace

Trace::Trace(Problem problem, const Tensors& inputs)
    : values(inputs), precision(problem.precision) {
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

Call Trace::call_of(const Node& node) const {
  const std::size_t slots = find_schema(node)->inputs.size();
  return {node,
          inputs_of(node, operands),
          pick(values, node.inputs, slots),
          pick(errors, node.inputs, slots),
          precision,
          strain,
          stands_for,
          product_helper};
}

void Trace::evaluate(const Node& node) {
  const auto is_missing = [&](int number) { return number != absent_value && !values[number]; };
  if (std::ranges::none_of(node.outputs, is_missing)) return;
  const Tensors results = definition_of(node).evaluate(call_of(node));
  for (std::size_t slot = 0; slot < node.outputs.size(); ++slot) {
    if (!node.requests(slot)) continue;
    const int number = node.outputs[slot];
    values[number] = rounded_to(operands[number].value().layout.dtype, results.at(slot).value());
  }
}

void Trace::find_errors(const Node& node) {
  const Definition& definition = definition_of(node);
  if (!definition.budget || definition.reads_only_layouts) return;
  const bool rounds = definition.match == Match::budget;
  Call call = call_of(node);
  // A composite op has done so for its own inputs.
  if (rounds && !stands_for) narrow_inputs(call);
  const bool inherits = std::ranges::any_of(call.input_errors, &Tensors::value_type::has_value);
  const Tensors outputs = pick(values, node.outputs, find_schema(node)->outputs.size());
  const auto may_differ = [&](const auto& output) {
    return output && (definition.leaves_room || is_floating(output->dtype()));
  };
  if (std::ranges::none_of(outputs, may_differ)) return;
  if (!rounds && !inherits && !definition.leaves_room) return;
  const Tensors budgets = definition.budget(call, outputs);
  for (std::size_t slot = 0; slot < std::min(budgets.size(), outputs.size()); ++slot) {
    const auto& budget = budgets[slot];
    if (!budget || !may_differ(outputs[slot])) continue;
    const Tensor& output = outputs[slot].value();
    auto& error = errors[node.outputs[slot]];
    if (!rounds || !is_floating(output.dtype())) {
      error = budget;
    } else if (stands_for) {
      error = with_stage_rounding(*budget, output, call.on(output.dtype()));
    } else {
      error = with_final_rounding(*budget, output, precision);
    }
  }
}

}  // namespace opgauge
