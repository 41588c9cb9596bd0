// What the schemas and facets of its nodes say of a whole problem.
#include "ops/values.hpp"

namespace opgauge {
namespace {

// False if rounding errors reach a node that cannot say what they do to its results.
bool can_carry_errors(const Problem& problem) {
  if (problem.nodes.size() == 1) return true;
  const std::vector<bool> is_folded = shape_deciding_values(problem);
  std::set<int> inexact;
  for (const Node& node : problem.nodes) {
    if (node.requests(0) && is_folded[node.outputs[0]]) continue;
    const Definition& definition = definition_of(node);
    const bool inherits =
        !definition.reads_only_layouts &&
        std::ranges::any_of(node.inputs, [&](int value) { return inexact.contains(value); });
    if (inherits && !definition.budget) return false;
    if (!inherits && definition.match != Match::budget && !definition.leaves_room) continue;
    inexact.insert(node.outputs.begin(), node.outputs.end());
    inexact.erase(absent_value);
  }
  return true;
}

void narrow_by(OperandSchema& found, const OperandSchema& other) {
  found.role = std::max(found.role, other.role);
  found.finite_only = found.finite_only || other.finite_only;
  if (other.domain) found.domain = other.domain;
  if (other.limits) found.limits = other.limits;
}

// Values that are only cast on their way to an op must still suit it.
void narrow_by_casts(OperandSchema& found, const Problem& problem, int input) {
  for (const Node& node : problem.nodes) {
    if (node.op != "ai.onnx.Cast" || node.inputs != std::vector{input} || !node.requests(0) ||
        node.outputs[0] < std::ssize(problem.inputs)) {
      continue;
    }
    OperandSchema behind = schema_of_value(problem, node.outputs[0]).value_or(OperandSchema{});
    behind.role = Role::data;
    narrow_by(found, behind);
  }
}

}  // namespace

const OperandSchema* operand_at(const std::vector<OperandSchema>& operands, std::size_t slot) {
  if (slot < operands.size()) return &operands[slot];
  return !operands.empty() && operands.back().variadic ? &operands.back() : nullptr;
}

std::size_t slot_count(const std::vector<OperandSchema>& operands, std::size_t used) {
  std::size_t kept = operands.size();
  while (kept > 0 && !operands[kept - 1].keeps_slot) --kept;
  return std::max(kept, used);
}

bool has(const Problem& problem, Facet facet) {
  if (problem.is_uncovered && facet != Facet::schema && facet != Facet::draws) return false;
  const bool have_all = std::ranges::all_of(problem.nodes, [facet](const Node& node) {
    const Definition* definition = find_definition(node.op);
    return definition != nullptr && definition->has(facet);
  });
  return have_all && (facet != Facet::budget || can_carry_errors(problem));
}

bool is_strict(const Problem& problem) {
  return std::ranges::all_of(problem.nodes, [](const Node& node) {
    const OpSchema* schema = find_schema(node);
    return schema != nullptr && schema->is_strict;
  });
}

std::optional<OperandSchema> schema_of_value(const Problem& problem, int value) {
  std::optional<OperandSchema> found;
  for (const Node& node : problem.nodes) {
    for (const bool reads : {true, false}) {
      const std::vector<int>& values = reads ? node.inputs : node.outputs;
      for (std::size_t slot = 0; slot < values.size(); ++slot) {
        const OpSchema* op = values[slot] == value ? find_schema(node) : nullptr;
        if (op == nullptr) continue;
        const OperandSchema* schema = operand_at(reads ? op->inputs : op->outputs, slot);
        if (schema == nullptr) continue;
        if (schema->role == Role::data && !find_definition(node.op)->has(Facet::draws)) continue;
        narrow_by(found ? *found : found.emplace(*schema), *schema);
      }
    }
  }
  if (value >= std::ssize(problem.inputs)) return found;
  if (found) narrow_by_casts(*found, problem, value);
  if (found && found->role < Role::setting && problem.nodes.size() > 1 &&
      shape_deciding_values(problem).at(value)) {
    found->role = Role::setting;
  }
  // The same operand may hold plain reals, as a divisor does.
  const auto& input = problem.inputs[value];
  if (found && found->role == Role::bounded && input && is_floating(input->layout.dtype) &&
      !is_narrow_float(input->layout.dtype)) {
    found->role = Role::data;
  }
  return found;
}

std::optional<Role> role_of(const Problem& problem, int value) {
  const auto schema = schema_of_value(problem, value);
  return schema ? std::optional(schema->role) : std::nullopt;
}

}  // namespace opgauge
