#include "ops/values.hpp"

#include <algorithm>

#include "core/error.hpp"

namespace opgauge {
namespace {

void check_operands(const Node& node, const OpSchema& schema, const Operands& values) {
  if (node.inputs.size() > schema.inputs.size() || node.outputs.size() > schema.outputs.size()) {
    fail("takes at most {} inputs and {} outputs, not {} and {}", schema.inputs.size(),
         schema.outputs.size(), node.inputs.size(), node.outputs.size());
  }
  for (std::size_t slot = 0; slot < schema.inputs.size(); ++slot) {
    const std::string& name = schema.inputs[slot].names.front();
    if (slot >= node.inputs.size() || node.inputs[slot] == absent_value) {
      if (!schema.inputs[slot].optional) fail("input '{}' is missing", name);
      continue;
    }
    const auto& value = values.at(node.inputs[slot]);
    if (!value) fail("input '{}' is neither given nor made by an earlier node", name);
    if (!value->layout.is_known()) {
      fail<Declined>("the shape of input '{}' depends on the data", name);
    }
    element_count(value->layout.shape);
  }
}

void infer_node(const Node& node, const Definition& definition, Operands& values) {
  const OpSchema& schema = definition.schema;
  check_operands(node, schema, values);
  const std::vector<Layout> layouts = definition.infer(node, inputs_of(node, values));
  for (std::size_t slot = 0; slot < node.outputs.size(); ++slot) {
    if (!node.requests(slot)) continue;
    const Layout& layout = layouts.at(slot);
    if (layout.is_known()) element_count(layout.shape);
    values.at(node.outputs[slot]) =
        Operand{schema.outputs[slot].names.front(), {layout.dtype, layout.shape}};
  }
}

}  // namespace

const Definition& definition_of(const Node& node) {
  const Definition* definition = find_definition(node.op);
  if (definition == nullptr || !definition->has(Facet::shapes)) {
    fail<Declined>("opgauge has no reference for {}", node.op);
  }
  return *definition;
}

Operands inputs_of(const Node& node, const Operands& values) {
  return pick(values, node.inputs, definition_of(node).schema.inputs.size());
}

Operands infer_values(const Problem& problem) {
  int count = static_cast<int>(problem.inputs.size() + problem.outputs.size());
  for (const Node& node : problem.nodes) {
    for (const int number : node.inputs) count = std::max(count, number + 1);
    for (const int number : node.outputs) count = std::max(count, number + 1);
  }
  Operands values = problem.inputs;
  values.resize(count);
  for (const Node& node : problem.nodes) {
    const Definition& definition = definition_of(node);
    try {
      infer_node(node, definition, values);
    } catch (const Declined& error) {
      fail<Declined>("{}: {}", node.op, error.what());
    } catch (const Error& error) {
      fail("{}: {}", node.op, error.what());
    }
  }
  for (std::size_t slot = 0; slot < problem.outputs.size(); ++slot) {
    const auto& output = problem.outputs[slot];
    if (output && !values[problem.inputs.size() + slot]) {
      fail("no node makes output '{}'", output->name);
    }
  }
  return values;
}

}  // namespace opgauge
