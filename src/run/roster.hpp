// The workers of a run: the engine under test, and the baselines that could be started.
#pragma once

#include <deque>

#include "run/options.hpp"

namespace opgauge {

class Baseline {
 public:
  Baseline(EngineSource source, const WorkerOptions& options, std::string name)
      : worker(std::move(source), options), name(std::move(name)) {}

  Worker worker;
  std::string name;  // distinct within a run
  std::optional<EngineDescription> description;
  std::string unavailable;  // why it could not start

  bool is_framework() const;
};

class Roster {
 public:
  // Throws Error for an engine that does not exist, and if the one under test cannot be loaded.
  explicit Roster(const RunOptions& options);

  Worker& engine() { return engine_; }
  const EngineDescription& description() const { return description_; }
  std::deque<Baseline>& baselines() { return baselines_; }
  const std::deque<Baseline>& baselines() const { return baselines_; }

  // Starts those that are not yet running: all of them, or only the user's own.
  void start_baselines(bool frameworks_too);

 private:
  Worker engine_;
  EngineDescription description_;
  std::deque<Baseline> baselines_;
};

}  // namespace opgauge
