// Finds the fastest candidates for one case.
#pragma once

#include "run/journal.hpp"
#include "run/run.hpp"
#include "run/tuning/candidates.hpp"
#include "run/tuning/heat.hpp"

namespace opgauge {

struct TuningParts {
  const RunOptions& options;
  RunWorkers& workers;
  CaseRunner& runner;
  Journal& journal;
  const RunObserver& observer;
};

class Search {
 public:
  // Throws Failure if the case cannot be judged.
  Search(const Case& the_case, const TuningParts& parts);

  // In heats, until all are tried or the time is spent. Takes up what the journal holds.
  void explore(Candidates& candidates);
  // All of these, whatever the time.
  void explore(const std::vector<Candidate>& candidates);
  // Races the best once more, in new processes and for longer. Gives those that keep up to the
  // end, the fastest first; none if all have been dropped.
  std::vector<Entrant*> run_final();

  // The fastest first, and those that did not pass last.
  std::vector<Entrant*> ranking();

 private:
  // Null if it was entered before.
  Entrant* enter(const Candidate& candidate);
  std::vector<Entrant*> recruit(Candidates& candidates, std::size_t count, double until_ms);
  // Each heat has the best so far too.
  void run_heats(const std::vector<Entrant*>& recruits, double until_ms,
                 const std::function<void(const std::vector<Entrant*>& heat)>& ended);
  double resume();
  void report_progress(double total);

  const Case& case_;
  const TuningParts& parts_;
  Track track_;
  std::map<std::pair<int, Parameters>, Entrant> entrants_;
};

}  // namespace opgauge
