// What readers need to know of an op: its operands and attributes.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/domain.hpp"
#include "core/problem.hpp"

namespace opgauge {

// From the freest to the strictest.
enum class Role {
  data,
  key,    // data of which only equality and order count
  mask,   // never redrawn
  shape,  // int64 whatever the case declares; `prepare` sees its values; never redrawn
  index,  // an int64 output that a case may declare narrower; compared by value
};

struct OperandSchema {
  std::vector<std::string> names;  // the case files' name first, then ONNX's
  bool optional = false;
  Role role = Role::data;
  // Where floating-point values are drawn, for an input that must not take all.
  std::optional<Domain> domain;
  // Where an infinity or NaN meets padding, a mask or a factor that rounds to zero, the answer
  // depends on the order of evaluation, and no engine can be called wrong.
  bool finite_only = false;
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

// What opgauge may know of an op. A general mechanism stands in for each that is missing.
enum class Facet {
  schema,     // else operands keep the case's order, and attributes the type of their spelling
  shapes,     // else outputs are as the case declares them
  reference,  // else an engine, a user's function or stored outputs judge
  budget,     // else the reference's own allowed errors, or default_budget
  draws,      // else other values come from the case's generators
};

// True if the op of every node has it.
bool has(const Problem& problem, Facet facet);

// Null for an op that has none.
const OpSchema* find_schema(std::string_view op);
// Those with a schema.
std::vector<std::string> known_ops();

// What the ops with a schema that read or write this value number ask of it, taken together.
std::optional<OperandSchema> schema_of_value(const Problem& problem, int value);
std::optional<Role> role_of(const Problem& problem, int value);

}  // namespace opgauge
