// opgauge report: result files in another format.
#include <memory>

#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "core/error.hpp"
#include "core/files.hpp"
#include "report/csv.hpp"
#include "report/html.hpp"
#include "report/html_table.hpp"
#include "report/junit.hpp"
#include "report/markdown.hpp"
#include "report/result_files.hpp"
#include "report/text.hpp"

namespace opgauge {
namespace {

struct ReportOptions {
  std::vector<std::string> results;
  std::string format;
  std::string output = "-";
};

void run_report(const ReportOptions& options) {
  refuse_to_overwrite(options.output, options.results);
  const auto runs = report::read_result_files({options.results.begin(), options.results.end()});
  const std::string format = format_for(options.output, options.format);
  write_output(options.output, format == "markdown" ? report::markdown(runs)
                               : format == "csv"    ? report::csv(runs)
                               : format == "junit"  ? report::junit(runs)
                               : format == "html"   ? report::html(runs)
                               : format == "html-table"
                                   ? report::html_table(runs)
                                   : report::text(runs, style_for(options.output)));
}

}  // namespace

void add_report_command(CLI::App& app) {
  const auto options = std::make_shared<ReportOptions>();
  CLI::App& command = *app.add_subcommand("report", "Make one report from result files");
  command.add_option("FILE", options->results, "Result files, written by --json")
      ->type_name("FILE")
      ->required();
  add_output_options(command, options->output, options->format,
                     {"text", "markdown", "csv", "junit", "html", "html-table"});
  command.callback([options] { run_report(*options); });
}

}  // namespace opgauge
