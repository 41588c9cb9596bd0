#include "ops/definition.hpp"

namespace opgauge {

bool Definition::has(Facet facet) const {
  const bool can_evaluate = infer && evaluate;
  switch (facet) {
    case Facet::shapes:
    case Facet::draws:
      return static_cast<bool>(infer);
    case Facet::reference:
      return can_evaluate;
    case Facet::budget:
      // A budget follows the reference's values from node to node.
      return can_evaluate && (budget || match != Match::budget);
    default:
      return true;
  }
}

OpSchema onnx_op(std::string_view name, std::vector<OperandSchema> inputs,
                 std::vector<OperandSchema> outputs) {
  const bool has_domain = name.find('.') != std::string_view::npos;
  return {.name = (has_domain ? "" : "ai.onnx.") + std::string(name),
          .inputs = std::move(inputs),
          .outputs = std::move(outputs),
          .is_strict = false};
}

OperandSchema with_role(std::string name, Role role) {
  return {.names = {std::move(name)}, .role = role};
}

OperandSchema scalar_setting(std::string name) {
  return {.names = {std::move(name)}, .role = Role::setting, .is_scalar = true};
}

OperandSchema shape_setting(std::string name) {
  return {.names = {std::move(name)}, .role = Role::setting, .decides_shape = true};
}

OperandSchema finite_operand(std::string name) {
  return {.names = {std::move(name)}, .finite_only = true};
}

Tensors evaluate_on_errors(const Call& call) {
  Call of_errors = call;
  for (std::size_t slot = 0; slot < call.inputs.size(); ++slot) {
    if (!call.has(slot) || !is_floating(call.input(slot).dtype())) continue;
    const auto& errors = call.input_errors[slot];
    of_errors.inputs[slot] = errors ? *errors : Tensor(DType::float64, call.input(slot).shape());
    of_errors.operands[slot].value().layout.dtype = DType::float64;
  }
  return find_definition(call.node.op)->evaluate(of_errors);
}

}  // namespace opgauge
