#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "page_assets.hpp"
#include "report/history.hpp"
#include "report/html.hpp"
#include "report/markdown.hpp"
#include "report/wording.hpp"

namespace opgauge::report {
namespace {

constexpr std::size_t most_runs_as_columns = 6;

bool is_step(const Change& change) {
  return change.verdict == "faster" || change.verdict == "slower" ||
         change.verdict == "new failure" || change.verdict == "lost support" ||
         change.verdict == "fixed";
}

std::string step_text(const Change& change) {
  return change.ratio ? change_text(change.ratio) + " " + change.verdict : change.verdict;
}

std::string time_or_status(const CaseResult* one) {
  if (one == nullptr) return "-";
  return one->latency_ms ? duration_text(one->latency_ms) : std::string(name_of(one->status));
}

// "+41% slower at v3; new failure at v5".
std::string steps_text(const History& history, const Trend& trend) {
  std::vector<std::string> steps;
  for (std::size_t run = 0; run < trend.steps.size(); ++run) {
    const Change& step = trend.steps[run];
    if (is_step(step)) steps.push_back(step_text(step) + " at " + history.runs[run].label);
  }
  if (trend.steps.back().after == nullptr) steps.push_back("not in " + history.runs.back().label);
  return fmt::to_string(fmt::join(steps, "; "));
}

std::vector<std::string> history_summary(const History& history) {
  std::vector<std::string> lines = {
      fmt::format("{} in {}, from {} to {}. Changes have the machine's drift taken out",
                  counted(history.trends.size(), "case"), counted(history.runs.size(), "run"),
                  history.runs.front().label, history.runs.back().label)};
  for (const std::string& warning : history.warnings) lines.push_back("Warning: " + warning);
  return lines;
}

// The first, and the last few.
std::vector<std::size_t> shown_runs(const History& history, std::size_t most) {
  std::vector<std::size_t> shown = {0};
  const std::size_t count = history.runs.size();
  for (std::size_t run = count > most ? count - most + 1 : 1; run < count; ++run)
    shown.push_back(run);
  return shown;
}

}  // namespace

std::string history_text(const History& history, const TextStyle& style) {
  constexpr std::size_t name_columns = 34;
  const std::vector<std::size_t> shown = shown_runs(history, most_runs_as_columns - 1);
  std::string title = name_column("case", name_columns);
  for (const std::size_t run : shown)
    title += fmt::format(" {:>8}", clipped(history.runs[run].label, 8));
  std::string text = inked(title + " first to last", Ink::bold, style) + "\n";
  for (const Trend& trend : history.trends) {
    text += name_column(trend.name, name_columns);
    for (const std::size_t run : shown)
      text += fmt::format(" {:>8}", time_or_status(trend.steps[run].after));
    const std::string& verdict = trend.overall.verdict;
    const Ink ink = verdict == "slower" ? Ink::red : verdict == "faster" ? Ink::green : Ink::plain;
    text += (verdict.empty() ? "" : " " + inked(step_text(trend.overall), ink, style)) + "\n";
    text += wrapped(steps_text(history, trend), 4, Ink::plain, style);
  }
  text += "\n";
  for (const std::string& line : history_summary(history))
    text += wrapped(line, 0, Ink::plain, style);
  return text;
}

std::string history_markdown(const History& history) {
  const std::vector<std::size_t> shown = shown_runs(history, most_runs_as_columns);
  std::vector<std::string> titles = {"Case"};
  std::string rule = "|---|";
  for (const std::size_t run : shown) {
    titles.push_back(history.runs[run].label);
    rule += "--:|";
  }
  titles.insert(titles.end(), {"First to last", "Steps"});
  std::string page = "# opgauge history\n\n" + bullets(history_summary(history)) + "\n" +
                     table_row(titles) + rule + "---|---|\n";
  for (const Trend& trend : history.trends) {
    std::vector<std::string> cells = {trend.name};
    for (const std::size_t run : shown) cells.push_back(time_or_status(trend.steps[run].after));
    cells.insert(cells.end(), {step_text(trend.overall), steps_text(history, trend)});
    page += table_row(cells);
  }
  return page;
}

std::string history_html(const History& history) {
  Json data = {{"runs", Json::array()}, {"trends", Json::array()}};
  for (const RunResult& run : history.runs) data["runs"].push_back(run.label);
  for (const Trend& trend : history.trends) {
    Json points = Json::array();
    for (std::size_t run = 0; run < trend.steps.size(); ++run) {
      const Change& step = trend.steps[run];
      if (step.after == nullptr) continue;
      const Interval interval = step.after->latency_interval_ms.value_or(Interval{});
      points.push_back(
          {{"run", run},
           {"time", step.after->latency_ms.value_or(0)},
           {"low", interval.low},
           {"high", interval.high},
           {"failed", step.after->failed()},
           {"verdict", step.verdict},
           {"text", time_or_status(step.after) + (step.ratio ? ", " + step_text(step) : "")}});
    }
    std::vector<std::string> summary = {steps_text(history, trend)};
    if (trend.overall.ratio)
      summary.insert(summary.begin(), "First to last: " + step_text(trend.overall));
    std::erase(summary, "");
    data["trends"].push_back({{"name", trend.name},
                              {"summary", fmt::to_string(fmt::join(summary, ". "))},
                              {"points", points}});
  }
  std::string body = "<ul class=\"summary\">\n";
  for (const std::string& line : history_summary(history))
    body += "<li>" + escape_markup(line) + "</li>\n";
  body +=
      "<li>Each dot is a measured time with its interval, and a cross a run without "
      "one</li>\n</ul>\n";
  return html_page("opgauge history", body, data.dump(), history_script);
}

}  // namespace opgauge::report
