// A whole run: from the paths that the user names to the result document.
#pragma once

#include <functional>

#include "cases/engine_config.hpp"
#include "core/json.hpp"
#include "run/options.hpp"

namespace opgauge {

struct ChosenSuite : Suite {
  EngineConfig config;
};

// Reads, configures and selects. `device` is the one that the cases will run on.
ChosenSuite choose_suite(const SuiteChoice& choice, const DeviceDescription& device);

// Each gets the document as it stands.
struct RunObserver {
  std::function<void(const Json& results)> started;
  std::function<void(std::size_t index, std::size_t count, const std::string& name)> case_begins;
  std::function<void(const Json& results, const Json& the_case)> case_ended;
  // If set, it decides the order: gives the position of the case to run next, or none to end.
  std::function<std::optional<std::size_t>(const Json& results,
                                           const std::vector<std::string>& full_names)>
      choose_next;
};

// On Ctrl-C, gives the results so far. Throws Error if the run cannot start or go on.
Json run_suite(const RunOptions& options, const RunObserver& observer);

// Something passed, nothing failed, and nothing was cut short.
bool run_succeeded(const Json& results);

}  // namespace opgauge
