// What outlives a run: warm workers, expected outputs and roofs. A run is one request to it.
#pragma once

#include <map>
#include <set>

#include "run/expected_outputs.hpp"
#include "run/run.hpp"
#include "worker/parent/strays.hpp"

namespace opgauge {

class Session {
 public:
  // Only for many runs are interpreters preloaded.
  enum class Span { one_run, many_runs };

  explicit Session(Span span);
  ~Session();

  // On Ctrl-C, gives the results so far. Throws Error if the run cannot start or go on.
  RunResult run(RunOptions options, const RunObserver& observer);
  // Those that the last run is known to have read, however it ended.
  const std::set<std::string>& files_read() const { return files_read_; }

  // For a baseline or a judge. That of a built-in engine stays warm for later runs.
  std::shared_ptr<Worker> helper(const EngineSource& source, const WorkerOptions& options);
  // Null where nothing would be asked twice.
  ExpectedOutputs* expected_outputs() { return keeps_outputs_ ? &expected_outputs_ : nullptr; }
  // The highest that `measure` has given under this name, measuring now if there is none or `anew`.
  Roof roof(const std::string& name, bool anew, const std::function<Roof()>& measure);
  bool is_for_one_run() const { return span_ == Span::one_run; }
  void note_files(const std::vector<std::string>& files);

 private:
  struct WarmWorker {
    std::string key;
    std::shared_ptr<Worker> worker;
    std::uint64_t last_run = 0;
  };

  void end_run();

  Span span_;
  std::optional<Strays> strays_;  // first, so that it ends last
  std::unique_ptr<ForkServers> fork_servers_;
  std::vector<WarmWorker> warm_workers_;
  ExpectedOutputs expected_outputs_;
  bool keeps_outputs_ = false;
  std::map<std::string, Roof> roofs_;
  std::set<std::string> files_read_;
  std::uint64_t probe_seed_;
  std::uint64_t runs_ = 0;
};

}  // namespace opgauge
