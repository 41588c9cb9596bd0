// The lines of a run's results, and the running of each.
#pragma once

#include "run/case_runner.hpp"
#include "run/tuning/tuner.hpp"

namespace opgauge {

// A case, maybe on one variant or one count of threads.
struct Entry {
  const Case* the_case;
  std::string name;
  int variant = -1;
  CaseRunner* runner = nullptr;
};

std::vector<Entry> list_entries(const std::vector<Case>& cases, const EngineDescription& engine,
                                bool all_variants);
std::vector<Entry> on_each_runner(const std::vector<Entry>& entries,
                                  const std::vector<CaseRunner*>& runners);

CaseResult run_entry(const Entry& entry);

// Among the last entries that have results, which are those of one case.
void race_variants(const std::vector<Entry>& entries, std::vector<CaseResult>& results,
                   Tuner& tuner);

}  // namespace opgauge
