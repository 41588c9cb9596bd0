// Interpreters that have imported frameworks and nothing of a user's, and from which Python
// workers are forked. python/opgauge/_forking.py is their side. They need a Strays to exist.
#pragma once

#include <list>

#include "core/problem.hpp"
#include "worker/building/source_text.hpp"
#include "worker/parent/process.hpp"

namespace opgauge {

class ForkServers {
 public:
  // A worker for this engine's file, or null if it needs a fresh interpreter. `command` starts one.
  std::unique_ptr<Process> fork_worker(const SourceText& engine, bool compiles,
                                       std::vector<std::string> command,
                                       const std::vector<std::string>& environment);

  // ml_dtypes takes half a second to import, so it is preloaded only once a problem has needed it.
  void note_dtypes(const Problem& problem);

 private:
  struct Entry {
    std::vector<std::string> key;
    std::unique_ptr<Process> process;  // null if forking it would not be safe
  };

  Entry& entry_for(const std::vector<std::string>& command,
                   const std::vector<std::string>& environment);

  std::list<Entry> servers_;  // the one that was last used first
  bool has_seen_more_dtypes_ = false;
};

}  // namespace opgauge
