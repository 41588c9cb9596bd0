#include "report/html.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "page_assets.hpp"
#include "report/summary.hpp"
#include "report/tuning.hpp"
#include "report/whole_model.hpp"
#include "report/wording.hpp"
#include "results/failure_json.hpp"

namespace opgauge::report {
namespace {

// The page is given its words ready-made, so that it words things as the other formats do.
class PageObject {
 public:
  explicit PageObject(Json& target)
      : members_((target = Json::object()).get_ref<Json::object_t&>()) {
    members_.reserve(32);  // growing would copy every member
  }
  Json& add(const char* key) { return members_.emplace_back(key, nullptr).second; }
  void add(const char* key, const std::string& text) { add(key) = text; }
  void add(const char* key, Figure figure) {
    if (figure) add(key) = *figure;
  }

 private:
  Json::object_t& members_;
};

// Samples are one string, which the page splits only for the case that is looked at.
void add_outcome(const std::string& engine, const Outcome& outcome, Json& list) {
  list.push_back({engine, name_of(outcome.status), outcome.reason,
                  duration_text(outcome.latency_ms),
                  fmt::format("{:.4g}", fmt::join(outcome.samples_ms, " "))});
}

std::string case_data(const CaseResult& one, const std::string& engine, std::size_t run) {
  Json data;
  PageObject object(data);
  const Cells cells = cells_of(one);
  object.add("run") = run;
  object.add("op", one.op);
  object.add("name", one.name);
  object.add("status") = name_of(one.status);
  object.add("failed") = one.failed();
  object.add("verdict", one.verdict);
  object.add("inputs", inputs_text(one));
  object.add("replay", one.replay);
  if (one.failure) object.add("failure") = failure_to_json(*one.failure);
  object.add("notes", fmt::to_string(fmt::join(notes_of(one), "; ")));
  object.add("cells") = {cells.time,     cells.baseline,  cells.baseline_time, cells.speedup,
                         cells.interval, cells.bandwidth, cells.roof};
  object.add("time", one.latency_ms);
  if (!one.skips_native()) {
    object.add("baselineTime", one.native_latency_ms);
    object.add("speedup", one.speedup);
  }
  if (one.speedup_interval) {
    object.add("low", one.speedup_interval->low);
    object.add("high", one.speedup_interval->high);
  }
  object.add("bytes", one.bytes);
  object.add("bandwidth", one.gb_per_s);
  object.add("gflops", one.gflops);
  object.add("roofBandwidth", one.roof_gb_per_s);
  object.add("roofGflops", one.roof_gflops);
  object.add("roofShare", one.roof_share);
  object.add("level", one.roof_level);
  object.add("instructions", one.roof_instructions);
  object.add("threads", one.threads);
  if (one.tuning) {
    Json& tried = object.add("tried") = Json::array();
    for (const TriedConfiguration& entry : one.tuning->tried) {
      if (entry.relative_time)
        tried.push_back(
            {name_of(entry), entry.parameters, entry.variant, *entry.relative_time, entry.is_tied});
    }
  }
  Json& outcomes = object.add("outcomes");
  add_outcome(engine, one, outcomes);
  for (const Outcome& baseline : one.baselines) add_outcome(baseline.engine, baseline, outcomes);
  return data.dump();
}

std::string page_data(std::span<const RunResult> runs) {
  Json labels = Json::array();
  std::vector<std::string> cases;
  for (const RunResult& run : runs) {
    const std::string& engine = run.engine.label.empty() ? run.engine.name : run.engine.label;
    for (const CaseResult& one : run.cases) {
      cases.push_back(case_data(with_labels(run, one), engine, labels.size()));
    }
    labels.push_back(run.label);
  }
  return fmt::format("{{\"runs\":{},\"cases\":[\n{}]}}", labels.dump(), fmt::join(cases, ",\n"));
}

std::string tile(std::string_view kind, std::string_view figure, std::string_view caption) {
  return fmt::format("<div class=\"tile {}\"><b>{}</b><span>{}</span></div>\n", kind,
                     escape_markup(figure), escape_markup(caption));
}

std::string run_section(const RunResult& run, bool titled) {
  const Summary summary = summarize(run);
  std::string section = "<section class=\"run\">\n";
  if (titled) section += "<h2>" + escape_markup(run.label) + "</h2>\n";
  std::vector<std::string> about = describe_run(run);
  if (!run.started.empty()) about.push_back(run.started);
  section += "<p class=\"about\">" + escape_markup(fmt::to_string(fmt::join(about, " · "))) +
             "</p>\n<div class=\"tiles\">\n";
  section += tile(summary.failed == 0 && summary.passed > 0 ? "good" : "bad",
                  fmt::format("{} of {}", summary.passed, run.cases.size()),
                  fmt::format("cases passed; {} failed", summary.failed));
  if (summary.compared > 0) {
    section += tile("", speedup_text(summary.geometric_mean), "speed-up, geometric mean");
    section += tile("", speedup_text(summary.worst->speedup), "worst: " + summary.worst->name);
    section += tile("", speedup_text(summary.best->speedup), "best: " + summary.best->name);
  }
  section += "</div>\n<ul class=\"summary\">\n";
  if (const auto gain = model_gain(run)) {
    section += "<li>" + escape_markup(model_gain_line(*gain)) + "</li>\n";
  }
  for (const auto& lines : {tuning_summary(run), caveat_lines(run), baseline_trouble_lines(run)}) {
    for (const std::string& line : lines) section += "<li>" + escape_markup(line) + "</li>\n";
  }
  return section + "</ul>\n</section>\n";
}

}  // namespace

std::string html_page(std::string_view title, std::string_view body, std::string_view data,
                      std::string_view script) {
  // No "<" is left, so nothing in the data can end its script element.
  std::string escaped;
  for (const char c : data) escaped += c == '<' ? "\\u003c" : std::string_view(&c, 1);
  return fmt::format(R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<title>{}</title>
<style>
{}</style>
</head>
<body>
<h1>{}</h1>
{}<noscript>The charts and tables need JavaScript.</noscript>
<main></main>
<script id="data" type="application/json">{}</script>
<script>
{}{}</script>
</body>
</html>
)",
                     title, page_style, title, body, escaped, page_library, script);
}

std::string html(std::span<const RunResult> runs) {
  std::string sections;
  for (const RunResult& run : runs) sections += run_section(run, runs.size() > 1);
  return html_page("opgauge report", sections, page_data(runs), report_script);
}

}  // namespace opgauge::report
