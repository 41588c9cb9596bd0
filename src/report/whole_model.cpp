#include "report/whole_model.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "report/wording.hpp"

namespace opgauge::report {
namespace {

bool has_gain(const CaseResult& one) {
  return one.passed() && one.speedup > 0 && one.native_latency_ms > 0;
}

double gain_of(const CaseResult& one) {
  if (!has_gain(one)) return 0;
  return one.verdict == "inconclusive" ? 1 : one.speedup.value_or(1);
}

// With --all-variants a case has several results, and a model would use the best.
std::map<std::string_view, const CaseResult*> best_of_model_cases(const RunResult& run) {
  std::map<std::string_view, const CaseResult*> best;
  for (const CaseResult& one : run.cases) {
    if (!(one.model_calls > 0)) continue;
    const std::string_view name = one.full_name;
    const std::size_t at = one.name.find('@') == std::string::npos ? name.size() : name.rfind('@');
    const CaseResult*& kept = best[name.substr(0, at)];
    if (kept == nullptr || gain_of(one) > gain_of(*kept)) kept = &one;
  }
  return best;
}

}  // namespace

std::optional<ModelGain> model_gain(const RunResult& run) {
  ModelGain gain;
  // A capture is known by its total time, so cases that the run leaves out still count.
  std::map<double, double> covered_ms_by_total;
  for (const auto& [name, one] : best_of_model_cases(run)) {
    const bool is_recorded = one->model_ms && one->recorded_ms;
    if (is_recorded) {
      covered_ms_by_total[one->model_ms.value_or(0)] +=
          has_gain(*one) ? one->recorded_ms.value_or(0) : 0;
    }
    if (!has_gain(*one)) {
      gain.untimed += is_recorded ? 0 : 1;
      continue;
    }
    const double native_ms = one->model_calls.value_or(0) * one->native_latency_ms.value_or(0);
    gain.before_ms += native_ms;
    gain.after_ms += native_ms / gain_of(*one);
  }
  if (gain.before_ms == 0) return std::nullopt;
  for (const auto& [total_ms, covered_ms] : covered_ms_by_total) {
    // Less than this is what rounding each figure to six digits leaves.
    if (total_ms - covered_ms > 1e-5 * total_ms) gain.uncovered_ms += total_ms - covered_ms;
  }
  gain.before_ms += gain.uncovered_ms;
  gain.after_ms += gain.uncovered_ms;
  return gain;
}

std::string model_gain_line(const ModelGain& gain) {
  std::string line = fmt::format(
      "{}, weighted by calls: {} ({} to {}", gain.untimed > 0 ? "Part of the model" : "Whole model",
      speedup_text(gain.speedup()), duration_text(gain.before_ms), duration_text(gain.after_ms));
  if (gain.uncovered_ms > 0) line += ", with " + duration_text(gain.uncovered_ms) + " not covered";
  if (gain.untimed > 0) line += "; no time for " + counted(gain.untimed, "case");
  return line + ")";
}

}  // namespace opgauge::report
