#include "run/tuning/tuner.hpp"

#include <algorithm>
#include <cmath>

namespace opgauge {

Configuration Tuner::configuration_of(const Candidate& candidate, const Case& the_case) const {
  if (candidate.variant < 0) return {candidate.parameters};
  return {candidate.parameters,
          parts_.workers.description().variant_label(candidate.variant, the_case.op)};
}

std::optional<Candidate> Tuner::candidate_for(const Configuration& configuration,
                                              const Case& the_case) const {
  if (configuration.variant.empty()) return Candidate{-1, configuration.parameters};
  const EngineDescription& engine = parts_.workers.description();
  for (int i = 0; i < std::ssize(engine.variants); ++i) {
    if (engine.variants[i].takes(the_case.op) &&
        engine.variant_label(i, the_case.op) == configuration.variant) {
      return Candidate{i, configuration.parameters};
    }
  }
  return std::nullopt;
}

CaseTuning Tuner::describe(const Case& the_case, Search& search,
                           const std::vector<Entrant*>& leaders, double space) const {
  std::vector<Entrant*> ranked = search.ranking();
  const auto is_leader = [&](Entrant* entrant) { return std::ranges::count(leaders, entrant) > 0; };
  std::stable_partition(ranked.begin(), ranked.end(), is_leader);
  CaseTuning tuning{space};
  for (Entrant* entrant : ranked) {
    TriedConfiguration tried{configuration_of(entrant->candidate, the_case), entrant->status,
                             entrant->reason};
    tried.rounds = entrant->rounds;
    if (entrant->passed() && !leaders.empty()) {
      tried.relative_time = std::round(1e4 * entrant->time_ms / leaders[0]->time_ms) / 1e4;
      tried.is_tied = is_leader(entrant) && entrant != leaders[0];
    }
    tuning.tried.push_back(std::move(tried));
  }
  return tuning;
}

CaseResult Tuner::tune(const Case& the_case) {
  const auto run = [&](const Candidate& candidate) {
    return completed_result(the_case, parts_.runner.run(the_case, the_case.name, candidate));
  };
  if (!the_case.invalid_reason.empty() || !the_case.skip_reason.empty()) return run({});
  Candidates candidates(the_case, parts_.options, parts_.workers);
  const Candidate first = Candidates(candidates).next().value();
  if (the_case.expect_error || !parts_.workers.description().takes(the_case.op)) return run(first);
  if (candidates.count() == 1 && first.parameters.empty()) {
    CaseResult result = run(first);
    result.warnings.emplace_back("it has nothing to tune; give values with -D NAME=A,B");
    return result;
  }

  std::optional<Search> search;
  try {
    search.emplace(the_case, parts_);
  } catch (const Failure&) {
    return run(first);  // which meets the same fault, and records it
  }
  search->explore(candidates);
  std::optional<CaseResult> result;
  std::vector<Entrant*> leaders;
  while (true) {
    if (leaders.empty()) leaders = search->run_final();
    if (leaders.empty()) break;
    result = run(leaders[0]->candidate);
    if (result->passed()) break;
    leaders[0]->drop(Failure(result->status, result->reason));
    leaders.erase(leaders.begin());
  }
  if (search->ranking().empty()) {
    result.emplace().name = the_case.name;
    result->end_with(Failure(Status::skipped, "--where admits no configuration for it"));
    return completed_result(the_case, *result);
  }
  if (!result) result = run(search->ranking()[0]->candidate);
  result->tuning = describe(the_case, *search, leaders, candidates.count());
  return *result;
}

void Tuner::name_fastest_variant(const Case& the_case, const std::map<int, CaseResult*>& passed) {
  std::vector<Candidate> candidates;
  candidates.reserve(passed.size());
  for (const auto& [variant, result] : passed) candidates.push_back({variant});
  try {
    Search search(the_case, parts_);
    search.explore(candidates);
    const std::vector<Entrant*> leaders = search.run_final();
    if (leaders.empty()) return;
    passed.at(leaders[0]->candidate.variant)->tuning =
        describe(the_case, search, leaders, static_cast<double>(passed.size()));
  } catch (const Failure& failure) {
    passed.begin()->second->warnings.push_back(
        fmt::format("its variants were not raced: {}", failure.what()));
  }
}

}  // namespace opgauge
