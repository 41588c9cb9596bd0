// Each subcommand is defined in the file of its name. It throws Error to exit 1 with a message,
// and CLI::RuntimeError to exit with no message.
#pragma once

#include <CLI/CLI.hpp>

namespace opgauge {

struct SuiteChoice;

void add_test_commands(CLI::App& app);
void add_list_command(CLI::App& app);
void add_info_command(CLI::App& app);
void add_report_command(CLI::App& app);
void add_compare_command(CLI::App& app);
void add_model_command(CLI::App& app);
void add_calibrate_command(CLI::App& app);
void add_import_command(CLI::App& app);

// The paths and flags that say which cases there are.
void add_suite_options(CLI::App& command, SuiteChoice& choice);

}  // namespace opgauge
