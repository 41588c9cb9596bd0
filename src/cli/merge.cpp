// opgauge merge: the result files of a run's shards as one.
#include "run/merge.hpp"

#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "core/files.hpp"
#include "report/text.hpp"
#include "results/document.hpp"
#include "worker/link/wire.hpp"

namespace opgauge {
namespace {

struct MergeOptions {
  std::vector<std::string> results;
  std::string output;
};

void merge_files(const MergeOptions& options) {
  refuse_to_overwrite(options.output, options.results);
  std::vector<ResultPart> parts;
  for (const std::string& file : options.results) {
    read_result_file(file);  // it names the place of any damage
    parts.push_back({file, Json::parse(read_file(file, std::size_t{1} << 31))});
  }
  const std::vector<std::string> idle = parts_that_verified_nothing(parts);
  Json merged = merge_results(std::move(parts));
  for (const std::string& file : idle)
    merged["warnings"].push_back(file + " verified none of its cases");
  // Shards do not know their cases' places in the suite.
  const auto key = [](const Json& the_case) {
    return std::pair(the_case.value("op", Json()), the_case.value("name", Json()));
  };
  std::sort(merged["cases"].begin(), merged["cases"].end(),
            [&key](const Json& a, const Json& b) { return key(a) < key(b); });
  write_output(options.output, to_text(merged) + "\n");
  const RunResult run = run_from_json(merged);
  if (options.output != "-") write_output("-", text_report(run, standard_output_style()));
  if (!run_succeeded(run) || !idle.empty()) throw CLI::RuntimeError(1);
}

}  // namespace

void add_merge_command(CLI::App& app) {
  const auto options = std::make_shared<MergeOptions>();
  CLI::App& command = *app.add_subcommand("merge", "Join the result files of a run's shards");
  command.add_option("FILE", options->results, "Result files, written by --json")
      ->type_name("FILE")
      ->required();
  command
      .add_option("-o,--output", options->output, "The joined file; - for standard output alone")
      ->type_name("FILE")
      ->required();
  command.callback([options] { merge_files(*options); });
}

}  // namespace opgauge
