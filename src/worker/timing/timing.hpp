// The timing loop, shared by native and Python engines.
#pragma once

#include "core/median.hpp"
#include "worker/timing/device_clock.hpp"
#include "worker/timing/scrub.hpp"
#include "worker/timing/stopwatch.hpp"

namespace opgauge {

class Timer {
 public:
  Timer(Kernel& kernel, Binding& binding, Device& device, const TimingSettings& settings);

  // One call, to completion, by the wall clock.
  double call_once();

  // Calls until the time per call is steady.
  void warm_up();

  // Null unless calls are timed by a device's events.
  DeviceClock* device_clock() { return clock_ ? &*clock_ : nullptr; }
  // The wall time that a call is thought to take.
  double estimate_ms() const { return estimate_ms_; }

  // True if a round is a single call, with no warm-up of its own.
  bool times_single_calls() const;

  // A few milliseconds of calls; gives the median time per call.
  double time_round();
  // The host's median time in a call of that round, if it was timed by events.
  double launch_ms() const { return launches_ms_.empty() ? 0 : lower_median(launches_ms_); }
  // Untimed calls in a row, for a profiler. Gives their number.
  std::uint64_t call_for(double milliseconds);
  std::uint64_t timed_calls() const { return timed_calls_; }

  // Empty unless calls on spoiled outputs take longer than calls on the last answer. From then on,
  // each timed call gets spoiled outputs.
  std::optional<Contrast> find_skipped_work();
  bool spoils_outputs() const { return spoils_outputs_; }

  void scrub(Scrub what);

 private:
  double time_batch(std::int64_t calls);
  double time_calls(
      std::int64_t calls, const std::function<void()>& before = [] {});
  double time_alone(bool is_cold);
  std::int64_t calls_lasting(double milliseconds) const;

  Kernel& kernel_;
  Binding& binding_;
  Device& device_;
  TimingSettings settings_;
  double estimate_ms_ = 0;
  std::optional<DeviceClock> clock_;
  double device_ms_ = 0;  // the same by that clock
  std::vector<double> launches_ms_;
  std::uint64_t timed_calls_ = 0;
  bool spoils_outputs_ = false;
  CacheEvictor evictor_;
};

}  // namespace opgauge
