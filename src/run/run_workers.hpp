// The workers of a run: the engine under test, and the baselines that could be started.
#pragma once

#include <deque>

#include "results/result.hpp"
#include "run/options.hpp"

namespace opgauge {

class Session;

struct Baseline {
  std::shared_ptr<Worker> lease;
  std::string name;  // distinct within a run
  Worker& worker = *lease;
  std::optional<EngineDescription> description = {};
  std::string unavailable = {};  // why it could not start

  bool is_framework() const;
};

class RunWorkers {
 public:
  // Throws Error for an engine that does not exist, and if the one under test cannot be loaded.
  RunWorkers(Session& session, const RunOptions& options);

  Session& session() { return session_; }
  Worker& engine() { return engine_; }
  const EngineDescription& description() const { return description_; }
  std::deque<Baseline>& baselines() { return baselines_; }
  const std::deque<Baseline>& baselines() const { return baselines_; }

  // Starts those that are not yet running: all of them, or only the user's own.
  void start_baselines(bool frameworks_too);
  // Of those that begin with the same words, up to a colon, the first is kept.
  void warn_once(const std::string& warning);
  const std::vector<std::string>& warnings() const { return warnings_; }
  // The same engine on fewer threads, which is timed beside this one; or null.
  Worker* engine_on_fewer_threads = nullptr;
  // Fills in the engine and the baselines.
  void describe_engines(RunHeading& heading) const;

 private:
  void load_engine(const RunOptions& options);
  void add_baselines(const RunOptions& options);
  void check_calls(const RunOptions& options);
  RunEngine record_of(Worker& worker, const EngineDescription& description);

  Session& session_;
  Worker engine_;
  EngineDescription description_;
  std::deque<Baseline> baselines_;
  std::map<const Worker*, RunEngine> records_;  // of those that have started
  std::vector<std::string> warnings_;
};

// The words of --baseline, of which the commas between parameters have made several each.
std::vector<std::string> rejoined_engines(const std::vector<std::string>& words);

}  // namespace opgauge
