#include "run/trial.hpp"

#include "cases/capture.hpp"
#include "cases/npy.hpp"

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
    dump_tensors(folder, "expected", the_case.problem.outputs, trial.expected);
    result.warnings.push_back("its tensors are in " + folder.string());
  } catch (const Error& error) {
    result.warnings.emplace_back(error.what());
  }
}

OutputsComparison Trial::compare(const Problem& problem, const Tensors& outputs) const {
  if (!check) return compare_outputs(problem, outputs, expected, criteria);
  OutputsComparison comparison = compare_forms(problem, outputs, expected, criteria);
  if (!comparison.mismatch.empty()) return comparison;
  if (const std::string why = check(outputs); !why.empty()) {
    comparison.mismatch = "@engine.check refused it: " + why;
  }
  return comparison;
}

}  // namespace opgauge
