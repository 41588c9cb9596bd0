#include "run/lane.hpp"

#include <algorithm>

#include "worker/digest.hpp"
#include "worker/timing/timing.hpp"

namespace opgauge {
namespace {

constexpr std::size_t most_digests = 32;
// Far below any time limit, which is for one request.
constexpr double checking_request_ms = 50;
constexpr int most_repeats_of_a_round = 2;
constexpr double busy_share = 0.25;

// A median passes over a short wait. It has not if the calls, at that pace, would take longer than
// the worker had its CPU.
bool is_disturbed(const RoundResult& round) {
  const double at_that_pace_ms = round.call_ms * static_cast<double>(round.timed_calls);
  return round.waited_ms > 0.05 * round.elapsed_ms &&
         at_that_pace_ms > 1.05 * (round.elapsed_ms - round.waited_ms);
}

}  // namespace

template <class Step>
void Lane::attempt(Step step) {
  if (!contender_->outcome->passed()) return;
  try {
    step();
  } catch (const Failure& failure) {
    contender_->outcome->end_with(failure);
    if (failure.status() == Status::declined && !verified_.empty()) {
      contender_->outcome->end_with(
          Error(fmt::format("declined what it had answered: {}", failure.what())));
    }
  }
}

void Lane::start(bool is_verified) {
  attempt([&] {
    const Trial& trial = contender_->trial;
    const Staging staging{.restore = trial.check ? Restore::all : Restore::changes};
    judge(contender_->worker->call(trial.inputs, staging).outputs,
          is_verified ? "right for its first calls only, or not in every call: " : "");
    ++contender_->calls_checked;
  });
}

void Lane::warm_up() {
  attempt([this] {
    const Tensors late = contender_->worker->call_on_late_inputs();
    const bool keeps_order =
        late.empty() || contender_->trial.compare(*problem_, late).mismatch.empty();
    contender_->kernels = contender_->worker->warm_up(keeps_order);
  });
}

void Lane::check_calls(std::uint64_t calls, double milliseconds) {
  attempt([&] {
    const Stopwatch watch;
    for (std::uint64_t made = 0; made < calls && watch.milliseconds() < milliseconds;) {
      const double request_ms = std::min(checking_request_ms, milliseconds - watch.milliseconds());
      CheckedCalls checked = contender_->worker->check_calls(verified_, calls - made, request_ms);
      made += checked.count;
      const std::string where = fmt::format("after {} checked calls that were right",
                                            contender_->calls_checked + checked.count - 1);
      accept(std::move(checked), where);
    }
  });
}

void Lane::run_round(double repeating_ms) {
  if (retired_) return;
  attempt([&] {
    RoundResult kept = time_round();
    for (int i = 0; i < most_repeats_of_a_round; ++i) {
      if (!is_disturbed(kept) || repeated_ms_ + kept.elapsed_ms > repeating_ms) break;
      RoundResult again = time_round();
      ++repeats_;
      repeated_ms_ += again.elapsed_ms;
      if (!is_disturbed(again) || again.call_ms < kept.call_ms) kept = std::move(again);
    }
    contender_->outcome->samples_ms.push_back(kept.call_ms);
    disturbed_.push_back(is_disturbed(kept));
  });
}

RoundResult Lane::time_round() {
  const double asked_ms = clock_ms();
  RoundResult round = contender_->worker->time_round(verified_);
  const double wall_ms = clock_ms() - asked_ms;
  spent_ms_ += wall_ms;
  timed_calls_ += round.timed_calls;
  timed_ms_ += round.elapsed_ms;
  waited_ms_ += round.waited_ms;
  accept(std::exchange(round.checked, {}), "in a timed round");
  check_clock(round, asked_ms, wall_ms);
  note_launching(round);
  if (round.condition.clock_mhz > 0) contender_->conditions.push_back(round.condition);
  if (round.skipping) {
    warn(fmt::format(
        "skips work that its output or workspace already holds: a call took {:.3g} ms on its own "
        "answer, and {:.3g} ms on a spoiled one. It is timed on spoiled outputs",
        round.skipping->control_ms, round.skipping->suspect_ms));
  }
  return round;
}

void Lane::note_launching(const RoundResult& round) {
  if (round.launching == Launching::untold) return;
  if (round.launching == Launching::deducted && launches_ms_.empty()) {
    warn(
        "is timed by what the device had left to do when a call returned, as the driver cannot "
        "hold a stream. That is too little for a call of several launches");
  }
  Outcome& outcome = *contender_->outcome;
  launches_ms_.push_back(round.launch_ms);
  outcome.launch_ms = lower_median(launches_ms_);
  if (round.launching == Launching::waits) {
    outcome.launch_ms.reset();
    outcome.launch_included = "its call waits for the device";
  } else if (round.launching == Launching::unordered) {
    outcome.launch_included = "it works outside the order of its stream";
  } else if (round.launching == Launching::unheld) {
    outcome.launch_included = "a plugin's device cannot hold its stream";
  }
}

void Lane::drop_rounds(std::size_t count) {
  std::vector<double>& samples = contender_->outcome->samples_ms;
  if (samples.empty()) return;
  const auto dropped = static_cast<std::ptrdiff_t>(std::min(count, samples.size() - 1));
  samples.erase(samples.begin(), samples.begin() + dropped);
  disturbed_.erase(disturbed_.begin(), disturbed_.begin() + dropped);
}

void Lane::warn_if_disturbed() {
  if (samples().empty()) return;
  const auto affected = std::ranges::count(disturbed_, true);
  if (static_cast<double>(affected) < busy_share * static_cast<double>(disturbed_.size()) &&
      waited_ms_ <= busy_share * timed_ms_) {
    return;
  }
  warn(fmt::format(
      "was disturbed by a busy machine: it waited for a CPU for {:.0f}% of its time (rounds "
      "repeated: {}; still affected: {} of {})",
      100 * waited_ms_ / timed_ms_, repeats_, affected, disturbed_.size()));
}

void Lane::check_clock(const RoundResult& round, double asked_ms, double wall_ms) {
  if (!first_answer_) first_answer_ = {asked_ms + wall_ms, round.clock_ms};
  // However busy the machine, this much lies between the worker's two readings.
  const double least_ms = asked_ms - first_answer_->ours;
  const double counted_ms = round.clock_ms - first_answer_->theirs;
  if (counted_ms < least_ms) {
    fail_as(Status::wrong, "falsified its clock, which counted {:.3g} ms in over {:.3g} ms",
            counted_ms, least_ms);
  }
  if (!(round.call_ms > 0) || round.call_ms > wall_ms) {
    fail_as(Status::wrong, "its clock gave {:.3g} ms for a call in a round that took {:.3g} ms",
            round.call_ms, wall_ms);
  }
}

void Lane::accept(CheckedCalls checked, std::string_view where) {
  contender_->calls_checked += checked.count;
  if (checked.unverified_outputs.empty()) return;
  judge(std::move(checked.unverified_outputs),
        fmt::format("right for its first calls only, or not in every call: {}, ", where));
}

void Lane::judge(Tensors outputs, std::string_view circumstance) {
  const auto comparison = contender_->trial.compare(*problem_, outputs);
  if (!comparison.mismatch.empty()) {
    contender_->wrong_outputs = std::move(outputs);
    fail_as(Status::wrong, "{}{}", circumstance, comparison.mismatch);
  }
  if (verified_.size() < most_digests) verified_.push_back(digest_of(outputs));
}

}  // namespace opgauge
