// opgauge history: each case's time over a series of runs.
#include "report/history.hpp"

#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "core/files.hpp"
#include "report/result_files.hpp"

namespace opgauge {
namespace {

struct HistoryOptions {
  std::vector<std::string> results;
  std::string format;
  std::string output = "-";
  bool as_given = false;
};

void run_history(const HistoryOptions& options) {
  refuse_to_overwrite(options.output, options.results);
  auto runs = report::read_result_files({options.results.begin(), options.results.end()});
  if (!options.as_given) std::ranges::stable_sort(runs, {}, &RunResult::started);
  const report::History history = report::history_of(runs);
  const std::string format = format_for(options.output, options.format);
  if (format != "text" && format != "markdown" && format != "html") {
    fail("{}: a history is text, Markdown or HTML", options.output);
  }
  write_output(options.output, format == "html" ? report::history_html(history)
                               : format == "markdown"
                                   ? report::history_markdown(history)
                                   : report::history_text(history, style_for(options.output)));
}

}  // namespace

void add_history_command(CLI::App& app) {
  const auto options = std::make_shared<HistoryOptions>();
  CLI::App& command =
      *app.add_subcommand("history", "Show each case's trend over a series of runs");
  command.add_option("FILE", options->results, "Result files, written by --json")
      ->type_name("FILE")
      ->required();
  command.add_flag("--as-given", options->as_given,
                   "Keep the files' order, and not that in which they ran");
  add_output_options(command, options->output, options->format, {"text", "markdown", "html"});
  command.callback([options] { run_history(*options); });
}

}  // namespace opgauge
