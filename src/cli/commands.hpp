// Each subcommand is defined in the file of its name. It throws Error to exit 1 with a message,
// and CLI::RuntimeError to exit with no message.
#pragma once

#include <CLI/CLI.hpp>

namespace opgauge {

struct SuiteChoice;

void add_init_command(CLI::App& app);
void add_test_commands(CLI::App& app);
void add_list_command(CLI::App& app);
void add_info_command(CLI::App& app);
void add_report_command(CLI::App& app);
void add_compare_command(CLI::App& app);
void add_history_command(CLI::App& app);
void add_merge_command(CLI::App& app);
void add_model_command(CLI::App& app);
void add_calibrate_command(CLI::App& app);
void add_check_command(CLI::App& app);
void add_import_command(CLI::App& app);
void add_schema_command(CLI::App& app);
void add_completion_command(CLI::App& app);

// Parses the arguments, and runs the subcommand. Throws Error for a misspelt flag.
void parse_arguments(CLI::App& app, const std::vector<std::string>& arguments);

// The paths and flags that say which cases there are.
void add_suite_options(CLI::App& command, SuiteChoice& choice);

// For `app` and the subcommands that are added later.
void set_help_format(CLI::App& app);
// What an option's value is called, such as FILE, and the words that it may be, if they are few.
std::string value_kind(const CLI::Option& option);
std::vector<std::string> choices_of(const CLI::Option& option);

// What the last of `words` may become, for the shells' scripts. The first line is "files" if file
// names will do too, else "words". Each further line holds a word, and perhaps a tab and its help.
std::string completions(const CLI::App& app, std::vector<std::string> words);

}  // namespace opgauge
