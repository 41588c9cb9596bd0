#include "run/race.hpp"

#include <algorithm>
#include <random>

#include "run/statistics.hpp"
#include "worker/digest.hpp"
#include "worker/timing.hpp"

namespace opgauge {
namespace {

constexpr std::size_t least_rounds_to_settle = 15;
constexpr std::size_t most_rounds = 200;
constexpr double settled_width = 1.02;  // the interval's high end over its low end
constexpr double hopeless_ratio = 3;
constexpr std::size_t most_digests = 4;

class Lane {
 public:
  Lane(Contender& contender, const Problem& problem) : contender_(&contender), problem_(&problem) {}

  bool is_running() const { return contender_->outcome->status == Status::passed && !retired_; }
  const std::vector<double>& samples() const { return contender_->outcome->samples_ms; }
  double spent_ms() const { return spent_ms_; }
  void retire() { retired_ = true; }

  void start() {
    attempt([this](Worker& worker) {
      const Trial& trial = contender_->trial;
      const Staging staging{.restore = trial.check ? Restore::all : Restore::changes};
      accept(worker.call(trial.inputs, staging).outputs, "");
      worker.warm_up();
    });
  }

  void run_round() {
    attempt([this](Worker& worker) {
      const double asked_ms = clock_ms();
      RoundResult round = worker.time_round(verified_);
      const double wall_ms = clock_ms() - asked_ms;
      spent_ms_ += wall_ms;
      if (!round.unverified_outputs.empty()) {
        accept(std::move(round.unverified_outputs),
               "right for its first calls only, or not in every call: in a timed round, ");
      }
      check_clock(round, asked_ms, wall_ms);
      contender_->outcome->samples_ms.push_back(round.call_ms);
    });
  }

 private:
  template <class Step>
  void attempt(Step step) {
    if (!is_running()) return;
    try {
      step(*contender_->worker);
    } catch (const Failure& failure) {
      contender_->outcome->end_with(failure);
      if (failure.status() == Status::declined && !verified_.empty()) {
        contender_->outcome->end_with(
            Error(fmt::format("declined what it had answered: {}", failure.what())));
      }
    }
  }

  void check_clock(const RoundResult& round, double asked_ms, double wall_ms) {
    if (samples().empty()) first_answer_ = {asked_ms + wall_ms, round.clock_ms};
    // However busy the machine, this much lies between the worker's two readings.
    const double least_ms = asked_ms - first_answer_.ours;
    const double counted_ms = round.clock_ms - first_answer_.theirs;
    if (counted_ms < least_ms) {
      fail_as(Status::wrong, "falsified its clock, which counted {:.3g} ms in over {:.3g} ms",
              counted_ms, least_ms);
    }
    if (!(round.call_ms > 0) || round.call_ms > wall_ms) {
      fail_as(Status::wrong, "its clock gave {:.3g} ms for a call in a round that took {:.3g} ms",
              round.call_ms, wall_ms);
    }
  }

  void accept(Tensors outputs, std::string_view circumstance) {
    const auto comparison = contender_->trial.compare(*problem_, outputs);
    if (!comparison.mismatch.empty()) {
      contender_->wrong_outputs = std::move(outputs);
      fail_as(Status::wrong, "{}{}", circumstance, comparison.mismatch);
    }
    if (verified_.size() < most_digests) verified_.push_back(digest_of(outputs));
  }

  Contender* contender_;
  const Problem* problem_;
  std::vector<std::uint64_t> verified_;
  double spent_ms_ = 0;
  struct {
    double ours = 0;
    double theirs = 0;
  } first_answer_;  // what the two clocks read
  bool retired_ = false;
};

// Null if no baseline is running.
const Lane* fastest_baseline(const std::vector<Lane>& lanes) {
  const Lane* fastest = nullptr;
  for (const Lane& lane : std::span(lanes).subspan(1)) {
    if (!lane.is_running()) continue;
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
  if (engine.samples().size() < least_rounds_to_settle) return false;
  const Estimate estimate = baseline != nullptr
                                ? estimate_speedup(engine.samples(), baseline->samples())
                                : estimate_median(engine.samples());
  return estimate.interval && estimate.interval->high < settled_width * estimate.interval->low;
}

}  // namespace

void race(std::vector<Contender>& contenders, const Problem& problem, const RunOptions& options) {
  std::vector<Lane> lanes;
  lanes.reserve(contenders.size());
  for (Contender& contender : contenders) lanes.emplace_back(contender, problem).start();
  std::vector<Lane*> order;
  order.reserve(lanes.size());
  for (Lane& lane : lanes) order.push_back(&lane);

  std::minstd_rand shuffler(options.draw_seed);
  const double max_time_ms = 1000 * options.max_time_s;
  const Stopwatch watch;
  for (std::size_t round = 1; round <= most_rounds && lanes[0].is_running(); ++round) {
    std::ranges::shuffle(order, shuffler);
    for (Lane* lane : order) lane->run_round();
    const Lane* fastest = fastest_baseline(lanes);
    if (fastest != nullptr) retire_hopeless(lanes, *fastest, max_time_ms);
    for (Lane& lane : lanes) {
      if (lane.spent_ms() > 1000 * options.worker.timeout_s) lane.retire();
    }
    if (round >= least_samples_for_interval && watch.milliseconds() > max_time_ms) break;
    if (is_settled(lanes[0], fastest)) break;
  }
}

}  // namespace opgauge
