// All that an engine is told about a case: nodes and tensor layouts, and no expected value.
#pragma once

#include <map>
#include <string>
#include <variant>

#include "core/layout.hpp"

namespace opgauge {

using Attribute =
    std::variant<std::int64_t, double, std::string, std::vector<std::int64_t>, std::vector<double>>;

inline constexpr int absent_value = -1;

struct Node {
  std::string op;  // "ai.onnx.Unique"
  int opset = 23;
  std::map<std::string, Attribute, std::less<>> attributes;  // only those that the case sets
  // Value numbers in the op's order: the problem's inputs count from 0, its outputs follow, and
  // then the values that only join two nodes. absent_value marks an operand that is left out.
  std::vector<int> inputs;
  std::vector<int> outputs;

  // Empty if the attribute is not set. T must be its type in the op's schema.
  template <class T>
  std::optional<T> attribute(std::string_view name) const {
    const auto found = attributes.find(name);
    if (found == attributes.end()) return std::nullopt;
    return std::get<T>(found->second);
  }
  bool requests(std::size_t output) const {
    return output < outputs.size() && outputs[output] != absent_value;
  }
};

struct Operand {
  std::string name;
  Layout layout;
  // The values of a shape-like input (starts, axes, shape), which `prepare` may see.
  std::optional<Tensor> constant;
};

using Operands = std::vector<std::optional<Operand>>;

// With one node of a known op, there is a slot for each of the op's operands, in its order.
struct Problem {
  std::vector<Node> nodes;  // in the order of execution
  Operands inputs;
  Operands outputs;

  // "ai.onnx.Abs", or "ai.onnx.Conv+ai.onnx.Add" when fused.
  std::string op_name() const;
};

// Numbers the node's operands after the slots given.
Problem single_node_problem(Node node, Operands inputs, Operands outputs);

}  // namespace opgauge
