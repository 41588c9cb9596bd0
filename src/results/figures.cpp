#include "results/figures.hpp"

#include <algorithm>
#include <cmath>

namespace opgauge {
namespace {

// Only with a constant input can prepare do work that the timed calls are then spared.
bool is_timed_with_constant(const CaseResult& result) {
  return result.latency_ms && std::ranges::any_of(result.inputs, &CaseInput::constant);
}

// Add rows at the end: the later CSV columns come in this order.
constexpr FigureRow all_figure_rows[] = {
    {"budget_used", FigureUnit::share, &CaseResult::budget_used, {.is_exact = true}},
    {"latency_ms", FigureUnit::milliseconds, &Outcome::latency_ms},
    {"predicted_ms", FigureUnit::milliseconds, &CaseResult::predicted_ms, {.remark = "predicted"}},
    {"bytes", FigureUnit::bytes, &CaseResult::bytes, {.is_exact = true}},
    {"flops", FigureUnit::count, &CaseResult::flops, {.is_exact = true}},
    {"gb_per_s", FigureUnit::gb_per_s, &CaseResult::gb_per_s},
    {"gflops", FigureUnit::gflops, &CaseResult::gflops},
    {"roof_gb_per_s", FigureUnit::gb_per_s, &CaseResult::roof_gb_per_s},
    {"roof_gflops", FigureUnit::gflops, &CaseResult::roof_gflops},
    {"roof_share", FigureUnit::share, &CaseResult::roof_share},
    {"native_latency_ms",
     FigureUnit::milliseconds,
     &CaseResult::native_latency_ms,
     {.needs_native = true}},
    {"native_gb_per_s", FigureUnit::gb_per_s, &CaseResult::native_gb_per_s, {.needs_native = true}},
    {"speedup", FigureUnit::ratio, &Outcome::speedup, {.needs_native = true}},
    {"prepare_ms",
     FigureUnit::milliseconds,
     &Outcome::prepare_ms,
     {.remark = "prepared in", .deserves_remark = is_timed_with_constant}},
    {"calls_checked", FigureUnit::count, &CaseResult::calls_checked, {.is_exact = true}},
    {"model_calls", FigureUnit::count, &CaseResult::model_calls, {.is_exact = true}},
    {"recorded_ms", FigureUnit::milliseconds, &CaseResult::recorded_ms},
    {"model_ms", FigureUnit::milliseconds, &CaseResult::model_ms},
    {"launch_ms", FigureUnit::milliseconds, &Outcome::launch_ms},
    {"least_call_ms", FigureUnit::milliseconds, &CaseResult::least_call_ms},
    {"threads", FigureUnit::count, &CaseResult::threads},
    {"scaling", FigureUnit::ratio, &CaseResult::scaling, {.remark = "threads gain"}},
    {"clock_mhz", FigureUnit::count, &CaseResult::clock_mhz},
    {"memory_clock_mhz", FigureUnit::count, &CaseResult::memory_clock_mhz},
    {"cycles", FigureUnit::count, &CaseResult::cycles},
    {"instructions", FigureUnit::count, &CaseResult::instructions},
    {"cache_misses", FigureUnit::count, &CaseResult::cache_misses},
};

// Six digits are more than any measurement holds, and keep the file small.
Figure rounded_measurement(Figure value) {
  if (!value || !std::isfinite(*value) || *value <= 0) return {};
  return std::stod(fmt::format("{:.6g}", *value));
}

void round_figure(const FigureRow& row, Figure& value) {
  if (!row.traits.is_exact) value = rounded_measurement(value);
  if (value && !std::isfinite(*value)) value.reset();
}

void round_interval(std::optional<Interval>& interval) {
  if (!interval) return;
  const Figure low = rounded_measurement(interval->low);
  const Figure high = rounded_measurement(interval->high);
  interval = low && high ? std::optional(Interval{*low, *high}) : std::nullopt;
}

void round_samples_and_intervals(Outcome& outcome) {
  for (double& sample : outcome.samples_ms) sample = rounded_measurement(sample).value_or(0);
  round_interval(outcome.latency_interval_ms);
  round_interval(outcome.speedup_interval);
}

}  // namespace

Figure& FigureRow::in(CaseResult& result) const {
  return std::visit([&](auto figure) -> Figure& { return result.*figure; }, member);
}

const Figure& FigureRow::in(const CaseResult& result) const {
  return std::visit([&](auto figure) -> const Figure& { return result.*figure; }, member);
}

Figure Outcome::*FigureRow::baseline_member() const {
  const auto* shared = std::get_if<Figure Outcome::*>(&member);
  return shared != nullptr ? *shared : nullptr;
}

std::span<const FigureRow> figure_rows() {
  return all_figure_rows;
}

const FigureRow* find_figure(std::string_view key) {
  const FigureRow* found = std::ranges::find(all_figure_rows, key, &FigureRow::key);
  return found != std::end(all_figure_rows) ? found : nullptr;
}

void round_figures(CaseResult& result) {
  for (const FigureRow& row : figure_rows()) {
    round_figure(row, row.in(result));
    const auto member = row.baseline_member();
    if (member == nullptr) continue;
    for (Outcome& baseline : result.baselines) round_figure(row, baseline.*member);
  }
  round_samples_and_intervals(result);
  for (Outcome& baseline : result.baselines) round_samples_and_intervals(baseline);
  for (MetricResult& metric : result.metrics) metric.value = rounded_measurement(metric.value);
}

}  // namespace opgauge
