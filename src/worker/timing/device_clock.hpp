// Times calls by a device's events, apart from what it costs the host to launch them.
#pragma once

#include "worker/child/engine.hpp"

namespace opgauge {

// Each is for one call.
struct CallTimes {
  double call_ms = 0;
  double launch_ms = 0;  // until it returned
  double wall_ms = 0;    // to the end of a wait for the whole device
};

class DeviceClock {
 public:
  // The device must have a timer.
  DeviceClock(Kernel& kernel, Binding& binding, Device& device);

  Launching launching() const { return launching_; }
  // Its work on another stream would go on, untimed, while ours is held.
  void stop_holding() { launching_ = Launching::unordered; }

  // `usual_ms` is the wall time that a call has taken so far. `before` sets the scene, and is
  // repeated if the calls have to be. They may be fewer than `calls`, which is then lowered.
  CallTimes time(std::int64_t& calls, double usual_ms, const std::function<void()>& before);

  // One call, to completion, behind what `first` queues and a hold. False if there can be no hold.
  bool call_behind(const std::function<void()>& first, double usual_ms);

 private:
  CallTimes time_by_events(std::int64_t calls);
  std::optional<CallTimes> time_held(std::int64_t calls, double usual_ms);

  Kernel& kernel_;
  Binding& binding_;
  Device& device_;
  Launching launching_;
  std::int64_t most_held_calls_ = 100;  // a driver queues about a thousand launches, and then waits
  int lapses_ = 0;                      // in a row
  int doubtful_batches_ = 0;
};

// Throws Failure if the device's wait, or its timer if it has one, hides work.
void check_waits_and_timer(Kernel& kernel, Binding& binding, Device& device);

}  // namespace opgauge
