#include "ops/attention/attention.hpp"
#include "ops/conv/conv.hpp"
#include "ops/definition.hpp"
#include "ops/elementwise/elementwise.hpp"
#include "ops/matmul/matmul.hpp"
#include "ops/movement/movement.hpp"
#include "ops/normalization/normalization.hpp"
#include "ops/pool/pool.hpp"
#include "ops/softmax/softmax.hpp"
#include "ops/unique/unique.hpp"

namespace opgauge {
namespace {

const std::vector<Definition>& definitions() {
  static const std::vector<Definition> all = {
      // clang-format off
      abs_definition(),
      add_definition(),
      attention_definition(),
      average_pool_definition(),
      batch_normalization_definition(),
      conv_definition(),
      expand_definition(),
      layer_normalization_definition(),
      matmul_definition(),
      max_pool_definition(),
      mul_definition(),
      rms_normalization_definition(),
      relu_definition(),
      slice_definition(),
      softmax_definition(),
      transpose_definition(),
      unique_definition(),
      // clang-format on
  };
  return all;
}

}  // namespace

bool Definition::has(Facet facet) const {
  const bool can_evaluate = infer != nullptr && evaluate != nullptr;
  switch (facet) {
    case Facet::shapes:
      return infer != nullptr;
    case Facet::reference:
      return can_evaluate;
    case Facet::budget:
      // A budget follows the reference's values from node to node.
      return can_evaluate && (budget != nullptr || match != Match::budget);
    default:
      return true;
  }
}

const Definition* find_definition(std::string_view op) {
  for (const Definition& definition : definitions()) {
    if (definition.schema.name == op) return &definition;
  }
  return nullptr;
}

const OpSchema* find_schema(std::string_view op) {
  const Definition* definition = find_definition(op);
  return definition != nullptr ? &definition->schema : nullptr;
}

std::vector<std::string> known_ops() {
  std::vector<std::string> names;
  for (const Definition& definition : definitions()) names.push_back(definition.schema.name);
  return names;
}

bool has(const Problem& problem, Facet facet) {
  return std::ranges::all_of(problem.nodes, [facet](const Node& node) {
    const Definition* definition = find_definition(node.op);
    return definition != nullptr && definition->has(facet);
  });
}

std::optional<OperandSchema> schema_of_value(const Problem& problem, int value) {
  std::optional<OperandSchema> found;
  const auto add = [&](const std::vector<int>& values, const std::vector<OperandSchema>& schemas) {
    for (std::size_t slot = 0; slot < values.size(); ++slot) {
      if (values[slot] != value) continue;
      const OperandSchema& schema = schemas.at(slot);
      if (!found) found = schema;
      found->role = std::max(found->role, schema.role);
      found->finite_only = found->finite_only || schema.finite_only;
      if (schema.domain) found->domain = schema.domain;
    }
  };
  for (const Node& node : problem.nodes) {
    if (const OpSchema* schema = find_schema(node.op)) {
      add(node.inputs, schema->inputs);
      add(node.outputs, schema->outputs);
    }
  }
  return found;
}

std::optional<Role> role_of(const Problem& problem, int value) {
  const auto schema = schema_of_value(problem, value);
  return schema ? std::optional(schema->role) : std::nullopt;
}

}  // namespace opgauge
