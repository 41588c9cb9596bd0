// The timing loop, shared by native and Python engines.
#pragma once

#include <chrono>

#include "worker/engine.hpp"
#include "worker/scrub.hpp"

namespace opgauge {

// The steady clock's reading.
inline double clock_ms() {
  using Clock = std::chrono::steady_clock;
  return std::chrono::duration<double, std::milli>(Clock::now().time_since_epoch()).count();
}

class Stopwatch {
 public:
  double milliseconds() const {
    return std::chrono::duration<double, std::milli>(Clock::now() - start_).count();
  }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

// `times` must not be empty.
double lower_median(std::vector<double> times);

class Timer {
 public:
  Timer(Kernel& kernel, Binding& binding, Device& device, const TimingSettings& settings)
      : kernel_(kernel),
        binding_(binding),
        device_(device),
        settings_(settings),
        evictor_(device) {}

  // One call, to completion, by the wall clock.
  double call_once();

  // Calls until the time per call is steady.
  void warm_up();

  // Throws Failure if the device's wait or its timer hides work. For a device that a plugin brings.
  void check_device();

  // True if a round is a single call, with no warm-up of its own.
  bool times_single_calls() const;

  // A few milliseconds of calls; gives the median time per call.
  double time_round();
  std::uint64_t timed_calls() const { return timed_calls_; }

  // Empty unless calls on spoiled outputs take longer than calls on the last answer. From then on,
  // each timed call gets spoiled outputs.
  std::optional<Contrast> find_skipped_work();
  bool spoils_outputs() const { return spoils_outputs_; }

  void scrub(Scrub what);

 private:
  double time_batch(std::int64_t calls);
  double time_calls(std::int64_t calls);
  std::int64_t calls_lasting(double milliseconds) const;

  Kernel& kernel_;
  Binding& binding_;
  Device& device_;
  TimingSettings settings_;
  double estimate_ms_ = 0;
  int doubtful_batches_ = 0;
  std::uint64_t timed_calls_ = 0;
  bool spoils_outputs_ = false;
  CacheEvictor evictor_;
};

}  // namespace opgauge
