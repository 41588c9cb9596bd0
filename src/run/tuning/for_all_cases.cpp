// The Tuner's choice of one configuration for every case.
#include <algorithm>
#include <cmath>

#include "run/tuning/tuner.hpp"

namespace opgauge {
namespace {

constexpr std::size_t longest_shortlist = 8;
// Stands in where a sampled search has not tried a configuration.
constexpr double untried_relative_time = 1.25;
constexpr HeatRule shortlist_rule{
    .most_rounds = 21, .least_rounds = 6, .time_ms = 2000, .eliminates = false};

}  // namespace

std::vector<Configuration> Tuner::shortlist_for(const std::vector<TunedCase>& cases) {
  // By name: one that has it, and its logarithms' sum over that of an untried one.
  std::map<std::string, std::pair<const Configuration*, double>> sums;
  for (const TunedCase& tuned : cases) {
    for (const TriedConfiguration& tried : tuned.tuning.tried) {
      auto& [configuration, sum] = sums[name_of(tried)];
      configuration = &tried;
      sum += std::log(tried.relative_time.value_or(INFINITY) / untried_relative_time);
    }
  }
  std::multimap<double, const Configuration*> by_sum;
  for (const auto& [name, entry] : sums) by_sum.emplace(entry.second, entry.first);
  std::vector<Configuration> shortlist;
  for (const auto& [sum, configuration] : by_sum) {
    if (std::isfinite(sum) && shortlist.size() < longest_shortlist)
      shortlist.push_back(*configuration);
  }
  return shortlist;
}

std::vector<double> Tuner::time_beside_winner(const TunedCase& tuned,
                                              const std::vector<Configuration>& shortlist) {
  const Configuration& best = tuned.tuning.tried.at(0);
  Track track(tuned.the_case, parts_.options, parts_.runner);
  Entrant winner{candidate_for(best, tuned.the_case).value()};
  std::vector<double> ratios(shortlist.size(), INFINITY);
  for (std::size_t next = 0; next < shortlist.size();) {
    std::map<std::size_t, Entrant> rivals;
    std::vector<Entrant*> heat = {&winner};
    for (; next < shortlist.size() && heat.size() < track.lanes(); ++next) {
      if (shortlist[next] == best) {
        ratios[next] = 1;
      } else if (const auto candidate = candidate_for(shortlist[next], tuned.the_case)) {
        heat.push_back(&(rivals[next] = {*candidate}));
      }
    }
    if (!rivals.empty()) track.run_heat(heat, shortlist_rule);
    for (const auto& [place, rival] : rivals) {
      if (rival.passed() && winner.passed()) ratios[place] = rival.time_ms / winner.time_ms;
    }
  }
  return ratios;
}

bool Tuner::passes_everywhere(const Configuration& configuration,
                              const std::vector<TunedCase>& cases) {
  return std::ranges::all_of(cases, [&](const TunedCase& tuned) {
    const Case& the_case = tuned.the_case;
    const Configuration& winner = tuned.tuning.tried.at(0);
    return configuration == winner ||
           parts_.runner
               .verify(the_case, the_case.name, candidate_for(configuration, the_case).value())
               .passed();
  });
}

std::optional<RunTuning> Tuner::choose_for_all(const std::vector<Case>& cases,
                                               const std::vector<CaseResult>& results) {
  std::vector<TunedCase> tuned;
  for (std::size_t i = 0; i < results.size(); ++i) {
    const auto& tuning = results[i].tuning;
    // No configuration is right for this one.
    if (tuning && results[i].failed()) return std::nullopt;
    if (tuning && results[i].passed()) tuned.push_back({cases.at(i), *tuning});
  }
  if (tuned.empty()) return std::nullopt;
  const Configuration& first = tuned[0].tuning.tried.at(0);
  const auto has_that_winner = [&](const TunedCase& one) {
    return first == one.tuning.tried.at(0);
  };
  if (std::ranges::all_of(tuned, has_that_winner)) return RunTuning{first};

  const std::vector<Configuration> shortlist = shortlist_for(tuned);
  std::vector<RunTuning> choices;
  choices.reserve(shortlist.size());
  for (const Configuration& configuration : shortlist) choices.push_back({configuration});
  std::vector<double> logarithms(shortlist.size());
  for (const TunedCase& one : tuned) {
    if (parts_.observer.searching)
      parts_.observer.searching(one.the_case.name + ": one configuration for all cases");
    const std::vector<double> ratios = time_beside_winner(one, shortlist);
    for (std::size_t i = 0; i < shortlist.size(); ++i) {
      logarithms[i] += std::log(ratios[i]) / static_cast<double>(tuned.size());
      choices[i].loss = std::exp(logarithms[i]) - 1;
      if (ratios[i] - 1 <= choices[i].worst_loss) continue;
      choices[i].worst_loss = ratios[i] - 1;
      choices[i].worst_case = one.the_case.full_name();
    }
  }
  std::ranges::stable_sort(choices, {}, &RunTuning::loss);
  for (RunTuning& choice : choices) {
    if (!std::isfinite(choice.loss) || !passes_everywhere(choice, tuned)) continue;
    for (double* loss : {&choice.loss, &choice.worst_loss})
      *loss = std::round(1e4 * std::max(0.0, *loss)) / 1e4;
    return choice;
  }
  return std::nullopt;
}

}  // namespace opgauge
