#include "run/trial.hpp"

#include <cmath>

#include "cases/capture.hpp"
#include "cases/npy.hpp"
#include "verify/leaning.hpp"

namespace opgauge {
namespace {

void dump_tensors(const std::filesystem::path& folder, std::string_view kind,
                  const Operands& operands, const Tensors& tensors) {
  for (std::size_t slot = 0; slot < std::min(operands.size(), tensors.size()); ++slot) {
    if (!operands[slot] || !tensors[slot]) continue;
    write_npy(folder / fmt::format("{}_{}.npy", kind, folder_name_for(operands[slot]->name)),
              *tensors[slot]);
  }
}

}  // namespace

void dump_failure(const RunOptions& options, const Case& the_case, const Trial& trial,
                  const Tensors& outputs, CaseResult& result) {
  if (options.dump_folder.empty()) return;
  const auto folder = options.dump_folder / folder_name_for(the_case.op + "." + result.name);
  try {
    dump_tensors(folder, "input", the_case.problem.inputs, trial.inputs);
    dump_tensors(folder, "output", the_case.problem.outputs, outputs);
    dump_tensors(folder, "expected", the_case.problem.outputs,
                 trial.following(outputs).value_or(trial).expected);
    result.warnings.push_back("its tensors are in " + folder.string());
  } catch (const Error& error) {
    result.warnings.emplace_back(error.what());
  }
}

std::optional<Trial> Trial::following(const Tensors& outputs) const {
  auto standard = open ? open->standard_for(outputs, criteria()) : std::nullopt;
  if (!standard) return std::nullopt;
  Trial other = *this;
  other.expected = std::move(standard->expected);
  other.made_criteria = std::move(standard->criteria);
  other.measured.reset();
  other.open.reset();
  return other;
}

OutputsComparison Trial::compare_values(const Problem& problem, const Tensors& outputs) const {
  if (measured) measured->apply(criteria());
  OutputsComparison comparison = compare_outputs(problem, outputs, expected, criteria());
  if (const auto other = comparison.mismatch.empty() ? std::nullopt : following(outputs)) {
    if (!open->fault().empty()) return {{open->fault(), INFINITY}};
    return other->compare_values(problem, outputs);
  }
  // A probe's roundings may all agree, and so may those to a narrower precision.
  if (!comparison.mismatch.empty() || comparison.budget_used == 0 || !regime.empty() ||
      problem.precision) {
    return comparison;
  }
  for (std::size_t slot = 0; slot < expected.size(); ++slot) {
    if (!expected[slot] || (slot < allowed_errors.size() && allowed_errors[slot])) continue;
    const Tensor& got = outputs[slot].value();
    const Tensor& want = expected[slot].value();
    std::string fault = find_leaning(got, want, criteria()[slot], is_well_conditioned);
    if (fault.empty() && measured && measured->can_measure(slot)) {
      fault = find_excess_noise(got, want, criteria()[slot]);
    }
    if (fault.empty()) continue;
    comparison.mismatch = fmt::format("output '{}': {}", problem.outputs[slot].value().name, fault);
    comparison.slot = slot;
    break;
  }
  return comparison;
}

std::vector<Criterion>& Trial::criteria() const {
  if (make_criteria) made_criteria = std::exchange(make_criteria, nullptr)();
  return made_criteria;
}

OutputsComparison Trial::compare(const Problem& problem, const Tensors& outputs) const {
  if (make_criteria && is_met_exactly_by(outputs)) return {};
  if (check) {
    OutputsComparison comparison = compare_forms(problem, outputs, expected, criteria());
    if (!comparison.mismatch.empty()) return comparison;
    if (const std::string why = check(outputs); !why.empty()) {
      comparison.mismatch = "@engine.check refused it: " + why;
    }
    return comparison;
  }
  OutputsComparison comparison = compare_values(problem, outputs);
  if (!measured) return comparison;
  while (!comparison.mismatch.empty()) {
    const bool is_of_form = comparison.wrong_count == 0 && std::isinf(comparison.budget_used);
    const bool is_far_off =
        comparison.budget_used > 30 &&
        comparison.wrong_count > 4 + expected[comparison.slot].value().size() / 4;
    if (is_of_form || !measured->refine(is_far_off)) return comparison;
    comparison = compare_values(problem, outputs);
  }
  const bool is_tightened = comparison.budget_used > 0 && measured->find_movement();
  return is_tightened ? compare_values(problem, outputs) : comparison;
}

}  // namespace opgauge
