#include "core/problem.hpp"

namespace opgauge {

std::string Problem::op_name() const {
  std::string name;
  for (const Node& node : nodes) name += (name.empty() ? "" : "+") + node.op;
  return name;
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
