#include "cli/command_line.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include "cli/commands.hpp"
#include "cli/session.hpp"
#include "core/text.hpp"
#include "worker/interrupt.hpp"
#include "worker/parent/worker.hpp"

namespace opgauge {
namespace {

std::vector<std::string>& stored_arguments() {
  static std::vector<std::string> arguments;
  return arguments;
}

// CLI11 would say only that a subcommand is required.
void check_subcommand(CLI::App& app, const std::string& word) {
  std::vector<std::string> names;
  for (const CLI::App* command : app.get_subcommands(nullptr)) names.push_back(command->get_name());
  if (word.starts_with('-') || std::ranges::count(names, word) > 0) return;
  fail("unknown command '{}'{}", word, suggestion(word, names));
}

// CLI11 would say only that a misspelt flag was not expected.
void check_flags(const CLI::App& command) {
  for (const CLI::App* chosen : command.get_subcommands()) check_flags(*chosen);
  std::vector<std::string> flags;
  for (const CLI::Option* option : command.get_options()) {
    for (const std::string& name : option->get_lnames()) flags.push_back("--" + name);
  }
  for (const std::string& word : command.remaining()) {
    if (!word.starts_with("--") || word == "--") continue;
    const std::string flag = word.substr(0, word.find('='));
    const std::string near = suggestion(flag, flags);
    fail("unknown flag '{}'{}", flag, near.ends_with('?') ? near : "; --help lists the flags");
  }
}

int parse_and_run(const std::vector<std::string>& arguments) {
  CLI::App app(
      "Verify tensor kernels, time them beside real frameworks, and see how far they are from\n"
      "the hardware's limit. An engine holds your kernels, and a case is one problem for it.",
      "opgauge");
  set_help_format(app);
  app.set_version_flag("--version", "opgauge " OPGAUGE_VERSION)->description("Show the version");
  app.require_subcommand(1);
  add_init_command(app);
  add_test_commands(app);
  add_list_command(app);
  add_info_command(app);
  add_report_command(app);
  add_compare_command(app);
  add_history_command(app);
  add_merge_command(app);
  add_model_command(app);
  add_calibrate_command(app);
  add_check_command(app);
  add_import_command(app);
  add_schema_command(app);
  add_completion_command(app);

  if (arguments.empty()) {
    fmt::print(stderr, "{}", app.help());
    return 1;
  }
  if (arguments[0] == "__complete") {
    fmt::print("{}", completions(app, {arguments.begin() + 1, arguments.end()}));
    return 0;
  }
  check_subcommand(app, arguments[0]);
  try {
    parse_arguments(app, arguments);
  } catch (const CLI::RuntimeError& ending) {
    return ending.get_exit_code();
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 1;
  }
  return 0;
}

}  // namespace

void parse_arguments(CLI::App& app, const std::vector<std::string>& arguments) {
  stored_arguments() = arguments;
  try {
    app.parse(std::vector(arguments.rbegin(), arguments.rend()));
  } catch (const CLI::ExtrasError&) {
    check_flags(app);
    throw;
  }
}

const std::vector<std::string>& command_arguments() {
  return stored_arguments();
}

int run_command_line(const std::vector<std::string>& arguments) {
  // Else the next file or socket would get a closed stream's number, and all that is printed.
  for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; ++stream) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_RDWR);
  }
  try {
    if (arguments == std::vector<std::string>{"worker"}) return serve_parent();
    if (arguments == std::vector<std::string>{"session"}) return serve_session();
    return parse_and_run(arguments);
  } catch (const Interrupted&) {
    return interrupted_exit;
  } catch (const std::exception& error) {
    std::fflush(stdout);
    std::fprintf(stderr, "opgauge: %s\n", error.what());  // fmt would throw if it failed
    return 1;
  }
}

}  // namespace opgauge
