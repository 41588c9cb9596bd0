#include "run/tuning/search.hpp"

#include <algorithm>
#include <cmath>

#include "core/parallel.hpp"
#include "worker/interrupt.hpp"
#include "worker/link/wire.hpp"
#include "worker/timing/timing.hpp"

namespace opgauge {
namespace {

constexpr int least_compiled_at_once = 8;
constexpr std::size_t rounds_of_a_heat = 7;
constexpr HeatRule final_rule{.most_rounds = 40, .least_rounds = 6, .time_ms = 2000};
// A heat's few rounds may be off by this much.
constexpr double finalists_ratio = 1.2;

Json note_of(const Entrant& entrant) {
  return {entrant.candidate.variant,
          entrant.candidate.parameters,
          entrant.status,
          entrant.reason,
          entrant.rounds,
          entrant.time_ms};
}

}  // namespace

Search::Search(const Case& the_case, const TuningParts& parts)
    : case_(the_case), parts_(parts), track_(the_case, parts.options, parts.runner) {}

Entrant* Search::enter(const Candidate& candidate) {
  const auto [place, is_new] =
      entrants_.try_emplace({candidate.variant, candidate.parameters}, Entrant{candidate});
  return is_new ? &place->second : nullptr;
}

std::vector<Entrant*> Search::ranking() {
  std::vector<Entrant*> ranked;
  ranked.reserve(entrants_.size());
  for (auto& [key, entrant] : entrants_) ranked.push_back(&entrant);
  std::ranges::stable_sort(ranked, {}, [](const Entrant* entrant) {
    return std::tuple(!entrant->passed(), !fails_run(entrant->status), entrant->time_ms == 0,
                      entrant->time_ms);
  });
  return ranked;
}

// Up to half are the leader's neighbours, which counts where not all can be tried.
std::vector<Entrant*> Search::recruit(Candidates& candidates, std::size_t count, double until_ms) {
  std::vector<Entrant*> recruits;
  const auto consider = [&](const Candidate& candidate) {
    if (Entrant* entrant = candidates.admits(candidate) ? enter(candidate) : nullptr) {
      recruits.push_back(entrant);
    }
  };
  if (const std::vector<Entrant*> ranked = ranking(); !ranked.empty() && ranked[0]->passed()) {
    for (const Candidate& neighbour : candidates.neighbours_of(ranked[0]->candidate)) {
      if (2 * recruits.size() + 1 < count) consider(neighbour);
    }
  }
  for (std::size_t looked = 0; recruits.size() < count; ++looked) {
    const auto candidate = candidates.next();
    if (!candidate || (looked > count && clock_ms() > until_ms)) break;
    throw_if_interrupted();
    consider(*candidate);
  }
  return recruits;
}

// Gives the time that was spent before.
double Search::resume() {
  double spent_ms = 0;
  for (const auto& note : parts_.journal.notes(case_.full_name())) {
    spent_ms = note->at("spent_ms");
    for (const Json& entry : note->at("entrants")) {
      const Candidate candidate{entry.at(0), entry.at(1)};
      entrants_[{candidate.variant, candidate.parameters}] = {candidate, entry.at(2), entry.at(3),
                                                              entry.at(4), entry.at(5)};
    }
  }
  return spent_ms;
}

void Search::report_progress(double total) {
  if (!parts_.observer.searching) return;
  const std::vector<Entrant*> ranked = ranking();
  std::string text = fmt::format("{}: {} of {:.0f} tried", case_.name, ranked.size(), total);
  if (const auto dropped = std::ranges::count(ranked, false, &Entrant::passed)) {
    text += fmt::format(", {} dropped", dropped);
  }
  if (!ranked.empty() && ranked[0]->passed() && !ranked[0]->candidate.parameters.empty()) {
    text += ", best " + format_parameters(ranked[0]->candidate.parameters);
  }
  parts_.observer.searching(text);
}

void Search::run_heats(const std::vector<Entrant*>& recruits, double until_ms,
                       const std::function<void(const std::vector<Entrant*>& heat)>& ended) {
  track_.build(recruits);
  const std::size_t lanes = track_.lanes();
  const std::size_t carried = lanes > 4 ? 2 : 1;
  for (auto next = recruits.begin(); next != recruits.end();) {
    std::vector<Entrant*> heat = ranking();
    std::erase_if(heat, [](const Entrant* entrant) { return entrant->time_ms == 0; });
    for (std::size_t i = carried; i < heat.size(); ++i) heat[i]->worker.reset();
    heat.resize(std::min(heat.size(), carried));
    while (heat.size() < lanes && next != recruits.end()) heat.push_back(*next++);
    track_.run_heat(heat, {rounds_of_a_heat, 2, until_ms - clock_ms()});
    ended(heat);
  }
}

void Search::explore(Candidates& candidates) {
  const double began_ms = clock_ms() - resume();
  const double until_ms = began_ms + 1000 * parts_.options.tuning.value().search_time_s;
  const auto note = [&](const std::vector<Entrant*>& heat) {
    Json notes = Json::array();
    for (const Entrant* entrant : heat) notes.push_back(note_of(*entrant));
    parts_.journal.note(case_.full_name(),
                        {{"spent_ms", clock_ms() - began_ms}, {"entrants", notes}});
  };
  const std::size_t batch = std::max(least_compiled_at_once, available_threads());
  while (entrants_.empty() || clock_ms() < until_ms) {
    report_progress(candidates.count());
    const std::vector<Entrant*> recruits = recruit(candidates, batch, until_ms);
    if (recruits.empty()) return;
    run_heats(recruits, until_ms, note);
  }
}

void Search::explore(const std::vector<Candidate>& candidates) {
  std::vector<Entrant*> recruits;
  for (const Candidate& candidate : candidates) {
    if (Entrant* entrant = enter(candidate)) recruits.push_back(entrant);
  }
  run_heats(recruits, INFINITY, [](const std::vector<Entrant*>&) {});
}

std::vector<Entrant*> Search::run_final() {
  while (true) {
    std::vector<Entrant*> finalists = ranking();
    for (Entrant* entrant : finalists) entrant->worker.reset();
    if (finalists.empty() || !finalists[0]->passed()) return {};
    const double slowest_ms = finalists_ratio * finalists[0]->time_ms;
    std::erase_if(finalists,
                  [&](const Entrant* one) { return !one->passed() || one->time_ms > slowest_ms; });
    finalists.resize(std::min(finalists.size(), track_.lanes()));
    if (finalists.size() == 1) return finalists;

    track_.run_heat(finalists, final_rule);
    for (Entrant* entrant : finalists) entrant->worker.reset();
    std::erase_if(finalists, [](const Entrant* entrant) { return !entrant->kept_up; });
    std::ranges::stable_sort(finalists, {}, &Entrant::time_ms);
    if (!finalists.empty()) return finalists;
  }
}

}  // namespace opgauge
