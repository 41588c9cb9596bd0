#include "run/result.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "cases/selection.hpp"
#include "results/document.hpp"
#include "results/figures.hpp"
#include "run/statistics.hpp"

namespace opgauge {
namespace {

void describe_case(const Case& the_case, CaseResult& result) {
  result.op = the_case.op;
  result.full_name = the_case.op.empty() ? result.name : the_case.op + "." + result.name;
  result.file = the_case.file.string();
  result.preset = the_case.preset;
  result.tags = active_tags(the_case, result.vendor);
  for (const auto& input : the_case.problem.inputs) {
    if (!input) continue;
    result.inputs.push_back({.name = input->name,
                             .dtype = std::string(name_of(input->layout.dtype)),
                             .shape = input->layout.shape,
                             .constant = input->is_weight});
  }
  for (const Dim& dim : the_case.dims) result.dims.emplace_back(dim.name, dim.value);
  result.sweep = the_case.sweep;
  result.model_calls = the_case.model_use.calls;
  result.recorded_ms = the_case.model_use.recorded_ms;
  result.model_ms = the_case.model_use.model_ms;
  if (const auto precision = the_case.problem.precision)
    result.precision = info_of(*precision).name;
}

void derive_latency(Outcome& outcome) {
  if (outcome.samples_ms.empty()) return;
  const Estimate latency = estimate_median(outcome.samples_ms);
  outcome.latency_ms = latency.median;
  outcome.latency_interval_ms = latency.interval;
}

void derive_speedups(CaseResult& result) {
  const Outcome* fastest = nullptr;
  for (Outcome& baseline : result.baselines) {
    if (result.samples_ms.empty() || baseline.samples_ms.empty()) continue;
    const Estimate speedup = estimate_speedup(result.samples_ms, baseline.samples_ms);
    if (!(speedup.median > 0)) continue;
    baseline.speedup = speedup.median;
    baseline.speedup_interval = speedup.interval;
    if (!baseline.is_comparable) continue;
    if (fastest == nullptr || baseline.speedup < fastest->speedup) fastest = &baseline;
  }
  // Where the frameworks are skipped, a plugin that still ran is no native baseline.
  if (fastest == nullptr || result.skips_native()) return;
  result.fastest_baseline = fastest->engine;
  result.native_latency_ms = fastest->latency_ms;
  result.speedup = fastest->speedup;
  result.speedup_interval = fastest->speedup_interval;
  result.verdict = verdict_on({result.speedup.value_or(0), result.speedup_interval});
}

// In units of 10^9 per second.
Figure rate_of(Figure amount, Figure milliseconds) {
  if (!amount || !milliseconds) return {};
  return *amount / *milliseconds / 1e6;
}

double share_of_roof(Figure rate, Figure roof) {
  return rate && roof && *roof > 0 ? *rate / *roof : 0;
}

void derive_rates(CaseResult& result) {
  result.gb_per_s = rate_of(result.bytes, result.latency_ms);
  result.gflops = rate_of(result.flops, result.latency_ms);
  result.roof_share = std::max(share_of_roof(result.gb_per_s, result.roof_gb_per_s),
                               share_of_roof(result.gflops, result.roof_gflops));
  for (MetricResult& metric : result.metrics)
    metric.value = rate_of(metric.amount, result.latency_ms);
}

// Whichever limit leaves the call the most time.
void derive_bound(CaseResult& result) {
  const bool lacks_compute_roof = result.flops > 0 && !result.roof_gflops;
  if (!result.latency_ms || result.roof_level.empty() || lacks_compute_roof) return;
  const double of_traffic = share_of_roof(result.gb_per_s, result.roof_gb_per_s);
  const double of_products = share_of_roof(result.gflops, result.roof_gflops);
  const double of_call = result.least_call_ms.value_or(0) / *result.latency_ms;
  result.bound = of_products > of_traffic ? "compute" : result.roof_level;
  if (of_call > std::max(of_traffic, of_products)) result.bound = "latency";
}

void withhold_speedups(CaseResult& result) {
  const auto withhold = [](Outcome& outcome) {
    outcome.speedup.reset();
    outcome.speedup_interval.reset();
  };
  withhold(result);
  std::ranges::for_each(result.baselines, withhold);
  result.verdict.clear();
  result.warnings.push_back(fmt::format(
      "no speed-up is given, as its rate is {:.0f} times the roof: work is left undone, or is "
      "miscounted. If the op reads only a part of an input, state \"bench\": {{\"bytes\": ...}} in "
      "the case",
      result.roof_share.value_or(0)));
}

}  // namespace

void record_metrics(const std::vector<MetricAmount>& metrics, CaseResult& result) {
  for (const MetricAmount& metric : metrics) {
    result.metrics.push_back({.name = metric.name,
                              .type = metric.type,
                              .unit = metric.type == "gflops" ? "GFLOP/s" : "GB/s",
                              .amount = metric.amount});
  }
}

CaseResult completed_result(const Case& the_case, CaseResult result) {
  describe_case(the_case, result);
  derive_latency(result);
  for (Outcome& baseline : result.baselines) derive_latency(baseline);
  // A prediction is given only beside the time that it predicts.
  if (!result.latency_ms) result.predicted_ms.reset();
  derive_rates(result);
  derive_bound(result);
  derive_speedups(result);
  result.native_gb_per_s = rate_of(result.bytes, result.native_latency_ms);
  if (is_far_above_roof(result)) withhold_speedups(result);
  round_figures(result);
  return result;
}

Json result_to_json(const Case& the_case, const CaseResult& result) {
  return case_to_json(completed_result(the_case, result));
}

}  // namespace opgauge
