// The flags of `opgauge test` and `opgauge bench`.
#pragma once

#include "cli/commands.hpp"
#include "run/fleet.hpp"

namespace opgauge {

struct TestOptions {
  RunOptions run;
  FleetOptions fleet;
  bool serve = false;
  std::string json;
  std::string gtest_output;
};

// `start` is called with the options once they are parsed and found to agree.
void add_test_options(CLI::App& command, bool benchmark,
                      const std::function<void(const TestOptions&)>& start);

}  // namespace opgauge
