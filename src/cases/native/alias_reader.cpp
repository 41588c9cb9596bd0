#include "cases/native/alias_reader.hpp"

#include <fmt/ranges.h>

#include "cases/native/node_reader.hpp"
#include "core/text.hpp"

namespace opgauge {
namespace {

std::size_t find_aliased_input(const Problem& problem, const Field& alias) {
  std::vector<std::string> names;
  for (std::size_t slot = 0; slot < problem.inputs.size(); ++slot) {
    const auto& input = problem.inputs[slot];
    if (input && input->name == trim(alias.string())) return slot;
    if (input) names.push_back(input->name);
  }
  if (const OpSchema* schema = find_schema(problem)) {
    const auto slot = find_operand(schema->inputs, alias.string());
    if (slot && *slot < problem.inputs.size() && problem.inputs[*slot]) return *slot;
  }
  alias.fail("the case has no input '{}'{}", alias.string(), suggestion(alias.string(), names));
}

}  // namespace

void read_alias(Case& the_case, std::size_t slot, const Field& alias) {
  Problem& problem = the_case.problem;
  const std::size_t source = find_aliased_input(problem, alias);
  const Operand& input = problem.inputs[source].value();
  if (input.is_weight || input.constant) {
    alias.fail("the input '{}' is constant, so it cannot also be updated in place", input.name);
  }
  if (problem.is_aliased(source)) alias.fail("another output updates '{}' already", input.name);
  if (may_overlap(input.layout)) {
    alias.fail("the strides of '{}' must give each element its own address", input.name);
  }
  problem.outputs[slot].value().alias = source;
  if (has(problem, Facet::shapes)) return;
  Expectation& declared = the_case.expectations[slot];
  if (!declared.declared_dtype) declared.declared_dtype = input.layout.dtype;
  if (!declared.declared_shape) declared.declared_shape = input.layout.shape;
}

void check_alias(Case& the_case, std::size_t slot, const Field& alias) {
  Operand& output = the_case.problem.outputs[slot].value();
  const Operand& input = the_case.problem.inputs[output.alias.value()].value();
  const Layout& own = output.layout;
  const auto differ = [&](const char* what, std::string_view ours, std::string_view theirs) {
    alias.fail(
        "the output's {0} is {1}, but the {0} of the input '{2}' is {3}; an alias shares "
        "its memory, so they must agree",
        what, ours, input.name, theirs);
  };
  if (own.dtype != input.layout.dtype)
    differ("dtype", name_of(own.dtype), name_of(input.layout.dtype));
  if (own.shape != input.layout.shape) {
    differ("shape", format_shape(own.shape), format_shape(input.layout.shape));
  }
  const Shape strides = input.layout.explicit_strides();
  if (!own.strides.empty() && own.strides != strides) {
    differ("list of strides", fmt::format("{}", own.strides), fmt::format("{}", strides));
  }
  output.layout = input.layout;
}

}  // namespace opgauge
