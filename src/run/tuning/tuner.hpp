// opgauge tune: a winner for each case, and one configuration for all of them.
#pragma once

#include "run/tuning/search.hpp"

namespace opgauge {

class Tuner {
 public:
  explicit Tuner(const TuningParts& parts) : parts_(parts) {}

  // The result of the fastest candidate that passes every guard, timed afresh.
  CaseResult tune(const Case& the_case);
  // `results` are those of the cases, in their order. Empty if no configuration suits them all.
  std::optional<RunTuning> choose_for_all(const std::vector<Case>& cases,
                                          const std::vector<CaseResult>& results);
  // For --all-variants, with the results of those that passed. The fastest one's gets the ranking.
  void name_fastest_variant(const Case& the_case, const std::map<int, CaseResult*>& passed);

 private:
  struct TunedCase {
    const Case& the_case;
    const CaseTuning& tuning;
  };

  Configuration configuration_of(const Candidate& candidate, const Case& the_case) const;
  // Empty if the case's op has no variant of that name.
  std::optional<Candidate> candidate_for(const Configuration& configuration,
                                         const Case& the_case) const;
  // The first of `leaders` has won, and the others are tied with it.
  CaseTuning describe(const Case& the_case, Search& search, const std::vector<Entrant*>& leaders,
                      double space) const;
  // Each one's time over that of the case's winner; infinite for one that does not pass.
  std::vector<double> time_beside_winner(const TunedCase& tuned,
                                         const std::vector<Configuration>& shortlist);
  bool passes_everywhere(const Configuration& configuration, const std::vector<TunedCase>& cases);
  static std::vector<Configuration> shortlist_for(const std::vector<TunedCase>& cases);

  TuningParts parts_;
};

}  // namespace opgauge
