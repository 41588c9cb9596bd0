// The flags of `opgauge test`, `bench` and `tune`.
#pragma once

#include "cli/commands.hpp"
#include "run/fleet.hpp"

namespace opgauge {

struct TestOptions {
  RunOptions run;
  FleetOptions fleet;
  bool watch = false;
  std::string emit;
  std::string json;
  std::string gtest_output;
};

// `start` is called with the options once they are parsed and found to agree.
void add_run_commands(CLI::App& app, const std::function<void(const TestOptions&)>& start);

// Checks that the files which the options ask for can be written, runs, and writes them.
RunResult run_and_write(const TestOptions& options,
                        const std::function<RunResult(const RunOptions&)>& run_cases);

}  // namespace opgauge
