#include "report/result_files.hpp"

#include <algorithm>

#include "results/document.hpp"
#include "results/printable.hpp"

namespace opgauge::report {

std::vector<RunResult> read_result_files(const std::vector<std::filesystem::path>& paths) {
  std::vector<RunResult> runs;
  for (const std::filesystem::path& path : paths) {
    RunResult run = read_result_file(path);
    const auto same_stem = [&](const auto& other) { return other.stem() == path.stem(); };
    if (run.label.empty())
      run.label = std::ranges::count_if(paths, same_stem) > 1 ? path : path.stem();
    if (std::ranges::count(paths, path) > 1 ||
        std::ranges::count(runs, run.label, &RunResult::label) > 0) {
      run.label += fmt::format(" ({})", runs.size() + 1);
    }
    runs.push_back(printable_run(std::move(run)));
  }
  return runs;
}

}  // namespace opgauge::report
