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

std::optional<Role> role_of(const Problem& problem, int value) {
  for (const Node& node : problem.nodes) {
    const OpSchema* schema = find_schema(node.op);
    if (schema == nullptr) continue;
    for (std::size_t i = 0; i < node.outputs.size(); ++i) {
      if (node.outputs[i] == value) return schema->outputs[i].role;
    }
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      if (node.inputs[i] == value) return schema->inputs[i].role;
    }
  }
  return std::nullopt;
}

}  // namespace opgauge
