// Op names and attributes in a case file.
#pragma once

#include <functional>

#include "cases/json/document.hpp"
#include "core/problem.hpp"
#include "ops/op.hpp"

namespace opgauge {

// "Unique" becomes "ai.onnx.Unique". An op that opgauge does not know keeps its spelling.
std::string full_op_name(std::string_view spelling);

// True for "ai.onnx.Add" and "com.microsoft.Gelu".
bool is_named_like_an_op(const std::string& name);

// Letter case and underscores do not count: inputMean is input_mean.
bool same_operand_name(std::string_view a, std::string_view b);

// The slot that this name stands for, if any.
std::optional<std::size_t> find_operand(const std::vector<OperandSchema>& operands,
                                        std::string_view name);

// Typed by the op's schema or, for an unknown op, by its spelling. Warns of an unknown name.
void read_attribute(Node& node, const Field& field);

int read_opset(const Field& owner, int otherwise);

// An entry of a list of nodes. The two functions give the value number for an operand's name.
using ValueNumber = std::function<int(const Field& name)>;
Node read_node(const Field& field, int opset, const ValueNumber& read, const ValueNumber& write);

}  // namespace opgauge
