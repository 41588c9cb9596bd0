// opgauge import onnx: hands over to python/opgauge/importers.
#include "cli/commands.hpp"
#include "worker/installation.hpp"

namespace opgauge {
namespace {

struct ImportOptions {
  std::string path;
  std::string output;
  std::string python;
  std::vector<std::string> dimensions;
};

void import_onnx(const ImportOptions& options) {
  std::vector<std::string> command = python_command(options.python);
  command.insert(command.end(), {"import-onnx", options.path, options.output});
  command.insert(command.end(), options.dimensions.begin(), options.dimensions.end());
  execute_command(command);
}

}  // namespace

void add_import_command(CLI::App& app) {
  const auto options = std::make_shared<ImportOptions>();
  CLI::App& import = *app.add_subcommand("import", "Turn another tool's files into cases");
  import.require_subcommand(1);
  CLI::App& command =
      *import.add_subcommand("onnx", "Make cases from ONNX's backend tests, or from a model");
  command.add_option("PATH", options->path, "A folder of tests, or a model file")
      ->type_name("PATH")
      ->required()
      ->check(CLI::ExistingPath);
  command.add_option("--output", options->output, "Where to write the cases")
      ->required()
      ->type_name("DIR");
  command.add_option("--dim", options->dimensions, "The extent of a symbolic dimension; default 1")
      ->type_name("NAME=N")
      ->allow_extra_args(false);
  command.add_option("--python", options->python, "An interpreter that has the onnx package")
      ->type_name("PATH");
  command.callback([options] { import_onnx(*options); });
}

}  // namespace opgauge
