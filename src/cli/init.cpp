// opgauge init: a working engine to start from.
#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "core/environment.hpp"
#include "core/error.hpp"
#include "core/text.hpp"
#include "starter/project.hpp"
#include "worker/installation.hpp"

namespace opgauge {
namespace {

struct InitOptions {
  ProjectRequest request{.language = "c"};
  std::string folder;
};

// After `make build`, and in an environment that is not active, the command is not on the PATH.
std::string command_to_type() {
  return search_path("opgauge").empty() ? shell_quote(opgauge_executable().string()) : "opgauge";
}

void run_init(InitOptions options) {
  options.request.data_folder = data_folder();
  options.request.command = command_to_type();
  const Project project = make_project(options.request);
  write_project(project, options.folder);

  std::string text;
  for (const ProjectFile& file : project.files) {
    text += "Wrote " + (std::filesystem::path(options.folder) / file.name).string() + "\n";
  }
  if (!project.advice.empty()) text += "\n" + project.advice + "\n";
  text += "\nVerify it, then time it:\n\n";
  if (!options.folder.empty()) text += "  cd " + shell_quote(options.folder) + "\n";
  for (const char* verb : {"test", "bench"}) {
    text += fmt::format("  {} {} {}\n", options.request.command, verb, project.run_arguments);
  }
  write_output("-", text);
}

}  // namespace

void add_init_command(CLI::App& app) {
  const auto options = std::make_shared<InitOptions>();
  CLI::App& command =
      *app.add_subcommand("init", "Write a working engine, its cases and a Makefile");
  command.add_option("DIR", options->folder, "Where to write; default: the current folder")
      ->type_name("DIR");
  command
      .add_option("--op", options->request.op, "Such as Softmax, or your own, as my.domain.MyOp")
      ->type_name("OP")
      ->required();
  command.add_option("--lang", options->request.language, "The engine's language; default: c")
      ->check(CLI::IsMember({"c", "cpp", "cuda", "opencl", "python"}));
  command.callback([options] { run_init(*options); });
}

}  // namespace opgauge
