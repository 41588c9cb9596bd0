#include "worker/timing/timing.hpp"

#include <algorithm>
#include <cmath>

#include "device/nvtx.hpp"
#include "worker/timing/cpu_waits.hpp"

namespace opgauge {
namespace {

constexpr double batch_ms = 0.1;  // long enough that reading the clock costs under 0.1%
constexpr double round_ms = 2;
constexpr double rewarm_ms = 0.5;  // wakes thread pools and refills caches after a pause
constexpr double long_call_ms = 20;
constexpr double max_warm_up_ms = 100;
// Some CPUs save a little on a store of what memory already holds.
constexpr double skipping_ratio = 1.3;

// A GPU takes this long to raise its clocks.
constexpr double least_device_warm_up_ms = 25;
constexpr double longest_held_batch_ms = 1;

}  // namespace

Timer::Timer(Kernel& kernel, Binding& binding, Device& device, const TimingSettings& settings)
    : kernel_(kernel), binding_(binding), device_(device), settings_(settings), evictor_(device) {
  if (!device.is_host() && settings.mode == TimingMode::kernel && device.has_timer()) {
    clock_.emplace(kernel, binding, device);
  }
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

double Timer::time_alone(bool is_cold) {
  return time_calls(1, [&] {
    binding_.restore();
    if (spoils_outputs_) binding_.poison(first_poison);
    if (is_cold) evictor_.evict();
  });
}

// Where buffers are restored or spoiled before each call, each is timed alone.
double Timer::time_batch(std::int64_t calls) {
  if (!binding_.restores() && !spoils_outputs_) return time_calls(calls);
  const Stopwatch watch;
  double total_ms = 0;
  for (std::int64_t i = 0; i < calls; ++i) total_ms += time_alone(false);
  estimate_ms_ = watch.milliseconds() / static_cast<double>(calls);
  return total_ms / static_cast<double>(calls);
}

// Gives the time per call by the mode's clock, and keeps the wall time as the estimate.
double Timer::time_calls(std::int64_t calls, const std::function<void()>& before) {
  if (clock_) {
    const CallTimes times = clock_->time(calls, estimate_ms_, before);
    estimate_ms_ = times.wall_ms;
    device_ms_ = times.call_ms;
    launches_ms_.push_back(times.launch_ms);
    timed_calls_ += calls;
    return times.call_ms;
  }
  before();
  const bool on_device = !device_.is_host();
  if (on_device) device_.synchronize();
  const Stopwatch watch;
  for (std::int64_t i = 0; i < calls; ++i) kernel_.execute(binding_);
  const double returned_ms = watch.milliseconds();
  if (on_device) device_.synchronize();
  const double wall_ms = on_device ? watch.milliseconds() : returned_ms;
  estimate_ms_ = wall_ms / static_cast<double>(calls);
  timed_calls_ += calls;
  return (settings_.mode == TimingMode::wrapper ? returned_ms : wall_ms) /
         static_cast<double>(calls);
}

std::int64_t Timer::calls_lasting(double milliseconds) const {
  double calls = milliseconds / std::max(estimate_ms_, 1e-6);
  // The events' own cost is spread over the device's time, which may be a small part of the wall's.
  if (device_ms_ > 0) {
    calls =
        std::max(calls, std::min(milliseconds / device_ms_, longest_held_batch_ms / estimate_ms_));
  }
  return static_cast<std::int64_t>(std::ceil(calls));
}

void Timer::warm_up() {
  if (estimate_ms_ > max_warm_up_ms) return;
  kernel_.bind(binding_);
  const double least_ms = device_.is_separate() ? least_device_warm_up_ms : 0;
  const Stopwatch watch;
  double best = INFINITY;
  for (int steady = 0;
       (steady < 4 || watch.milliseconds() < least_ms) && watch.milliseconds() < max_warm_up_ms;) {
    const double time = time_batch(calls_lasting(rewarm_ms));
    steady = time < 0.97 * best ? 0 : steady + 1;
    best = std::min(best, time);
  }
}

// A device empties its own cache in a moment, and the host takes milliseconds.
bool Timer::times_single_calls() const {
  return (settings_.cold_cache && !device_.is_separate()) || estimate_ms_ >= long_call_ms;
}

double Timer::time_round() {
  kernel_.bind(binding_);
  const bool is_cold = settings_.cold_cache;
  const bool is_single = times_single_calls();
  if (!is_cold && !is_single) time_batch(calls_lasting(rewarm_ms));
  launches_ms_.clear();
  std::vector<double> times;
  const NvtxRange range("opgauge: timed calls");
  const Stopwatch watch;
  do {
    times.push_back(is_cold ? time_alone(true)
                            : time_batch(is_single ? 1 : calls_lasting(batch_ms)));
  } while (!is_single && watch.milliseconds() < round_ms && times.size() < 100);
  return lower_median(std::move(times));
}

std::uint64_t Timer::call_for(double milliseconds) {
  kernel_.bind(binding_);
  const std::int64_t batch = calls_lasting(batch_ms);
  std::uint64_t calls = 0;
  for (const Stopwatch watch; watch.milliseconds() < milliseconds; calls += batch) {
    for (std::int64_t i = 0; i < batch; ++i) {
      binding_.restore();
      if (spoils_outputs_) binding_.poison(first_poison);
      kernel_.execute(binding_);
    }
    device_.synchronize();
  }
  return calls;
}

std::optional<Contrast> Timer::find_skipped_work() {
  kernel_.bind(binding_);
  const double usual_ms = estimate_ms_;
  const auto time_after_rewrite = [this](bool spoils) {
    const auto rewrite = [&] {
      binding_.restore();
      binding_.rewrite_outputs(spoils);
    };
    // The events' time owes nothing to this thread's, and a held call may have to be repeated.
    if (clock_) return time_calls(1, rewrite);
    rewrite();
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
  if (evictions > 0) device_.synchronize();
  if (what != Scrub::nothing) scrub_branch_predictors(settings_.threads > 1);
}

}  // namespace opgauge
