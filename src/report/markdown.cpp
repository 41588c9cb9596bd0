#include "report/markdown.hpp"

#include <fmt/format.h>

#include <cctype>

#include "report/summary.hpp"
#include "report/wording.hpp"

namespace opgauge::report {

std::string escape_markdown(std::string_view text) {
  const auto in_word = [&](std::size_t i) {
    return i < text.size() && std::isalnum(static_cast<unsigned char>(text[i])) != 0;
  };
  std::string result;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '<' || c == '>' || c == '&') {
      result += escape_markup({&c, 1});
      continue;
    }
    // An underscore inside a word marks nothing, and names are full of them.
    const bool marks = c == '_' ? i == 0 || !in_word(i - 1) || !in_word(i + 1)
                                : std::string_view("\\`*[]|~#$").find(c) != std::string_view::npos;
    if (marks) result += '\\';
    result += c == '\n' ? ' ' : c;
  }
  return result;
}

std::string table_row(const std::vector<std::string>& cells) {
  std::string row = "|";
  for (const std::string& cell : cells) row += " " + escape_markdown(cell) + " |";
  return row + "\n";
}

std::string bullets(const std::vector<std::string>& lines) {
  std::string list;
  for (const std::string& line : lines) list += "- " + escape_markdown(line) + "\n";
  return list;
}

namespace {

std::string case_table(const RunResult& run) {
  std::string table = table_row(table_titles(run));
  table += run.settings.benchmark ? "|---|---|--:|---|--:|--:|--:|--:|--:|---|\n"
                                  : "|---|---|---|--:|---|\n";
  for (const CaseResult& one : run.cases) table += table_row(table_cells(run, one));
  return table;
}

std::string replay_blocks(const RunResult& run) {
  std::string blocks;
  for (const CaseResult& one : run.cases) {
    if (one.replay.empty()) continue;
    // An indented block, which no character in the command can close.
    blocks += fmt::format("\nTo replay {} ({}):\n\n    {}\n", escape_markdown(one.full_name),
                          name_of(one.status), one.replay);
  }
  return blocks;
}

std::string overview_table(std::span<const RunResult> runs) {
  std::string table =
      "\n| Run | Engine | Machine | Passed | Failed | Speed-up |\n|---|---|---|--:|--:|--:|\n";
  for (const RunResult& run : runs) {
    const Summary summary = summarize(run);
    table +=
        table_row({run.label, run.engine.name, machine_name(run), fmt::to_string(summary.passed),
                   fmt::to_string(summary.failed), speedup_text(summary.geometric_mean)});
  }
  return table;
}

}  // namespace

std::string markdown(std::span<const RunResult> runs) {
  std::string page = "# opgauge report\n";
  if (runs.size() > 1) page += overview_table(runs);
  for (const RunResult& run : runs) {
    page += runs.size() > 1 ? "\n## " + escape_markdown(run.label) + "\n\n" : "\n";
    page += bullets(describe_run(run)) + bullets(summary_lines(run)) +
            bullets(baseline_trouble_lines(run)) + "\n" + case_table(run) + replay_blocks(run);
  }
  return page;
}

}  // namespace opgauge::report
