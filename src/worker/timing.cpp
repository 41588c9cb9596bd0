#include "worker/timing.hpp"

#include <algorithm>
#include <cmath>

#include "worker/cpu_waits.hpp"
#include "worker/failure.hpp"

namespace opgauge {
namespace {

constexpr double batch_ms = 0.1;  // long enough that reading the clock costs under 0.1%
constexpr double round_ms = 2;
constexpr double rewarm_ms = 0.5;  // wakes thread pools and refills caches after a pause
constexpr double long_call_ms = 20;
constexpr double max_warm_up_ms = 100;
// Some CPUs save a little on a store of what memory already holds.
constexpr double skipping_ratio = 1.3;

// A wait for an idle device takes less than this; a longer one waited for work.
constexpr double idle_wait_ms = 0.05;
constexpr int max_doubtful_batches = 5;
constexpr double longest_stall_ms = 60;
constexpr double device_check_ms = 5;  // dwarfs the cost of a wait and of a small copy

}  // namespace

double lower_median(std::vector<double> times) {
  const auto middle = times.begin() + (std::ssize(times) - 1) / 2;
  std::nth_element(times.begin(), middle, times.end());
  return *middle;
}

double Timer::call_once() {
  kernel_.bind(binding_);
  const Stopwatch watch;
  kernel_.execute(binding_);
  if (!device_.is_host()) device_.synchronize();
  const double elapsed = watch.milliseconds();
  if (estimate_ms_ == 0 || elapsed < estimate_ms_) estimate_ms_ = elapsed;
  return elapsed;
}

// Where buffers are restored or spoiled before each call, each is timed alone.
double Timer::time_batch(std::int64_t calls) {
  if (!binding_.restores() && !spoils_outputs_) return time_calls(calls);
  const Stopwatch watch;
  double total_ms = 0;
  for (std::int64_t i = 0; i < calls; ++i) {
    binding_.restore();
    if (spoils_outputs_) binding_.poison(first_poison);
    total_ms += time_calls(1);
  }
  estimate_ms_ = watch.milliseconds() / static_cast<double>(calls);
  return total_ms / static_cast<double>(calls);
}

// Gives the time per call by the mode's clock, and keeps the wall time as the estimate.
double Timer::time_calls(std::int64_t calls) {
  const bool on_device = !device_.is_host();
  const bool use_events = on_device && settings_.mode == TimingMode::kernel && device_.has_timer();
  const Stopwatch watch;
  if (use_events) device_.start_timer();
  for (std::int64_t i = 0; i < calls; ++i) kernel_.execute(binding_);
  const double event_ms = use_events ? device_.stop_timer_ms() : 0;
  const double returned_ms = watch.milliseconds();
  if (on_device) device_.synchronize();
  const double wall_ms = on_device ? watch.milliseconds() : returned_ms;
  estimate_ms_ = wall_ms / static_cast<double>(calls);
  timed_calls_ += calls;

  double elapsed = settings_.mode == TimingMode::wrapper ? returned_ms : wall_ms;
  if (use_events) {
    // Events miss work on other streams, which the device-wide wait then shows.
    elapsed = wall_ms - returned_ms > idle_wait_ms ? wall_ms : event_ms;
    doubtful_batches_ = wall_ms > 1 + 20 * elapsed ? doubtful_batches_ + 1 : 0;
    if (doubtful_batches_ >= max_doubtful_batches) {
      // A busy machine wakes the waiting thread late, so only longer batches can tell.
      doubtful_batches_ = 0;
      check_device();
    }
  }
  return elapsed / static_cast<double>(calls);
}

std::int64_t Timer::calls_lasting(double milliseconds) const {
  return static_cast<std::int64_t>(std::ceil(milliseconds / std::max(estimate_ms_, 1e-6)));
}

void Timer::warm_up() {
  if (estimate_ms_ > max_warm_up_ms) return;
  kernel_.bind(binding_);
  const Stopwatch watch;
  double best = INFINITY;
  for (int steady = 0; steady < 4 && watch.milliseconds() < max_warm_up_ms;) {
    const double time = time_batch(calls_lasting(rewarm_ms));
    steady = time < 0.97 * best ? 0 : steady + 1;
    best = std::min(best, time);
  }
}

// A copy is ordered after the work on the stream, so one that follows a true wait is quick.
void Timer::check_device() {
  kernel_.bind(binding_);
  const std::shared_ptr<void> memory = device_.allocate(1);
  const auto time_copy = [&] {
    const Stopwatch watch;
    std::byte byte{};
    device_.download(memory.get(), 0, &byte, 1);
    return watch.milliseconds();
  };
  // A restore between calls is a copy too, and would do the waiting for them.
  const std::int64_t most_calls = binding_.restores() ? 1 : 1 << 24;
  int doubts = 0;
  for (std::int64_t calls = 1; calls <= most_calls;) {
    binding_.restore();
    const Stopwatch watch;
    if (device_.has_timer()) device_.start_timer();
    for (std::int64_t i = 0; i < calls; ++i) kernel_.execute(binding_);
    const double event_ms = device_.has_timer() ? device_.stop_timer_ms() : INFINITY;
    device_.synchronize();
    const double waited_ms = watch.milliseconds();
    const double hidden_ms = time_copy();
    if (waited_ms + hidden_ms < device_check_ms) {
      calls *= 2;
      continue;
    }
    const bool wait_is_false = hidden_ms > waited_ms && hidden_ms > 10 * time_copy();
    if (!wait_is_false && 4 * event_ms > waited_ms) return;
    // A stall of the machine can make a short batch look like this, but not a longer one again.
    const bool is_short = waited_ms + hidden_ms < longest_stall_ms;
    if (is_short) calls *= 2;
    if (is_short || ++doubts < 3) continue;
    if (!wait_is_false) {
      fail_as(Status::wrong,
              "the device's timer gave {:.3g} ms where the wall clock gave {:.3g} ms", event_ms,
              waited_ms);
    }
    fail_as(Status::wrong,
            "returned while still working: its device's synchronize ended after {:.3g} ms, and a "
            "copy then waited {:.3g} ms more",
            waited_ms, hidden_ms);
  }
}

bool Timer::times_single_calls() const {
  return settings_.cold_cache || estimate_ms_ >= long_call_ms;
}

double Timer::time_round() {
  kernel_.bind(binding_);
  if (settings_.cold_cache) {
    binding_.restore();
    evictor_.evict();
    return time_calls(1);
  }
  if (times_single_calls()) return time_batch(1);

  time_batch(calls_lasting(rewarm_ms));
  std::vector<double> times;
  const Stopwatch watch;
  do {
    times.push_back(time_batch(calls_lasting(batch_ms)));
  } while (watch.milliseconds() < round_ms && times.size() < 100);
  return lower_median(std::move(times));
}

std::optional<Contrast> Timer::find_skipped_work() {
  kernel_.bind(binding_);
  const double usual_ms = estimate_ms_;
  const auto time_after_rewrite = [this](bool spoils) {
    binding_.restore();
    binding_.rewrite_outputs(spoils);
    return without_preemption([this] { return time_calls(1); });
  };
  const auto skipping = find_contrast(
      {.time_suspect = [&] { return time_after_rewrite(true); },
       .time_control = [&] { return time_after_rewrite(false); },
       .is_clear = [](const Contrast& pair) { return pair.exceeds(skipping_ratio); }});
  spoils_outputs_ = skipping.has_value();
  estimate_ms_ = skipping ? skipping->suspect_ms : usual_ms;
  return skipping;
}

void Timer::scrub(Scrub what) {
  // A cache holds on to lines that were used twice, through more than one pass over others.
  const int evictions = what == Scrub::branches_and_caches ? 4 : 0;
  for (int i = 0; i < evictions; ++i) evictor_.evict();
  if (what != Scrub::nothing) scrub_branch_predictors(settings_.threads > 1);
}

}  // namespace opgauge
