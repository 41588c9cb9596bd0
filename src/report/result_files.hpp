// Result files, made ready for a report.
#pragma once

#include <filesystem>
#include <vector>

#include "results/result.hpp"

namespace opgauge::report {

// Each run has its own label or is labelled after its file, and no two alike. They are printable,
// as every function in this namespace needs; those outside it take results as they are.
std::vector<RunResult> read_result_files(const std::vector<std::filesystem::path>& paths);

}  // namespace opgauge::report
