// opgauge compare: what changed between two result files.
#include <algorithm>
#include <memory>

#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "core/error.hpp"
#include "core/files.hpp"
#include "report/comparison.hpp"
#include "report/result_files.hpp"
#include "report/wording.hpp"

namespace opgauge {
namespace {

struct CompareOptions {
  std::string before;
  std::string after;
  std::string json;
  std::string format;
  std::string output = "-";
  double percent = 0;
  bool fails_on_removed = false;
};

void run_compare(const CompareOptions& options, bool gate) {
  if (!(options.percent >= 0)) fail("--fail-on-regression must be a percentage of 0 or more");
  for (const std::string& output : {options.json, options.output}) {
    refuse_to_overwrite(output, {options.before, options.after});
  }
  const std::string format = format_for(options.output, options.format);
  if (format != "text" && format != "markdown") {
    fail("{}: a comparison is text or Markdown, or with --json JSON", options.output);
  }
  const auto runs = report::read_result_files({options.before, options.after});
  const report::Comparison comparison = report::compare(runs[0], runs[1]);
  const std::vector<report::Change>& changes = comparison.changes;
  if (!options.json.empty()) write_output(options.json, report::comparison_json(comparison));
  if (options.json != "-" || options.output != "-") {
    write_output(options.output, format == "markdown" ? report::comparison_markdown(comparison)
                                                      : report::comparison_text(
                                                            comparison, style_for(options.output)));
  }

  if (std::none_of(changes.begin(), changes.end(), [](const report::Change& change) {
        return change.before != nullptr && change.after != nullptr;
      })) {
    fail("{} and {} have no case in common", options.before, options.after);
  }
  const std::size_t removed = std::ranges::count(changes, "removed", &report::Change::verdict);
  if (options.fails_on_removed && removed > 0) {
    fail("{} lacks {} of {}", options.after, report::counted(removed, "case"), options.before);
  }
  if (!gate) return;
  // A gate that could not have seen a regression must not pass.
  if (runs[1].interrupted) fail("{}: the run was interrupted", options.after);
  if (runs[0].settings.benchmark != runs[1].settings.benchmark) {
    fail("{}: the run has no times", runs[0].settings.benchmark ? options.after : options.before);
  }
  if (std::ranges::none_of(runs[1].cases,
                           [](const auto& one) { return one.verified || one.failed(); })) {
    fail("{}: the run verified nothing", options.after);
  }
  const std::size_t regressions = std::count_if(
      changes.begin(), changes.end(),
      [&](const report::Change& change) { return change.is_regression(options.percent); });
  if (regressions > 0) {
    fail("{}: a new failure, lost support, or slower by more than {}%",
         report::counted(regressions, "regression"), options.percent);
  }
}

}  // namespace

void add_compare_command(CLI::App& app) {
  const auto options = std::make_shared<CompareOptions>();
  CLI::App& command =
      *app.add_subcommand("compare", "Say what changed between two runs, allowing for drift");
  command.add_option("OLD", options->before, "The earlier result file")
      ->type_name("FILE")
      ->required();
  command.add_option("NEW", options->after, "The later result file")->type_name("FILE")->required();
  const CLI::Option* gate =
      command
          .add_option("--fail-on-regression", options->percent,
                      "Exit 1 on a new failure, lost support, or a greater slow-down")
          ->type_name("PERCENT");
  command.add_flag("--fail-on-removed", options->fails_on_removed,
                   "Exit 1 if a case of OLD is not in NEW");
  add_output_options(command, options->output, options->format, {"text", "markdown"});
  command.add_option("--json", options->json, "Also write JSON; - for standard output alone")
      ->type_name("FILE");
  command.callback([options, gate] { run_compare(*options, gate->count() > 0); });
}

}  // namespace opgauge
