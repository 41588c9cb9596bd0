#include "core/problem.hpp"

namespace opgauge {

std::string Problem::op_name() const {
  std::string name;
  for (const Node& node : nodes) name += (name.empty() ? "" : "+") + node.op;
  return name;
}

bool Problem::has_weights() const {
  return std::ranges::any_of(inputs, [](const auto& input) { return input && input->is_weight; });
}

bool Problem::has_aliases() const {
  return std::ranges::any_of(outputs, [](const auto& output) { return output && output->alias; });
}

bool Problem::is_aliased(std::size_t input) const {
  return std::ranges::any_of(
      outputs, [input](const auto& output) { return output && output->alias == input; });
}

bool names_op(std::string name, std::string op) {
  constexpr std::string_view domain = "ai.onnx.";
  for (std::string* text : {&name, &op}) {
    for (auto at = text->find(domain); at != std::string::npos; at = text->find(domain)) {
      text->erase(at, domain.size());
    }
  }
  return name == "*" || name == op;
}

Tensors weights_among(const Problem& problem, const Tensors& inputs) {
  Tensors weights(problem.inputs.size());
  for (std::size_t slot = 0; slot < weights.size(); ++slot) {
    const auto& input = problem.inputs[slot];
    if (input && input->is_weight) weights[slot] = inputs.at(slot);
  }
  return weights;
}

Problem single_node_problem(Node node, Operands inputs, Operands outputs) {
  int value = 0;
  const auto number = [&value](const Operands& operands) {
    std::vector<int> values;
    for (const auto& operand : operands) {
      values.push_back(operand ? value : absent_value);
      ++value;
    }
    return values;
  };
  node.inputs = number(inputs);
  node.outputs = number(outputs);
  return {{std::move(node)}, std::move(inputs), std::move(outputs)};
}

}  // namespace opgauge
