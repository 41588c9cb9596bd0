#include "ops/graph.hpp"

#include <algorithm>
#include <cmath>

#include "core/error.hpp"
#include "ops/default_budget.hpp"
#include "ops/tabulate.hpp"
#include "ops/trace.hpp"
#include "ops/values.hpp"

namespace opgauge {
namespace {

// True if rounding may make anything of a value between two nodes, as when it takes a variance
// below zero. What follows from that value then has no right answer.
bool is_chaotic(const Problem& problem, const Trace& trace) {
  const std::size_t first = problem.inputs.size() + problem.outputs.size();
  for (std::size_t number = first; number < trace.errors.size(); ++number) {
    const auto& errors = trace.errors[number];
    for (std::int64_t i = 0; errors && i < errors->size(); ++i) {
      if (std::isinf(errors->get(i)) || std::isnan(trace.values[number].value().get(i)))
        return true;
    }
  }
  return false;
}

double bytes_read(const Problem& problem, const Operands& values, int number, const Tensor& input) {
  std::int64_t needed = values.empty() ? input.size() : 0;
  for (const Node& node : problem.nodes) {
    for (std::size_t slot = 0; slot < node.inputs.size() && !values.empty(); ++slot) {
      if (node.inputs[slot] != number) continue;
      const Definition& definition = definition_of(node);
      const Role role = operand_at(find_schema(node)->inputs, slot)->role;
      if (role == Role::shape || definition.reads_only_layouts) continue;
      needed += slot == 0 && definition.elements_read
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
                                  const Tensors& expected, Strain strain,
                                  const ProductHelper& helper) {
  std::vector<Budget> budgets(problem.outputs.size());
  if (!has(problem, Facet::budget)) {
    for (std::size_t slot = 0; slot < budgets.size(); ++slot) {
      if (const auto& output = expected.at(slot))
        budgets[slot] = default_budget(problem, inputs, *output);
    }
    return budgets;
  }
  Trace trace(problem, inputs);
  trace.strain = strain;
  trace.product_helper = helper;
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
  const bool is_void = strain != Strain::none && is_chaotic(problem, trace);
  for (std::size_t slot = 0; slot < budgets.size(); ++slot) {
    auto& error = trace.errors[inputs.size() + slot];
    const auto& output = expected.at(slot);
    if (is_void && output) {
      error = tabulate(DType::float64, output->parts().shape(), [](auto) { return HUGE_VAL; });
    }
    const bool is_rounded = error && output && is_floating(output->dtype());
    budgets[slot] = {is_rounded ? Match::budget : exactness, error};
  }
  return budgets;
}

bool reads_whole_inputs(const Problem& problem) {
  return has(problem, Facet::shapes) && std::ranges::none_of(problem.nodes, [](const Node& node) {
           return definition_of(node).updates_a_part;
         });
}

std::optional<Domain> integer_range(const Problem& problem, int input) {
  if (role_of(problem, input) != Role::bounded) return std::nullopt;
  const Operands values = infer_values(problem);
  std::optional<Domain> range;
  for (const Node& node : problem.nodes) {
    for (std::size_t slot = 0; slot < node.inputs.size(); ++slot) {
      if (node.inputs[slot] != input) continue;
      if (operand_at(find_schema(node)->inputs, slot)->role != Role::bounded) continue;
      const Domain own = definition_of(node).integer_range(node, inputs_of(node, values), slot);
      const Domain others = range.value_or(own);
      range = {std::max(own.low, others.low), std::min(own.high, others.high)};
    }
  }
  if (!range) return std::nullopt;
  const Operand& operand = problem.inputs.at(input).value();
  if (range->high < range->low && element_count(operand.layout.shape) > 0) {
    fail("'{}' can hold no valid value, as what it points into is empty", operand.name);
  }
  const DType dtype = operand.layout.dtype;
  const double low = std::clamp(range->low, lowest_of(dtype), largest_of(dtype));
  return Domain{low, std::clamp(range->high, low, largest_of(dtype))};
}

Work work_of(const Problem& problem, const Tensors& inputs, const Tensors& outputs) {
  Work work;
  Operands values;
  if (has(problem, Facet::shapes)) {
    values = Trace(problem, inputs).operands;
    for (const Node& node : problem.nodes) {
      const auto& flops = definition_of(node).flops;
      if (flops) work.flops += flops(node, inputs_of(node, values));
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
