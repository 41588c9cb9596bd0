// All that an engine is told about a case: nodes and tensor layouts, and no expected value.
#pragma once

#include <map>
#include <set>
#include <string>
#include <variant>

#include "core/layout.hpp"
#include "core/parameters.hpp"
#include "core/precision.hpp"

namespace opgauge {

// A list of strings is one string, joined by commas.
using Attribute = std::variant<std::int64_t, double, std::string, std::vector<std::int64_t>,
                               std::vector<double>, Tensor>;
using Attributes = std::map<std::string, Attribute, std::less<>>;

// A case's named extents.
using DimValues = std::map<std::string, std::int64_t>;

// What formulas read by name, as an Expression does.
using Scalars =
    std::map<std::string, std::variant<double, std::vector<double>, std::string>, std::less<>>;

inline constexpr int absent_value = -1;

struct Node {
  std::string op;  // "ai.onnx.Unique"
  int opset = 23;
  Attributes attributes;  // only those that the case sets
  // Value numbers in the op's order: the problem's inputs count from 0, its outputs follow, and
  // then the values that only join two nodes. absent_value marks an operand that is left out.
  std::vector<int> inputs;
  std::vector<int> outputs;
  // The integer attributes that the case wrote as true or false, for an op with no schema.
  std::set<std::string> boolean_attributes;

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
  // The values of a shape-like input (starts, axes) or a setting (Clip's bounds), which are part
  // of the problem.
  std::optional<Tensor> constant;
  // An input that the case marks "constant". `prepare` sees its values, and runs again for others.
  bool is_weight = false;
  // Of an output: the slot of the input that it updates in place. The two have one layout.
  std::optional<std::size_t> alias;
};

using Operands = std::vector<std::optional<Operand>>;

// With one node of an op that has a schema, the slots are in the op's order.
// Errors for a reference to add to each of its steps, if it can. Each is at most 2^-bits of a
// value.
struct Roundings {
  int stored_bits;     // of a tensor of the widest operand's dtype
  int working_bits;    // of arithmetic in float32
  int narrowest_bits;  // of a tensor of the narrowest operand's dtype
};

struct Problem {
  std::vector<Node> nodes;  // in the order of execution
  Operands inputs;
  Operands outputs;
  std::optional<Precision> precision;
  std::optional<Roundings> roundings;
  // opgauge knows its ops, but not in this form, so it goes without shapes, reference and budget.
  bool is_uncovered = false;
  // The case's tunables. A kernel gets those that its variant declares, with defaults for the rest.
  Parameters parameters;
  Scalars scalars;  // "args.NAME", "attrs.NAME" and the dims, for the metrics and for --call

  bool has_weights() const;
  bool has_aliases() const;
  // Whether an output updates the input in this slot.
  bool is_aliased(std::size_t input) const;
  // "ai.onnx.Abs", or "ai.onnx.Conv+ai.onnx.Add" when fused.
  std::string op_name() const;
};

// Whether an engine's name for an op, which may be "*" or leave "ai.onnx." out, means this one.
bool names_op(std::string name, std::string op);

// The other slots are left empty.
Tensors weights_among(const Problem& problem, const Tensors& inputs);

// Numbers the node's operands after the slots given.
Problem single_node_problem(Node node, Operands inputs, Operands outputs);

}  // namespace opgauge
