#include "ops/values.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "ops/tabulate.hpp"

namespace opgauge {
namespace {

// Shapes and axes are short.
constexpr std::int64_t most_folded_elements = 1 << 16;

std::size_t value_count(const Problem& problem) {
  int count = static_cast<int>(problem.inputs.size() + problem.outputs.size());
  for (const Node& node : problem.nodes) {
    for (const int number : node.inputs) count = std::max(count, number + 1);
    for (const int number : node.outputs) count = std::max(count, number + 1);
  }
  return count;
}

void check_operands(const Node& node, const OpSchema& schema, const Operands& values) {
  const auto exceeds = [](const std::vector<int>& given, const std::vector<OperandSchema>& known) {
    return !given.empty() && operand_at(known, given.size() - 1) == nullptr;
  };
  if (exceeds(node.inputs, schema.inputs) || exceeds(node.outputs, schema.outputs)) {
    fail("takes at most {} inputs and {} outputs, not {} and {}", schema.inputs.size(),
         schema.outputs.size(), node.inputs.size(), node.outputs.size());
  }
  for (std::size_t slot = 0; slot < std::max(schema.inputs.size(), node.inputs.size()); ++slot) {
    const OperandSchema& operand = *operand_at(schema.inputs, slot);
    const std::string& name = operand.names.front();
    if (slot >= node.inputs.size() || node.inputs[slot] == absent_value) {
      if (!operand.optional) fail("input '{}' is missing", name);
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

// Works out the node's outputs ahead, if they are small and all that it reads is known.
void fold_node(const Node& node, Operands& values) {
  const Definition& definition = definition_of(node);
  Call call{node, inputs_of(node, values)};
  for (const auto& operand : call.operands) {
    if (operand && !operand->constant && !definition.reads_only_layouts) return;
    call.inputs.push_back(operand ? operand->constant : std::nullopt);
  }
  for (const auto& output : pick(values, node.outputs, 0)) {
    if (!output) continue;
    const Layout& layout = output->layout;
    if (!layout.is_known() || element_count(layout.shape) > most_folded_elements) return;
  }
  const Tensors results = definition.evaluate(call);
  for (std::size_t slot = 0; slot < node.outputs.size(); ++slot) {
    if (!node.requests(slot)) continue;
    Operand& output = values[node.outputs[slot]].value();
    output.constant = rounded_to(output.layout.dtype, results.at(slot).value());
  }
}

bool makes_any(const Node& node, const std::vector<bool>& chosen) {
  return std::ranges::any_of(node.outputs,
                             [&](int value) { return value != absent_value && chosen[value]; });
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
  return pick(values, node.inputs, find_schema(node)->inputs.size());
}

void infer_node(const Node& node, Operands& values) {
  const Definition& definition = definition_of(node);
  const OpSchema& schema = *find_schema(node);
  check_operands(node, schema, values);
  const std::vector<Layout> layouts = definition.infer(node, inputs_of(node, values));
  for (std::size_t slot = 0; slot < node.outputs.size(); ++slot) {
    if (!node.requests(slot)) continue;
    const std::string& name = operand_at(schema.outputs, slot)->names.front();
    if (slot >= layouts.size()) fail("with these attributes it has no output '{}'", name);
    const Layout& layout = layouts[slot];
    if (layout.shape.size() > max_rank) fail("output '{}' has over {} axes", name, max_rank);
    if (layout.is_known()) element_count(layout.shape);
    values.at(node.outputs[slot]) = Operand{name, {layout.dtype, layout.shape}};
  }
}

std::vector<bool> shape_deciding_values(const Problem& problem) {
  std::vector<bool> decides(value_count(problem));
  for (auto node = problem.nodes.rbegin(); node != problem.nodes.rend(); ++node) {
    const OpSchema* schema = find_schema(*node);
    if (schema == nullptr || find_definition(node->op)->reads_only_layouts) continue;
    const bool passes_on = makes_any(*node, decides);
    for (std::size_t slot = 0; slot < node->inputs.size(); ++slot) {
      const OperandSchema* operand = operand_at(schema->inputs, slot);
      if (node->inputs[slot] == absent_value || operand == nullptr) continue;
      if (passes_on || operand->role == Role::shape || operand->decides_shape) {
        decides[node->inputs[slot]] = true;
      }
    }
  }
  return decides;
}

Operands infer_values(const Problem& problem) {
  Operands values = problem.inputs;
  values.resize(value_count(problem));
  const std::vector<bool> decides = shape_deciding_values(problem);
  for (const Node& node : problem.nodes) {
    definition_of(node);
    try {
      infer_node(node, values);
      if (makes_any(node, decides)) fold_node(node, values);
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
