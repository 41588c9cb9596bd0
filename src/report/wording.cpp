#include "report/wording.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "core/text.hpp"
#include "report/insight.hpp"
#include "report/tuning.hpp"

namespace opgauge::report {
namespace {

std::string with_version(const RunEngine& engine) {
  const bool adds = !engine.name.ends_with(engine.label);
  return engine.name + (adds ? " (" + engine.label + ")" : "") +
         (engine.version.empty() ? "" : " " + engine.version);
}

bool is_remarked(const CaseResult& one, const FigureRow& row) {
  const FigureTraits& traits = row.traits;
  if (traits.remark.empty() || !row.in(one)) return false;
  return traits.deserves_remark == nullptr || traits.deserves_remark(one);
}

// Of the end that lies farther from the figure.
double margin_of(double figure, const Interval& interval) {
  return std::max(interval.high / figure - 1, 1 - interval.low / figure);
}

// One margin would misstate such an interval, whose ends lie at very different distances.
bool is_wide(Figure figure, const std::optional<Interval>& interval) {
  constexpr double widest_margin = 0.25;
  return figure && *figure > 0 && interval && margin_of(*figure, *interval) > widest_margin;
}

// Empty off a device. `whose` ends in a space, or is empty for the engine.
std::string launch_remark(const Outcome& outcome, const std::string& whose) {
  if (!outcome.launch_included.empty())
    return fmt::format("{}launch included, as {}", whose, outcome.launch_included);
  return outcome.launch_ms
             ? fmt::format("{}launch {} apart", whose, duration_text(outcome.launch_ms))
             : "";
}

std::string baseline_remark(const CaseResult& one, const Outcome& baseline) {
  if (!baseline.passed()) return fmt::format("{} {}", baseline.engine, name_of(baseline.status));
  const std::string place = baseline.device != one.device ? " on " + baseline.device : "";
  if (baseline.engine == one.fastest_baseline) {
    return place.empty() ? launch_remark(baseline, baseline.engine + "'s ")
                         : baseline.engine + " ran" + place;
  }
  if (!baseline.speedup ||
      !(one.skips_native() || (!place.empty() && one.fastest_baseline.empty())))
    return "";
  return fmt::format("{} over {}{} ({})", speedup_text(baseline.speedup), baseline.engine, place,
                     duration_text(baseline.latency_ms));
}

}  // namespace

std::string escape_markup(std::string_view text) {
  std::string result;
  for (const char c : text) {
    // clang-format off
    switch (c) {
      case '&': result += "&amp;"; break;
      case '<': result += "&lt;"; break;
      case '>': result += "&gt;"; break;
      case '"': result += "&quot;"; break;
      case '\n': result += "&#10;"; break;
      default: result += c;
    }
    // clang-format on
  }
  return result;
}

std::string three_digits(Figure value) {
  if (!value) return "";
  const double size = std::abs(*value);
  if (size >= 1e7 || (size > 0 && size < 0.0095)) return fmt::format("{:.1g}", *value);
  return fmt::format("{:.{}f}", *value, size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2);
}

std::string duration_text(Figure milliseconds) {
  if (!milliseconds) return "";
  double time = *milliseconds * 1e6;
  for (const char* unit : {" ns", " us", " ms"}) {
    if (std::abs(time) < 999.5) return three_digits(time) + unit;
    time /= 1000;
  }
  return three_digits(time) + " s";
}

std::string speedup_text(Figure speedup) {
  return speedup ? three_digits(speedup) + "x" : "";
}

std::string percent_text(Figure share) {
  if (!share) return "";
  return *share > 0 && *share < 0.005 ? "<1%" : fmt::format("{:.0f}%", *share * 100);
}

std::string exact_text(Figure value) {
  return value ? fmt::to_string(*value) : "";
}

std::string figure_text(Figure value, FigureUnit unit) {
  if (!value) return "";
  // clang-format off
  switch (unit) {
    case FigureUnit::milliseconds: return duration_text(value);
    case FigureUnit::ratio: return speedup_text(value);
    case FigureUnit::share: return percent_text(value);
    case FigureUnit::bytes: return format_bytes(*value);
    case FigureUnit::gb_per_s: return three_digits(value) + " GB/s";
    case FigureUnit::gflops: return three_digits(value) + " GFLOP/s";
    case FigureUnit::count: break;
  }
  // clang-format on
  return exact_text(value);
}

std::string figure_field(const CaseResult& one, const FigureRow& row) {
  return row.traits.needs_native && one.skips_native() ? "N/A" : exact_text(row.in(one));
}

std::string count_text(std::optional<std::uint64_t> count) {
  return count ? fmt::to_string(*count) : "";
}

std::string inputs_text(const CaseResult& one) {
  std::string text;
  for (const CaseInput& input : one.inputs) {
    text +=
        fmt::format("{}{}[{}]", text.empty() ? "" : ", ", input.dtype, fmt::join(input.shape, ","));
  }
  return text;
}

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

Cells cells_of(const CaseResult& one) {
  Cells cells;
  cells.time = duration_text(one.latency_ms);
  cells.bandwidth = three_digits(one.gb_per_s);
  cells.roof = percent_text(one.roof_share);
  if (one.skips_native()) {
    cells.baseline = cells.baseline_time = cells.speedup = "N/A";
    return cells;
  }
  cells.baseline = one.fastest_baseline;
  cells.baseline_time = duration_text(one.native_latency_ms);
  if (is_far_above_roof(one)) return cells;
  cells.speedup = speedup_text(one.speedup);
  if (one.speedup && *one.speedup > 0 && one.speedup_interval) {
    const auto [low, high] = *one.speedup_interval;
    if (is_wide(one.speedup, one.speedup_interval)) {
      cells.range = speedup_text(low) + " to " + speedup_text(high);
    } else {
      const double margin = margin_of(*one.speedup, *one.speedup_interval);
      cells.margin = fmt::format("±{:.0f}%", std::max(1.0, 100 * margin));
    }
    cells.interval = three_digits(low) + " to " + three_digits(high);
  }
  return cells;
}

bool is_above_roof(const CaseResult& one) {
  return one.roof_share.value_or(0) > 1;
}

bool is_bound_by_arithmetic(const CaseResult& one) {
  return one.gflops && one.roof_gflops &&
         *one.gflops / *one.roof_gflops > one.gb_per_s.value_or(0) / one.roof_gb_per_s.value_or(1);
}

std::vector<std::string> remarks_of(const CaseResult& one) {
  std::vector<std::string> remarks;
  if (one.passed() && !one.verified) remarks.emplace_back("not verified");
  if (!one.precision.empty()) remarks.push_back("precision " + one.precision);
  if (!one.parameters.empty() && !(one.tuning && one.passed()))
    remarks.push_back(format_parameters(one.parameters));
  if (one.verdict == "inconclusive") remarks.emplace_back("inconclusive");
  if (const auto& times = one.latency_interval_ms; times && is_wide(one.latency_ms, times)) {
    remarks.push_back(
        fmt::format("time {} to {}", duration_text(times->low), duration_text(times->high)));
  }
  if (is_above_roof(one)) {
    remarks.emplace_back(is_far_above_roof(one) ? "far above the roof" : "above the roof");
  }
  // The share of the roof is then that of the arithmetic, which the GB/s column would not explain.
  if (is_bound_by_arithmetic(one)) {
    const std::string& how = one.roof_instructions;
    remarks.push_back(fmt::format("{} of {} GFLOP/s{}", three_digits(one.gflops),
                                  three_digits(one.roof_gflops),
                                  how.empty() ? "" : " (" + how + ")"));
  }
  if (one.latency_ms) remarks.push_back(launch_remark(one, ""));
  for (const FigureRow& row : figure_rows()) {
    if (!is_remarked(one, row)) continue;
    remarks.push_back(fmt::format("{} {}", row.traits.remark, figure_text(row.in(one), row.unit)));
  }
  for (const MetricResult& metric : one.metrics) {
    if (!metric.value) continue;
    const std::string& name = metric.name.empty() ? metric.type : metric.name;
    remarks.push_back(fmt::format("own {}: {} {}", name, three_digits(metric.value), metric.unit));
  }
  for (const Outcome& baseline : one.baselines) remarks.push_back(baseline_remark(one, baseline));
  std::erase(remarks, "");
  return remarks;
}

std::string native_skip_line(const CaseResult& one) {
  return one.skips_native() ? "Native baseline: N/A (" + one.native_skip_reason + ")" : "";
}

std::vector<std::string> notes_of(const CaseResult& one) {
  std::vector<std::string> notes = remarks_of(one);
  notes.insert(notes.begin(), {one.reason, native_skip_line(one)});
  for (std::string& line : tuning_lines(one)) notes.push_back(std::move(line));
  if (!one.bound.empty()) notes.push_back("bound by " + one.bound);
  for (std::string& line : insight_lines(one)) notes.push_back(std::move(line));
  for (const std::string& warning : one.warnings) notes.push_back("warning: " + warning);
  std::erase(notes, "");
  return notes;
}

std::vector<std::string> table_titles(const RunHeading& run) {
  if (!run.settings.benchmark) return {"Case", "Status", "Reference", "Error budget used", "Notes"};
  return {"Case", "Status", "Time", "Fastest baseline", "Its time", "Speed-up", "95% interval",
          "GB/s", "Roof",   "Notes"};
}

std::vector<std::string> table_cells(const RunHeading& run, const CaseResult& named) {
  const CaseResult one = with_labels(run, named);
  const std::string status(name_of(one.status));
  const std::string notes = fmt::to_string(fmt::join(notes_of(one), "; "));
  if (!run.settings.benchmark)
    return {one.full_name, status, one.reference, percent_text(one.budget_used), notes};
  const Cells cells = cells_of(one);
  return {one.full_name, status,         cells.time,      cells.baseline, cells.baseline_time,
          cells.speedup, cells.interval, cells.bandwidth, cells.roof,     notes};
}

std::string machine_name(const RunHeading& run) {
  if (run.machine.device_kind.empty() || run.machine.device_kind == "cpu") return run.machine.cpu;
  return run.machine.device_name + " (" + run.machine.device_kind + ")";
}

CaseResult with_labels(const RunHeading& run, CaseResult one) {
  for (const RunEngine& engine : run.baselines) {
    if (engine.label.empty()) continue;
    if (one.fastest_baseline == engine.name) one.fastest_baseline = engine.label;
    for (Outcome& baseline : one.baselines) {
      if (baseline.engine == engine.name) baseline.engine = engine.label;
    }
  }
  return one;
}

std::vector<std::string> describe_run(const RunHeading& run) {
  std::vector<std::string> rivals;
  for (const RunEngine& baseline : run.baselines) {
    if (baseline.unavailable.empty()) rivals.push_back(with_version(baseline));
  }
  std::string engines = with_version(run.engine);
  if (!rivals.empty()) engines += fmt::format(" against {}", fmt::join(rivals, ", "));

  std::vector<std::string> setting;
  const auto add = [&](const std::string& value, std::string_view before, std::string_view after) {
    if (!value.empty()) setting.push_back(fmt::format("{}{}{}", before, value, after));
  };
  add(machine_name(run), "", "");
  add(run.machine.device_driver, "driver ", "");
  add(count_text(run.settings.threads), "", run.settings.threads == 1 ? " thread" : " threads");
  if (run.settings.benchmark) add(run.settings.mode, "", " mode");
  if (run.settings.benchmark) add(run.settings.cache, "", " cache");
  add(count_text(run.settings.seed), "seed ", "");

  std::vector<std::string> lines = {engines, fmt::to_string(fmt::join(setting, ", "))};
  std::erase(lines, "");
  return lines;
}

}  // namespace opgauge::report
