#include "run/tuning/heat.hpp"

#include <algorithm>
#include <random>

#include "core/parallel.hpp"
#include "machine/host.hpp"
#include "run/benchmark.hpp"
#include "run/lane.hpp"
#include "run/statistics.hpp"
#include "worker/timing/timing.hpp"

namespace opgauge {
namespace {

constexpr double repeating_ms_of_an_entrant = 50;
// Once some have run, one that hangs need not take the whole of --timeout.
constexpr double least_patience_s = 10;
constexpr double patience_in_starts = 50;

struct Racer {
  Entrant* entrant;
  Outcome outcome = {};
  Contender contender = {};
  std::optional<Lane> timing = {};

  Lane& lane() { return timing.value(); }
  const std::vector<double>& samples() const { return outcome.samples_ms; }
  bool is_running() const { return timing && timing->is_running(); }
};

// The fewer the rounds, the wider the gap that every one of them must show.
bool is_clearly_slower(const Racer& racer, const Racer& leader) {
  const Estimate ratio = estimate_speedup(leader.samples(), racer.samples());
  if (ratio.interval) return verdict_on(ratio) == "faster";
  constexpr std::array<double, least_samples_for_interval - 1> gaps = {2.5, 1.4, 1.2, 1.15, 1.1};
  const std::size_t rounds = racer.samples().size();
  for (std::size_t round = 0; round < rounds; ++round) {
    if (racer.samples()[round] < gaps.at(rounds - 1) * leader.samples()[round]) return false;
  }
  return true;
}

// Null if none is running.
const Racer* leader_of(const std::deque<Racer>& racers) {
  const Racer* leader = nullptr;
  for (const Racer& racer : racers) {
    if (!racer.is_running()) continue;
    if (leader == nullptr || estimate_speedup(racer.samples(), leader->samples()).median > 1) {
      leader = &racer;
    }
  }
  return leader;
}

void run_heat_rounds(std::deque<Racer>& racers, const HeatRule& rule, std::uint64_t seed) {
  std::minstd_rand shuffler(seed);
  const Stopwatch watch;
  for (std::size_t round = 1; round <= rule.most_rounds; ++round) {
    std::vector<Racer*> running;
    for (Racer& racer : racers) {
      if (racer.is_running()) running.push_back(&racer);
    }
    if (running.empty() || (running.size() == 1 && round > 1)) return;
    std::ranges::shuffle(running, shuffler);
    for (Racer* racer : running) racer->lane().run_round(repeating_ms_of_an_entrant);
    const Racer* leader = leader_of(racers);
    for (Racer* racer : running) {
      if (rule.eliminates && racer->is_running() && is_clearly_slower(*racer, *leader)) {
        racer->lane().retire();
      }
    }
    if (round >= rule.least_rounds && watch.milliseconds() > rule.time_ms) return;
  }
}

// The machine's pace changes between heats, so times are carried over as paired ratios.
void record_heat(std::deque<Racer>& racers) {
  const auto rounds_of = [](const Racer& racer) {
    return std::pair(racer.samples().size(), racer.is_running());
  };
  const Racer* longest = leader_of(racers);
  if (longest == nullptr) longest = &*std::ranges::max_element(racers, {}, rounds_of);
  const auto ratio_of = [longest](const Racer& racer) {
    return estimate_speedup(longest->samples(), racer.samples()).median;
  };
  const auto anchor = std::ranges::find_if(racers, [](const Racer& racer) {
    return racer.entrant->time_ms > 0 && !racer.samples().empty();
  });
  double scale_ms = 0;
  if (anchor != racers.end()) {
    scale_ms = anchor->entrant->time_ms / ratio_of(*anchor);
  } else if (!longest->samples().empty()) {
    scale_ms = estimate_median(longest->samples()).median;
  }
  for (const Racer& racer : racers) {
    Entrant& entrant = *racer.entrant;
    entrant.rounds += racer.samples().size();
    entrant.kept_up = racer.is_running();
    if (racer.outcome.passed()) {
      entrant.time_ms = scale_ms * ratio_of(racer);
    } else {
      entrant.drop(Failure(racer.outcome.status, racer.outcome.reason));
    }
  }
}

}  // namespace

void Entrant::drop(const std::exception& cause) {
  status = status_of(cause);
  reason = cause.what();
  time_ms = 0;
  kept_up = false;
  worker.reset();
}

Track::Track(const Case& the_case, const RunOptions& options, CaseRunner& runner)
    : case_(the_case), options_(options), trial_(runner.own_trial(the_case)) {}

std::size_t Track::lanes() const {
  constexpr std::size_t copies_in_a_worker = 3;
  std::size_t bytes = 64 << 20;
  for (const Tensors* tensors : {&trial_.inputs, &trial_.expected}) {
    for (const auto& tensor : *tensors) bytes += tensor ? copies_in_a_worker * tensor->bytes() : 0;
  }
  return std::clamp<std::size_t>(available_memory_bytes() / 2 / bytes, 2, 10);
}

void Track::build(std::span<Entrant* const> entrants) {
  WorkerOptions options = options_.worker;
  options.in_process = false;
  options.exclusive = true;
  options.building.is_quiet = true;
  if (slowest_start_ms_ > 0) {
    const double patience_s = patience_in_starts * slowest_start_ms_ / 1000;
    options.timeout_s = std::min(options.timeout_s, std::max(least_patience_s, patience_s));
  }
  std::vector<Entrant*> unbuilt;
  for (Entrant* entrant : entrants) {
    if (entrant->worker || !entrant->passed()) continue;
    Worker& worker = *(entrant->worker = std::make_shared<Worker>(options_.engine, options));
    worker.choose(overridden(worker.parameters_for(case_.problem), entrant->candidate.parameters));
    unbuilt.push_back(entrant);
  }
  parallel_ranges(std::ssize(unbuilt), 1, [&](std::int64_t begin, std::int64_t end) {
    for (Entrant* entrant : std::span(unbuilt).subspan(begin, end - begin)) {
      try {
        entrant->worker->build();
      } catch (const Error& error) {
        entrant->drop(error);
      }
    }
  });
}

VariantDescription Track::prepare(Entrant& entrant) {
  Worker& worker = *entrant.worker;
  const Prepared prepared = worker.prepare(
      case_.problem, {entrant.candidate.variant, case_.required_device}, trial_.inputs);
  return worker.describe().variants.at(prepared.index);
}

void Track::run_heat(std::span<Entrant* const> entrants, const HeatRule& rule) {
  build(entrants);
  std::deque<Racer> racers;
  for (Entrant* entrant : entrants) {
    if (!entrant->passed()) continue;
    Racer& racer = racers.emplace_back(Racer{entrant});
    const Stopwatch watch;
    try {
      racer.contender = {entrant->worker.get(), &racer.outcome,
                         trial_for(case_, prepare(*entrant), trial_)};
    } catch (const Failure& failure) {
      racer.outcome.end_with(failure);
      continue;
    }
    racer.timing.emplace(racer.contender, case_.problem).start(false);
    racer.lane().warm_up();
    if (racer.is_running()) slowest_start_ms_ = std::max(slowest_start_ms_, watch.milliseconds());
  }
  if (racers.empty()) return;
  run_heat_rounds(racers, rule, options_.draw_seed);
  record_heat(racers);
}

}  // namespace opgauge
