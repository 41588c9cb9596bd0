#include "ops/definition.hpp"
#include "ops/unique/unique.hpp"

namespace opgauge {
namespace {

const std::vector<Definition>& definitions() {
  static const std::vector<Definition> all = {
      unique_definition(),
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

}  // namespace opgauge
