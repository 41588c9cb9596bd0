// opgauge check: hands over to python/opgauge/_problems.
#include "cli/commands.hpp"
#include "worker/installation.hpp"
#include "worker/link/wire.hpp"

namespace opgauge {
namespace {

struct CheckOptions {
  std::string problem;
  std::string solution;
  std::string workloads;
  std::string json;
  std::string python;
  std::vector<std::string> sizes;
  std::int64_t max_elements = 0;
  bool benchmark = false;
};

void check_solution(const CheckOptions& options) {
  const Json request = {{"problem", options.problem},     {"solution", options.solution},
                        {"workloads", options.workloads}, {"json", options.json},
                        {"sizes", options.sizes},         {"max_elements", options.max_elements},
                        {"benchmark", options.benchmark}};
  std::vector<std::string> command = python_command(options.python);
  command.insert(command.end(), {"check", to_text(request)});
  execute_command(command);
}

}  // namespace

void add_check_command(CLI::App& app) {
  const auto options = std::make_shared<CheckOptions>();
  CLI::App& command =
      *app.add_subcommand("check", "Judge a solution to a problem of a kernel benchmark");
  const auto add_path = [&](const char* name, std::string& path, const char* meaning) {
    return command.add_option(name, path, meaning)->type_name("PATH");
  };
  add_path("PROBLEM", options->problem, "Of KernelBench, FlashInfer-Bench or SOL-ExecBench")
      ->required()
      ->check(CLI::ExistingPath);
  add_path("SOLUTION", options->solution, "A Python file, or a solution's JSON")
      ->required()
      ->check(CLI::ExistingFile);
  add_path("--workloads", options->workloads, "A definition's workloads, as JSON Lines")
      ->check(CLI::ExistingFile);
  command.add_flag("--benchmark", options->benchmark, "Time it beside eager and torch.compile");
  command.add_option("--size", options->sizes, "Another value for one of the problem's sizes")
      ->type_name("NAME=N")
      ->allow_extra_args(false);
  command
      .add_option("--max-elements", options->max_elements,
                  "Shrink the sizes until no tensor has more")
      ->type_name("N")
      ->check(CLI::PositiveNumber);
  add_path("--json", options->json, "Write the results here");
  add_path("--python", options->python, "An interpreter that has PyTorch");
  command.callback([options] { check_solution(*options); });
}

}  // namespace opgauge
