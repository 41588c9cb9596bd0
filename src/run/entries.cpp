#include "run/entries.hpp"

#include "run/shrink.hpp"

namespace opgauge {

std::vector<Entry> on_each_runner(const std::vector<Entry>& entries,
                                  const std::vector<CaseRunner*>& runners) {
  std::vector<Entry> all;
  for (const Entry& entry : entries) {
    for (CaseRunner* runner : runners) {
      Entry& one = all.emplace_back(entry);
      one.runner = runner;
      if (runners.size() > 1)
        one.name += fmt::format("@threads={}", runner->options().worker.timing.threads);
    }
  }
  return all;
}

std::vector<Entry> list_entries(const std::vector<Case>& cases, const EngineDescription& engine,
                                bool all_variants) {
  std::vector<Entry> entries;
  for (const Case& the_case : cases) {
    const std::size_t before = entries.size();
    const auto& variants = engine.variants;
    for (int i = 0; all_variants && the_case.invalid_reason.empty() && i < std::ssize(variants);
         ++i) {
      if (!variants[i].takes(the_case.op)) continue;
      entries.push_back({&the_case, the_case.name + "@" + engine.variant_label(i, the_case.op), i});
    }
    if (entries.size() == before) entries.push_back({&the_case, the_case.name});
  }
  return entries;
}

CaseResult run_entry(const Entry& entry) {
  CaseRunner& runner = *entry.runner;
  const RunOptions& options = runner.options();
  CaseResult result = runner.run(*entry.the_case, entry.name, {entry.variant});
  if (!options.fewer_threads.empty()) result.threads = options.worker.timing.threads;
  if (options.fuzz_count == 0 || !result.failed()) {
    return completed_result(*entry.the_case, std::move(result));
  }
  Case shrunk = *entry.the_case;
  shrink_failure(runner, options, entry.variant, shrunk, result);
  return completed_result(shrunk, std::move(result));
}

void race_variants(const std::vector<Entry>& entries, std::vector<CaseResult>& results,
                   Tuner& tuner) {
  const Case* the_case = entries.at(results.size() - 1).the_case;
  std::map<int, CaseResult*> passed;
  for (std::size_t i = results.size(); i-- > 0 && entries[i].the_case == the_case;) {
    if (results[i].passed() && results[i].latency_ms) passed[entries[i].variant] = &results[i];
  }
  if (passed.size() > 1) tuner.name_fastest_variant(*the_case, passed);
}

}  // namespace opgauge
