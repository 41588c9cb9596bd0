// All ops by name, and their schemas by opset.
#include <map>

#include "ops/definition.hpp"
#include "ops/onnx_schemas.hpp"

namespace opgauge {

#define FAMILY(function) Definitions function();
#define OP(function) Definition function();
#include "ops/families.def"
#undef FAMILY
#undef OP

namespace {

struct Entry {
  Definition definition;
  std::vector<OpSchema> versions;
};

using Registry = std::map<std::string, Entry, std::less<>>;

// ONNX says what an operand is called and whether it is needed; a definition what it may hold.
void add_meanings(std::vector<OperandSchema>& operands,
                  const std::vector<OperandSchema>& meanings) {
  for (OperandSchema& operand : operands) {
    const auto found = std::ranges::find(meanings, operand.names, &OperandSchema::names);
    if (found == meanings.end()) continue;
    OperandSchema meant = *found;
    meant.optional = operand.optional;
    meant.variadic = operand.variadic;
    meant.keeps_slot = operand.keeps_slot;
    if (operand.dtype) meant.dtype = operand.dtype;
    operand = std::move(meant);
  }
}

Registry make_registry() {
  Registry registry;
  const auto add = [&](Definition definition) {
    Entry& entry = registry[definition.schema.name];
    if (definition.schema.is_strict) entry.versions = {definition.schema};
    entry.definition = std::move(definition);
  };
#define FAMILY(function) std::ranges::for_each(function(), add);
#define OP(function) add(function());
#include "ops/families.def"
#undef FAMILY
#undef OP
  for (OpSchema& schema : onnx_schemas()) {
    const auto [found, is_new] = registry.try_emplace(schema.name);
    Entry& entry = found->second;
    if (is_new) entry.definition.schema = onnx_op(schema.name);
    if (entry.definition.schema.is_strict) continue;
    add_meanings(schema.inputs, entry.definition.schema.inputs);
    add_meanings(schema.outputs, entry.definition.schema.outputs);
    entry.versions.push_back(std::move(schema));
  }
  return registry;
}

const Registry& registry() {
  static const Registry all = make_registry();
  return all;
}

}  // namespace

const Definition* find_definition(std::string_view op) {
  const auto found = registry().find(op);
  return found != registry().end() ? &found->second.definition : nullptr;
}

const OpSchema* find_schema(std::string_view op, int opset) {
  const auto found = registry().find(op);
  if (found == registry().end()) return nullptr;
  const OpSchema* chosen = &found->second.versions.at(0);
  for (const OpSchema& version : found->second.versions) {
    if (version.since <= opset) chosen = &version;
  }
  return chosen;
}

const OpSchema* find_schema(const Node& node) {
  return find_schema(node.op, node.opset);
}

const OpSchema* find_schema(const Problem& problem) {
  return problem.nodes.size() == 1 ? find_schema(problem.nodes.front()) : nullptr;
}

Attributes attributes_with_defaults(const Node& node) {
  // A strict schema stands for all opsets, so it leaves the defaults to ONNX's.
  static const std::vector<OpSchema> published = onnx_schemas();
  const OpSchema* at_opset = nullptr;
  for (const OpSchema& schema : published) {
    if (schema.name == node.op && schema.since <= node.opset) at_opset = &schema;
  }
  Attributes attributes = node.attributes;
  for (const OpSchema* schema : {find_schema(node), at_opset}) {
    if (schema == nullptr) continue;
    for (const auto& [name, type, fallback] : schema->attributes) {
      if (fallback) attributes.try_emplace(name, *fallback);
    }
  }
  return attributes;
}

std::vector<std::string> known_ops(Facet facet) {
  std::vector<std::string> names;
  for (const auto& [name, entry] : registry()) {
    if (entry.definition.has(facet)) names.push_back(name);
  }
  return names;
}

}  // namespace opgauge
