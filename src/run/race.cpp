#include "run/race.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>

#include "run/drift.hpp"
#include "run/statistics.hpp"
#include "worker/timing/timing.hpp"

namespace opgauge {
namespace {

constexpr std::size_t most_rounds = 200;
constexpr double settled_width = 1.02;  // the interval's high end over its low end
constexpr double hopeless_ratio = 3;
// A slow start looks steady while it lasts, and compilers and tuners often count calls.
constexpr std::uint64_t least_calls_to_settle = 500;
// These find a fault that strikes one call in a thousand, 99 times in 100.
constexpr std::uint64_t wanted_checked_calls = 5000;

// Shares of --max-time.
constexpr double checking_share = 0.25;
constexpr double repeating_share = 0.25;
constexpr double drifting_share = 1.5;

// Null if no baseline is running.
Lane* fastest_baseline(std::vector<Lane>& lanes) {
  Lane* fastest = nullptr;
  for (Lane& lane : std::span(lanes).subspan(1)) {
    if (!lane.is_running() || !lane.is_comparable()) continue;
    if (fastest == nullptr || estimate_speedup(fastest->samples(), lane.samples()).median < 1) {
      fastest = &lane;
    }
  }
  return fastest;
}

// A baseline that cannot be the fastest would use up the time that the others need.
void retire_hopeless(std::vector<Lane>& lanes, const Lane& fastest, double max_time_ms) {
  const double to_beat = hopeless_ratio * std::ranges::max(fastest.samples());
  for (Lane& lane : std::span(lanes).subspan(1)) {
    if (lane.is_running() && lane.spent_ms() > max_time_ms / 5 &&
        std::ranges::min(lane.samples()) > to_beat) {
      lane.retire();
    }
  }
}

bool is_settled(const Lane& engine, const Lane* baseline) {
  if (engine.samples().size() < least_steady_rounds) return false;
  for (const Lane* lane : {&engine, baseline}) {
    if (lane != nullptr && lane->timed_calls() < least_calls_to_settle) return false;
  }
  const Estimate estimate = baseline != nullptr
                                ? estimate_speedup(engine.samples(), baseline->samples())
                                : estimate_median(engine.samples());
  return estimate.interval && estimate.interval->high < settled_width * estimate.interval->low;
}

Steadiness steadiness_of(const Lane& lane, const Lane* rival) {
  return find_steady_rounds(lane.samples(),
                            rival != nullptr ? rival->samples() : std::span<const double>());
}

bool is_drifting(const Lane& engine, const Lane* baseline) {
  return steadiness_of(engine, baseline).drift ||
         (baseline != nullptr && steadiness_of(*baseline, &engine).drift);
}

// `watch` has run since the case's timing began.
void run_rounds(std::vector<Lane>& lanes, const Stopwatch& watch, const RunOptions& options) {
  std::vector<Lane*> order;
  order.reserve(lanes.size());
  for (Lane& lane : lanes) order.push_back(&lane);
  std::minstd_rand shuffler(options.draw_seed);
  const double max_time_ms = 1000 * options.max_time_s;
  for (std::size_t round = 1; round <= most_rounds && lanes[0].is_running(); ++round) {
    std::ranges::shuffle(order, shuffler);
    for (Lane* lane : order) lane->run_round(repeating_share * max_time_ms);
    const Lane* fastest = fastest_baseline(lanes);
    if (lanes[0].is_running())
      retire_hopeless(lanes, fastest != nullptr ? *fastest : lanes[0], max_time_ms);
    for (Lane& lane : lanes) {
      if (lane.spent_ms() > 1000 * options.worker.timeout_s) lane.retire();
    }
    if (round < least_samples_for_interval) continue;
    const bool drifts = is_drifting(lanes[0], fastest);
    if (watch.milliseconds() > (drifts ? drifting_share : 1) * max_time_ms) break;
    if (!drifts && is_settled(lanes[0], fastest)) break;
  }
}

// Only the two lanes that make the speed-up decide, and the others follow to stay paired.
void keep_steady_rounds(std::vector<Lane>& lanes) {
  Lane* engine = &lanes.front();
  Lane* fastest = fastest_baseline(lanes);
  std::size_t first_round = 0;
  for (const auto& [lane, rival] : {std::pair{engine, fastest}, {fastest, engine}}) {
    if (lane == nullptr) continue;
    const Steadiness steady = steadiness_of(*lane, rival);
    first_round = std::max(first_round, steady.first_round);
    if (!steady.drift) continue;
    lane->warn(
        fmt::format("was still drifting, from {:.3g} ms to {:.3g} ms; try a longer --max-time",
                    steady.drift->from_ms, steady.drift->to_ms));
  }
  for (Lane& lane : lanes) lane.drop_rounds(first_round);
  engine->warn_if_disturbed();
  if (fastest != nullptr) fastest->warn_if_disturbed();
}

}  // namespace

void race(std::vector<Contender>& contenders, const Problem& problem, const RunOptions& options) {
  std::vector<Lane> lanes;
  lanes.reserve(contenders.size());
  for (Contender& contender : contenders) {
    lanes.emplace_back(contender, problem).start(&contender == &contenders.front());
    lanes.back().warm_up();
  }
  Lane& engine = lanes[0];
  engine.check_calls(options.repeat, INFINITY);

  const bool guards = options.worker.timing.guards;
  const double checking_ms = 1000 * std::min(options.max_time_s, options.worker.timeout_s);
  const Stopwatch watch;
  // First, so that these calls also take the engine through a slow start.
  if (guards) {
    engine.check_calls(std::numeric_limits<std::uint64_t>::max(), checking_share * checking_ms);
  }
  run_rounds(lanes, watch, options);
  if (guards && engine.calls_checked() < wanted_checked_calls) {
    engine.check_calls(wanted_checked_calls - engine.calls_checked(),
                       checking_ms - watch.milliseconds());
  }
  keep_steady_rounds(lanes);
}

}  // namespace opgauge
