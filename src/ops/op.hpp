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
  key,      // data of which only equality and order count
  bounded,  // integers of a range that the op decides: only the case's generator redraws them
  setting,  // the same, but in any dtype, and `prepare` sees its values if they are stored
  mask,     // never redrawn
  shape,    // int64 whatever the case declares; `prepare` sees its values; never redrawn
  index,    // an int64 output that a case may declare narrower; compared by value
};

struct OperandSchema {
  std::vector<std::string> names;  // the case files' name first, then ONNX's
  bool optional = false;
  Role role = Role::data;
  // Where floating-point values are drawn, for an input that must not take all.
  std::optional<Domain> domain;
  // The floating-point values on which the op is defined. Probes stay inside.
  std::optional<Domain> limits;
  // Where an infinity or NaN meets padding, a mask or a factor that rounds to zero, the answer
  // depends on the order of evaluation, and no engine can be called wrong.
  bool finite_only = false;
  bool decides_shape = false;  // a setting that does; Role::shape always does
  bool is_scalar = false;      // a plain value for it has rank 0, not 1
  bool variadic = false;       // the last operand may repeat
  bool keeps_slot = true;      // even where it and all later ones are absent
  std::optional<DType> dtype;  // if the op takes only one
};

enum class AttributeType { integer, real, string, integers, reals, strings, tensor };

struct AttributeSchema {
  std::string name;
  AttributeType type = AttributeType::integer;
  std::optional<Attribute> fallback;
};

struct OpSchema {
  std::string name;  // "ai.onnx.Unique"
  std::vector<OperandSchema> inputs;
  std::vector<OperandSchema> outputs;
  std::vector<AttributeSchema> attributes;
  int since = 1;  // the first opset that it holds for
  // A written schema is strict. Those drawn from ONNX's are not, since users' cases and engines
  // may define such an op for themselves: its tensors may bear any names, in the op's order, and
  // an engine's own reference function judges it.
  bool is_strict = true;
};

// Null past the last operand, unless that one is variadic.
const OperandSchema* operand_at(const std::vector<OperandSchema>& operands, std::size_t slot);
// How many slots a node has whose last present operand is number `used` - 1.
std::size_t slot_count(const std::vector<OperandSchema>& operands, std::size_t used);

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

// Null for an op that has none. An opset from before the op's first gives that first one.
const OpSchema* find_schema(std::string_view op, int opset = Node{}.opset);
const OpSchema* find_schema(const Node& node);
// Null too if it is fused.
const OpSchema* find_schema(const Problem& problem);
// The node's attributes, and the defaults that its op has at its opset for the others.
Attributes attributes_with_defaults(const Node& node);
// Those with the facet, in alphabetical order.
std::vector<std::string> known_ops(Facet facet = Facet::schema);
// True if all of its ops have strict schemas.
bool is_strict(const Problem& problem);

// What the ops that read or write this value number ask of it, taken together. Empty if opgauge
// knows nothing of its values.
std::optional<OperandSchema> schema_of_value(const Problem& problem, int value);
std::optional<Role> role_of(const Problem& problem, int value);

}  // namespace opgauge
