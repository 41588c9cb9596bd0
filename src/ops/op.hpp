// What readers need to know of an op: its operands and attributes.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/problem.hpp"

namespace opgauge {

enum class Role {
  data,
  variance,  // data that must stay positive
  mask,      // never redrawn
  shape,     // int64 whatever the case declares; `prepare` sees its values; never redrawn
  index,     // an int64 output that a case may declare narrower; compared by value
};

struct OperandSchema {
  std::vector<std::string> names;  // the case files' name first, then ONNX's
  bool optional = false;
  Role role = Role::data;
};

enum class AttributeType { integer, real, string, integers, reals };

struct AttributeSchema {
  std::string name;
  AttributeType type = AttributeType::integer;
};

struct OpSchema {
  std::string name;  // "ai.onnx.Unique"
  std::vector<OperandSchema> inputs;
  std::vector<OperandSchema> outputs;
  std::vector<AttributeSchema> attributes;
};

// Null for an op that opgauge does not know.
const OpSchema* find_schema(std::string_view op);
std::vector<std::string> known_ops();

// What the first known op that reads or writes this value number takes it for.
std::optional<Role> role_of(const Problem& problem, int value);

}  // namespace opgauge
