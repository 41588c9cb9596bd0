#include "run/result.hpp"

#include <cmath>
#include <nlohmann/json.hpp>

#include "cases/selection.hpp"
#include "run/statistics.hpp"

namespace opgauge {
namespace {

Json text_or_null(const std::string& text) {
  return text.empty() ? Json() : Json(text);
}

// Six digits are more than any measurement holds, and keep the file small.
Json figure_or_null(double value) {
  if (!std::isfinite(value) || value <= 0) return {};
  return std::stod(fmt::format("{:.6g}", value));
}

Json interval_or_null(const Estimate& estimate) {
  if (!estimate.interval) return {};
  return Json::array(
      {figure_or_null(estimate.interval->low), figure_or_null(estimate.interval->high)});
}

Estimate latency_of(const Outcome& outcome) {
  return outcome.samples_ms.empty() ? Estimate{} : estimate_median(outcome.samples_ms);
}

Estimate speedup_over(const Outcome& engine, const Outcome& baseline) {
  if (engine.samples_ms.empty() || baseline.samples_ms.empty()) return {};
  return estimate_speedup(engine.samples_ms, baseline.samples_ms);
}

// In units of 10^9 per second; not finite if there is no time.
double rate_of(double amount, double milliseconds) {
  return amount / milliseconds / 1e6;
}

void write_times(Json& json, const Outcome& outcome) {
  const Estimate latency = latency_of(outcome);
  json["latency_ms"] = figure_or_null(latency.median);
  json["latency_interval_ms"] = interval_or_null(latency);
  Json& samples = json["samples_ms"] = Json::array();
  for (const double sample : outcome.samples_ms) samples.push_back(figure_or_null(sample));
}

void write_speedup(Json& json, const Estimate& speedup) {
  json["speedup"] = figure_or_null(speedup.median);
  json["speedup_interval"] = interval_or_null(speedup);
}

void write_baselines(Json& json, const CaseResult& result) {
  Outcome fastest;
  Estimate least;
  Json list = Json::array();
  for (const Outcome& baseline : result.baselines) {
    Json& entry = list.emplace_back();
    entry["engine"] = baseline.engine;
    entry["status"] = name_of(baseline.status);
    entry["reason"] = text_or_null(baseline.reason);
    write_times(entry, baseline);
    const Estimate speedup = speedup_over(result, baseline);
    write_speedup(entry, speedup);
    // A plugin that still ran is no native baseline.
    if (!result.native_skip_reason.empty()) continue;
    if (speedup.median > 0 && (least.median == 0 || speedup.median < least.median)) {
      least = speedup;
      fastest = baseline;
    }
  }
  const double native_ms = latency_of(fastest).median;
  json["fastest_baseline"] = text_or_null(fastest.engine);
  json["native_latency_ms"] = figure_or_null(native_ms);
  json["native_gb_per_s"] = figure_or_null(rate_of(result.work.value_or(Work{}).bytes, native_ms));
  write_speedup(json, least);
  json["verdict"] = least.median > 0 ? Json(verdict_on(least)) : Json();
  if (!result.native_skip_reason.empty()) {
    json["native_baseline_skip_reason"] = result.native_skip_reason;
  }
  json["baselines"] = std::move(list);
}

void write_rates(Json& json, const CaseResult& result) {
  const double milliseconds = latency_of(result).median;
  const Work work = result.work.value_or(Work{});
  const double bandwidth = rate_of(work.bytes, milliseconds);
  const double gflops = rate_of(work.flops, milliseconds);
  json["bytes"] = result.work ? Json(work.bytes) : Json();
  json["flops"] = result.work ? Json(work.flops) : Json();
  json["gb_per_s"] = figure_or_null(bandwidth);
  json["gflops"] = figure_or_null(gflops);
  json["roof_gb_per_s"] = figure_or_null(result.roof_gb_per_s);
  json["roof_gflops"] = figure_or_null(result.roof_gflops);
  json["roof_share"] =
      figure_or_null(std::max(result.roof_gb_per_s > 0 ? bandwidth / result.roof_gb_per_s : 0,
                              result.roof_gflops > 0 ? gflops / result.roof_gflops : 0));
  Json& metrics = json["metrics"] = Json::array();
  for (const MetricAmount& metric : result.metrics) {
    Json& entry = metrics.emplace_back();
    entry["name"] = metric.name;
    entry["type"] = metric.type;
    entry["value"] = figure_or_null(rate_of(metric.amount, milliseconds));
    entry["unit"] = metric.type == "gflops" ? "GFLOP/s" : "GB/s";
  }
}

Json attempts_to_json(const std::vector<ReferenceAttempt>& attempts) {
  Json list = Json::array();
  for (const ReferenceAttempt& attempt : attempts) {
    Json& entry = list.emplace_back();
    entry["reference"] = attempt.reference;
    entry["status"] = attempt.status;
    if (!attempt.phases) continue;
    entry["prepare_ms"] = attempt.phases->prepare_ms;
    entry["execute_ms"] = attempt.phases->execute_ms;
    entry["materialize_ms"] = attempt.phases->materialize_ms;
  }
  return list;
}

}  // namespace

Json result_to_json(const Case& the_case, const CaseResult& result) {
  Json json;
  json["name"] = result.name;
  json["op"] = the_case.op;
  json["full_name"] = the_case.op.empty() ? result.name : the_case.op + "." + result.name;
  json["file"] = the_case.file.string();
  json["preset"] = text_or_null(the_case.preset);
  json["tags"] = active_tags(the_case, result.vendor);
  Json& inputs = json["inputs"] = Json::array();
  for (const auto& input : the_case.problem.inputs) {
    if (!input) continue;
    Json& entry = inputs.emplace_back();
    entry["name"] = input->name;
    entry["dtype"] = name_of(input->layout.dtype);
    entry["shape"] = input->layout.shape;
  }
  json["variant"] = text_or_null(result.variant);
  json["status"] = name_of(result.status);
  json["reason"] = text_or_null(result.reason);
  json["verified"] = result.verified;
  json["outputs_guarded"] = result.verified ? Json(result.outputs_guarded) : Json();
  json["reference"] = text_or_null(result.reference);
  const bool has_share = result.budget_used && std::isfinite(*result.budget_used);
  json["budget_used"] = has_share ? Json(*result.budget_used) : Json();
  json["replay"] = text_or_null(result.replay);
  json["warnings"] = result.warnings;
  write_times(json, result);
  json["predicted_ms"] = figure_or_null(result.samples_ms.empty() ? 0 : result.predicted_ms);
  write_rates(json, result);
  write_baselines(json, result);
  if (result.reference_attempts)
    json["reference_benchmark"] = attempts_to_json(*result.reference_attempts);
  return json;
}

}  // namespace opgauge
