// A whole run: from the paths that the user names to its result.
#pragma once

#include <functional>

#include "cases/engine_config.hpp"
#include "results/result.hpp"
#include "run/options.hpp"

namespace opgauge {

struct ChosenSuite : Suite {
  EngineConfig config;
  std::string selection;  // a digest of the names that were selected for all the shards
};

// Reads, configures and selects. `device` is the one that the cases will run on.
ChosenSuite choose_suite(const SuiteChoice& choice, const DeviceDescription& device);

// Each gets the run as it stands.
struct RunObserver {
  std::function<void(const RunResult& run)> started;
  std::function<void(std::size_t index, std::size_t count, const std::string& name)> case_begins;
  std::function<void(const RunResult& run, const CaseResult& result)> case_ended;
  // If set, it decides the order: gives the position of the case to run next, or none to end.
  std::function<std::optional<std::size_t>(const RunResult& run,
                                           const std::vector<std::string>& full_names)>
      choose_next;
  std::function<void(const std::string& progress)> searching;  // may be empty
};

class Session;

// See Session::run. The first is in a session of its own.
RunResult run_suite(const RunOptions& options, const RunObserver& observer);
RunResult run_suite(Session& session, const RunOptions& options, const RunObserver& observer);

// The files that the options name, whether they exist or not.
std::vector<std::string> named_files(const RunOptions& options);

}  // namespace opgauge
