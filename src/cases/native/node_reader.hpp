// Op names and attributes in a case file.
#pragma once

#include <functional>

#include "cases/json/document.hpp"
#include "core/problem.hpp"
#include "ops/op.hpp"

namespace opgauge {

// The known op whose name ends so, in any letter case; ONNX's own before another domain's.
std::optional<std::string> op_spelled_like(std::string_view spelling);

// A case's name for its op. "unique" becomes "ai.onnx.Unique", but only an op with a strict schema
// is renamed: "gelu" may be a user's own.
std::string full_op_name(std::string_view spelling);

// A node's: "Gelu", spelled exactly so, becomes "ai.onnx.Gelu".
std::string onnx_op_name(const std::string& op);

// True for "ai.onnx.Add" and "com.microsoft.Gelu".
bool is_named_like_an_op(const std::string& name);

// Letter case and underscores do not count: inputMean is input_mean.
bool same_operand_name(std::string_view a, std::string_view b);

// The slot that this name stands for, if any.
std::optional<std::size_t> find_operand(const std::vector<OperandSchema>& operands,
                                        std::string_view name);

// The input that this entry of `attrs` or `args` gives as plain values, if any.
std::optional<std::size_t> supplied_slot(const OpSchema* schema, const Field& entry);

// Typed by the op's schema or, for an unknown op, by its spelling. Warns of an unknown name.
// A tensor that names no dtype takes the output's.
void read_attribute(Node& node, const Field& field, std::optional<DType> output_dtype = {});

int read_opset(const Field& owner, int otherwise);

// An entry of a list of nodes. The two functions give the value number for an operand's name.
// With `may_supply`, entries of its `attrs` that give inputs are left to the caller.
using ValueNumber = std::function<int(const Field& name)>;
Node read_node(const Field& field, int opset, const ValueNumber& read, const ValueNumber& write,
               bool may_supply = false);

}  // namespace opgauge
