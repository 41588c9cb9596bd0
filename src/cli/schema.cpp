// opgauge schema: the JSON Schema of a file format.
#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "core/files.hpp"
#include "worker/installation.hpp"

namespace opgauge {

void add_schema_command(CLI::App& app) {
  const auto format = std::make_shared<std::string>();
  CLI::App& command =
      *app.add_subcommand("schema", "Print the JSON Schema of case files or of result files");
  command.add_option("FORMAT", *format, "Which files it describes")
      ->required()
      ->check(CLI::IsMember({"cases", "results"}));
  command.callback([format] {
    write_output("-", read_file(data_folder() / "schemas" / (*format + ".schema.json"), 1 << 20));
  });
}

}  // namespace opgauge
