#include "report/wording.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

namespace opgauge::report {
namespace {

// The length of the character at the start, or 0 if a terminal or an XML parser would object to it.
std::size_t printable_length(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return lead >= 0x20 && lead != 0x7f ? 1 : 0;
  const std::size_t length = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
  if (lead < 0xc2 || lead > 0xf4 || text.size() < length) return 0;
  char32_t code = lead & (0x7f >> length);
  for (const char next : text.substr(1, length - 1)) {
    if ((next & 0xc0) != 0x80) return 0;
    code = code << 6 | (next & 0x3f);
  }
  const char32_t least = length == 2 ? 0xa0 : length == 3 ? 0x800 : 0x10000;
  const bool surrogate = code >= 0xd800 && code < 0xe000;
  return code < least || code > 0x10ffff || surrogate || (code | 1) == 0xffff ? 0 : length;
}

std::string with_version(const RecordedEngine& engine) {
  return engine.version.empty() ? engine.name : engine.name + " " + engine.version;
}

}  // namespace

const std::vector<std::string>& status_names() {
  static const std::vector<std::string> names = {"passed",  "wrong",   "error",    "crashed",
                                                 "timeout", "invalid", "declined", "skipped"};
  return names;
}

std::string printable(std::string_view text, bool keep_line_breaks) {
  std::string result;
  result.reserve(text.size());
  while (!text.empty()) {
    const std::size_t length = printable_length(text);
    if (length > 0) {
      result += text.substr(0, length);
    } else if (text[0] == '\n') {
      result += keep_line_breaks ? "\n" : "\\n";
    } else if (text[0] == '\t' && keep_line_breaks) {
      result += ' ';
    } else {
      result += fmt::format("\\x{:02x}", static_cast<unsigned char>(text[0]));
    }
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return result;
}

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

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

Cells cells_of(const RecordedCase& one) {
  Cells cells;
  cells.time = duration_text(one.latency_ms);
  cells.bandwidth = three_digits(one.gb_per_s);
  cells.roof = percent_text(one.roof_share);
  if (one.native_skip_reason) {
    cells.baseline = cells.baseline_time = cells.speedup = "N/A";
    return cells;
  }
  cells.baseline = one.fastest_baseline;
  cells.baseline_time = duration_text(one.native_latency_ms);
  cells.speedup = speedup_text(one.speedup);
  if (one.speedup && *one.speedup > 0 && one.speedup_interval) {
    const auto [low, high] = *one.speedup_interval;
    const double farther = std::max(high / *one.speedup - 1, 1 - low / *one.speedup);
    cells.margin = fmt::format("±{:.0f}%", std::max(1.0, 100 * farther));
    cells.interval = three_digits(low) + " to " + three_digits(high);
  }
  return cells;
}

bool is_above_roof(const RecordedCase& one) {
  return one.roof_share.value_or(0) > 1;
}

bool is_bound_by_arithmetic(const RecordedCase& one) {
  return one.gflops && one.roof_gflops &&
         *one.gflops / *one.roof_gflops > one.gb_per_s.value_or(0) / one.roof_gb_per_s.value_or(1);
}

std::vector<std::string> remarks_of(const RecordedCase& one) {
  std::vector<std::string> remarks;
  if (one.passed() && one.verified == false) remarks.emplace_back("not verified");
  if (is_above_roof(one)) remarks.emplace_back("above the roof");
  // The share of the roof is then that of the arithmetic, which the GB/s column would not explain.
  if (is_bound_by_arithmetic(one)) {
    remarks.push_back(
        fmt::format("{} of {} GFLOP/s", three_digits(one.gflops), three_digits(one.roof_gflops)));
  }
  if (one.predicted_ms) remarks.push_back("predicted " + duration_text(one.predicted_ms));
  for (const OwnMetric& metric : one.metrics) {
    if (!metric.value) continue;
    remarks.push_back(
        fmt::format("own {}: {} {}", metric.name, three_digits(metric.value), metric.unit));
  }
  for (const Showing& baseline : one.baselines) {
    if (!baseline.passed()) {
      remarks.push_back(baseline.engine + " " + baseline.status);
    } else if (one.native_skip_reason && baseline.speedup) {
      remarks.push_back(fmt::format("{} over {} ({})", speedup_text(baseline.speedup),
                                    baseline.engine, duration_text(baseline.latency_ms)));
    }
  }
  return remarks;
}

std::string native_skip_line(const RecordedCase& one) {
  return one.native_skip_reason ? "Native baseline: N/A (" + *one.native_skip_reason + ")" : "";
}

std::vector<std::string> notes_of(const RecordedCase& one) {
  std::vector<std::string> notes = remarks_of(one);
  notes.insert(notes.begin(), {one.reason, native_skip_line(one)});
  for (const std::string& warning : one.warnings) notes.push_back("warning: " + warning);
  std::erase(notes, "");
  return notes;
}

std::vector<std::string> table_titles(const RecordedRun& run) {
  if (!run.timed) return {"Case", "Status", "Reference", "Error budget used", "Notes"};
  return {"Case", "Status", "Time", "Fastest baseline", "Its time", "Speed-up", "95% interval",
          "GB/s", "Roof",   "Notes"};
}

std::vector<std::string> table_cells(const RecordedRun& run, const RecordedCase& one) {
  const std::string notes = fmt::to_string(fmt::join(notes_of(one), "; "));
  if (!run.timed)
    return {one.full_name, one.status, one.reference, percent_text(one.budget_used), notes};
  const Cells cells = cells_of(one);
  return {one.full_name, one.status,     cells.time,      cells.baseline, cells.baseline_time,
          cells.speedup, cells.interval, cells.bandwidth, cells.roof,     notes};
}

std::string machine_name(const RecordedRun& run) {
  if (run.device_kind.empty() || run.device_kind == "cpu") return run.cpu;
  return run.device_name + " (" + run.device_kind + ")";
}

std::vector<std::string> describe_run(const RecordedRun& run) {
  std::vector<std::string> rivals;
  for (const RecordedEngine& baseline : run.baselines) {
    if (baseline.unavailable.empty()) rivals.push_back(with_version(baseline));
  }
  std::string engines = with_version(run.engine);
  if (!rivals.empty()) engines += fmt::format(" against {}", fmt::join(rivals, ", "));

  std::vector<std::string> setting;
  const auto add = [&](const std::string& value, std::string_view before, std::string_view after) {
    if (!value.empty()) setting.push_back(fmt::format("{}{}{}", before, value, after));
  };
  add(machine_name(run), "", "");
  add(run.threads, "", run.threads == "1" ? " thread" : " threads");
  if (run.timed) add(run.mode, "", " mode");
  if (run.timed) add(run.cache, "", " cache");
  add(run.seed, "seed ", "");

  std::vector<std::string> lines = {engines, fmt::to_string(fmt::join(setting, ", "))};
  std::erase(lines, "");
  return lines;
}

}  // namespace opgauge::report
