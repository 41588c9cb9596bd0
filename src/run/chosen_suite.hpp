// From the paths and filters that the user names to the cases that run.
#pragma once

#include "cases/engine_config.hpp"
#include "run/options.hpp"

namespace opgauge {

// The override, if there is one, else the device's.
std::string vendor_in_use(const SuiteChoice& choice, const std::string& device_vendor);

struct ChosenSuite : Suite {
  EngineConfig config;
  std::string selection;  // a digest of the names that were selected for all the shards
};

// Reads, configures and selects. `device` is the one that the cases will run on.
ChosenSuite choose_suite(const SuiteChoice& choice, const DeviceDescription& device);

// For --fuzz. The chosen cases, or else all the built-in ones, serve as models.
ChosenSuite random_suite(const RunOptions& options, const EngineDescription& engine);

// The files that the options name, whether they exist or not.
std::vector<std::string> named_files(const RunOptions& options);
// Those, and all that the suite reads. Built-in engines are among them by name, which is no file.
std::vector<std::string> input_files(const RunOptions& options, const Suite& suite);

}  // namespace opgauge
