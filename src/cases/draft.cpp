#include "cases/draft.hpp"

#include "core/error.hpp"
#include "ops/graph.hpp"

namespace opgauge {

Draft::Draft(const Case& model, Tensors values)
    : problem(model.problem), values(std::move(values)) {
  for (const Fill& fill : model.fills) domains.push_back(fill.domain);
}

void Draft::set_input(std::size_t slot, Tensor tensor) {
  Operand& operand = *problem.inputs[slot];
  if (operand.layout.shape.size() != tensor.shape().size()) operand.layout.strides.clear();
  operand.layout.dtype = tensor.dtype();
  operand.layout.shape = tensor.shape();
  if (operand.constant) operand.constant = tensor;
  values[slot] = std::move(tensor);
}

std::optional<Case> Draft::finish(const std::string& name) const {
  constexpr std::int64_t most_output_elements = 1 << 19;
  Case made{.op = problem.op_name(), .name = name, .place = name, .problem = problem};
  try {
    const auto layouts = infer_outputs(problem);
    for (std::size_t slot = 0; slot < layouts.size(); ++slot) {
      if (!problem.outputs[slot]) continue;
      Layout& layout = made.problem.outputs[slot]->layout;
      const bool keeps_strides = layout.shape.size() == layouts[slot]->shape.size();
      layout = {layouts[slot]->dtype, layouts[slot]->shape,
                keeps_strides ? layout.strides : Shape{}};
      if (!layout.is_known() || may_overlap(layout)) layout.strides.clear();
      if (layout.is_known() && element_count(layout.shape) > most_output_elements) return {};
      if (const auto alias = problem.outputs[slot]->alias) {
        const Layout& input = problem.inputs[*alias]->layout;
        if (input.dtype != layout.dtype || input.shape != layout.shape || may_overlap(input))
          return {};
        layout = input;
      }
    }
    made.fills.resize(problem.inputs.size());
    for (std::size_t slot = 0; slot < values.size(); ++slot) {
      if (!values[slot] || values[slot]->size() == 0) continue;
      Tensor listed = values[slot]->reshaped({values[slot]->size()});
      if (const auto& domain = domains[slot]) {
        made.fills[slot].domain = fitted_to(listed.dtype(), *domain);
        listed = listed.clone();
        clamp_values(listed, *made.fills[slot].domain);
      }
      made.fills[slot].recipe = fills::Cycle{listed};
    }
  } catch (const Error&) {
    return {};
  }
  made.expectations.resize(problem.outputs.size());
  return made;
}

}  // namespace opgauge
