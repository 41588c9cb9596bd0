// A whole run: from the paths that the user names to its result.
#pragma once

#include <functional>

#include "results/result.hpp"
#include "run/options.hpp"

namespace opgauge {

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

}  // namespace opgauge
