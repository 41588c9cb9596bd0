#include "report/summary.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "report/tuning.hpp"
#include "report/whole_model.hpp"
#include "report/wording.hpp"

namespace opgauge::report {
namespace {

// The failures come before what merely did not run.
constexpr std::array counting_order = {Status::passed,   Status::wrong,   Status::error,
                                       Status::crashed,  Status::timeout, Status::invalid,
                                       Status::declined, Status::skipped};
static_assert(counting_order.size() == status_names.size());

template <class Test>
std::size_t count_cases(const RunResult& run, Test test) {
  return std::count_if(run.cases.begin(), run.cases.end(), test);
}

// The first that applies.
enum class Standing {
  not_passed,
  skips_native,
  far_above_roof,
  unrivalled,
  inconclusive,
  compared
};

Standing standing_of(const CaseResult& one) {
  if (!one.passed()) return Standing::not_passed;
  if (one.skips_native()) return Standing::skips_native;
  if (is_far_above_roof(one)) return Standing::far_above_roof;
  if (!(one.speedup > 0)) return Standing::unrivalled;
  return one.verdict == "inconclusive" ? Standing::inconclusive : Standing::compared;
}

bool is_on_device(const RunResult& run) {
  return !run.machine.device_kind.empty() && run.machine.device_kind != "cpu";
}

void add_left_out_lines(const RunResult& run, std::vector<std::string>& lines) {
  const auto add = [&](Standing standing, std::string_view why) {
    const std::size_t count =
        count_cases(run, [&](const CaseResult& one) { return standing_of(one) == standing; });
    if (count == 0) return;
    lines.push_back(fmt::format("Left out of the mean: {} {}", counted(count, "case"), why));
  };
  add(Standing::skips_native, "whose native baseline is N/A");
  if (!run.baselines.empty())
    add(Standing::unrivalled, is_on_device(run)
                                  ? "with no time from a correct baseline on that device"
                                  : "with no time from a correct baseline");
  add(Standing::far_above_roof, "far above the roof");
  add(Standing::inconclusive, "whose speed-up is inconclusive");
}

// Empty for the few calls that any case gets, which say nothing about rare faults.
std::string checked_calls_line(const RunResult& run) {
  constexpr double many_calls = 100;
  std::vector<double> counts;
  for (const CaseResult& one : run.cases) {
    if (one.passed() && one.calls_checked) counts.push_back(*one.calls_checked);
  }
  if (counts.empty()) return "";
  const auto [least, most] = std::ranges::minmax(counts);
  if (most < many_calls) return "";
  return fmt::format("Calls checked in each case that passed: {}{}", least,
                     least == most ? "" : fmt::format(" to {}", most));
}

std::string floors_of(const RunResult& run) {
  std::vector<std::string> floors;
  const auto add = [&](const RunEngine& engine) {
    const std::string& name = engine.label.empty() ? engine.name : engine.label;
    if (engine.floor_ms) floors.push_back(name + " " + duration_text(engine.floor_ms));
  };
  add(run.engine);
  std::for_each(run.baselines.begin(), run.baselines.end(), add);
  return fmt::to_string(fmt::join(floors, ", "));
}

}  // namespace

Summary summarize(const RunResult& run) {
  Summary summary;
  double logarithms = 0;
  for (const CaseResult& one : run.cases) {
    ++(one.passed() ? summary.passed : one.failed() ? summary.failed : summary.unsupported);
    if (standing_of(one) != Standing::compared) continue;
    ++summary.compared;
    logarithms += std::log(one.speedup.value_or(1));
    if (summary.worst == nullptr || one.speedup < summary.worst->speedup) summary.worst = &one;
    if (summary.best == nullptr || one.speedup > summary.best->speedup) summary.best = &one;
  }
  if (summary.compared > 0) summary.geometric_mean = std::exp(logarithms / summary.compared);
  for (const Status status : counting_order) {
    const std::size_t count =
        count_cases(run, [&](const auto& one) { return one.status == status; });
    if (count == 0 && status != Status::passed) continue;
    summary.counts +=
        fmt::format("{}{} {}", summary.counts.empty() ? "" : ", ", count, name_of(status));
  }
  return summary;
}

std::vector<std::string> summary_lines(const RunResult& run) {
  const Summary summary = summarize(run);
  std::vector<std::string> lines = {counted(run.cases.size(), "case") + ": " + summary.counts};
  if (run.elapsed_s) lines[0] += fmt::format(" in {:.1f} s", *run.elapsed_s);
  if (summary.compared > 0) {
    lines.push_back(
        fmt::format("Speed-up over the fastest correct baseline: {} (geometric mean of {})",
                    speedup_text(summary.geometric_mean), counted(summary.compared, "case")));
  }
  if (summary.compared > 1) {
    for (const auto& [label, one] : {std::pair{"Worst", summary.worst}, {"Best", summary.best}}) {
      lines.push_back(
          fmt::format("{}: {} on {}", label, speedup_text(one->speedup), one->full_name));
    }
  }
  if (const auto gain = model_gain(run)) lines.push_back(model_gain_line(*gain));
  for (std::string& line : tuning_summary(run)) lines.push_back(std::move(line));
  for (std::string& line : caveat_lines(run)) lines.push_back(std::move(line));
  return lines;
}

std::vector<std::string> caveat_lines(const RunResult& run) {
  std::vector<std::string> lines;
  if (run.interrupted) lines.emplace_back("Interrupted: these are the cases that had finished");
  if (run.settings.benchmark) add_left_out_lines(run, lines);
  if (const std::size_t above = count_cases(run, is_above_roof)) {
    lines.push_back(
        fmt::format("Above the roof: {}; the work is miscounted or left undone, or the "
                    "machine was busy",
                    counted(above, "case")));
  }
  if (const std::string line = checked_calls_line(run); !line.empty()) lines.push_back(line);
  if (const std::string floors = floors_of(run); run.settings.benchmark && !floors.empty()) {
    lines.push_back(
        fmt::format("An empty call takes{}: {}", is_on_device(run) ? " on the host" : "", floors));
  }
  const auto launched = std::ranges::find_if(
      run.cases, [](const CaseResult& one) { return one.least_call_ms && one.device != "cpu"; });
  if (launched != run.cases.end())
    lines.push_back("An empty kernel takes on the device: " +
                    duration_text(launched->least_call_ms));
  for (const RunEngine& baseline : run.baselines) {
    if (baseline.unavailable.empty()) continue;
    const bool named = baseline.unavailable.starts_with(baseline.name + " ");
    lines.push_back((named ? "" : baseline.name + " is unavailable: ") + baseline.unavailable);
  }
  for (const std::string& warning : run.warnings) lines.push_back("Warning: " + warning);
  return lines;
}

std::vector<std::string> baseline_trouble_lines(const RunResult& run) {
  struct Trouble {
    std::size_t cases = 0;
    std::string_view first_reason;
    bool varied = false;
  };
  std::map<std::pair<std::string_view, std::string_view>, Trouble> troubles;
  for (const CaseResult& one : run.cases) {
    for (const Outcome& baseline : one.baselines) {
      if (baseline.passed()) continue;
      Trouble& trouble = troubles[{baseline.engine, name_of(baseline.status)}];
      if (trouble.cases++ == 0) trouble.first_reason = baseline.reason;
      trouble.varied |= trouble.first_reason != baseline.reason;
    }
  }
  std::vector<std::string> lines;
  lines.reserve(troubles.size());
  for (const auto& [key, trouble] : troubles) {
    lines.push_back(fmt::format("{} {} ({}){}: {}", key.first, key.second,
                                counted(trouble.cases, "case"), trouble.varied ? ", first" : "",
                                trouble.first_reason.substr(0, trouble.first_reason.find('\n'))));
  }
  return lines;
}

}  // namespace opgauge::report
