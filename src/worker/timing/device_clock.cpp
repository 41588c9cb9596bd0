#include "worker/timing/device_clock.hpp"

#include <cmath>

#include "worker/link/failure.hpp"
#include "worker/timing/stopwatch.hpp"

namespace opgauge {
namespace {

// A wait for an idle device takes less than this; a longer one waited for work.
constexpr double idle_wait_ms = 0.05;
constexpr int max_doubtful_batches = 5;
constexpr double longest_stall_ms = 60;
constexpr double device_check_ms = 5;  // dwarfs the cost of a wait and of a small copy
// A busy machine can make one hold lapse, but hardly this many in a row.
constexpr int lapses_of_a_waiting_call = 3;
constexpr double least_time_ms = 1e-6;

double hold_limit_ms(std::int64_t calls, double usual_ms) {
  return 20 + 2 * usual_ms * static_cast<double>(calls);
}

// So that a call that throws leaves the stream free.
struct Unholding {
  Accelerator& accelerator;
  ~Unholding() { accelerator.let_go(); }
};

}  // namespace

DeviceClock::DeviceClock(Kernel& kernel, Binding& binding, Device& device)
    : kernel_(kernel),
      binding_(binding),
      device_(device),
      launching_(device.accelerator() != nullptr ? Launching::apart : Launching::unheld) {}

CallTimes DeviceClock::time_by_events(std::int64_t calls) {
  const Stopwatch watch;
  device_.start_timer();
  const double started_ms = watch.milliseconds();
  for (std::int64_t i = 0; i < calls; ++i) kernel_.execute(binding_);
  const double launch_ms = watch.milliseconds() - started_ms;
  double event_ms = device_.stop_timer_ms();
  const double stopped_ms = watch.milliseconds();
  device_.synchronize();
  const double wall_ms = watch.milliseconds();

  const bool is_held = launching_ == Launching::apart;
  // Events miss work on other streams, which the device-wide wait then shows.
  if (wall_ms - stopped_ms > idle_wait_ms)
    event_ms = is_held ? event_ms + wall_ms - stopped_ms : wall_ms;
  const double running_ms = is_held ? wall_ms - launch_ms : wall_ms;
  doubtful_batches_ = running_ms > 1 + 20 * event_ms ? doubtful_batches_ + 1 : 0;
  const auto count = static_cast<double>(calls);
  return {std::max(event_ms / count, least_time_ms), launch_ms / count, wall_ms / count};
}

// Empty if the calls are to be made again, maybe in another way.
std::optional<CallTimes> DeviceClock::time_held(std::int64_t calls, double usual_ms) {
  Accelerator& accelerator = *device_.accelerator();
  if (!accelerator.hold(hold_limit_ms(calls, usual_ms))) {
    launching_ = Launching::deducted;
    return std::nullopt;
  }
  const Unholding unholding{accelerator};
  const CallTimes times = time_by_events(calls);
  lapses_ = accelerator.last_hold_lapsed() ? lapses_ + 1 : 0;
  if (lapses_ == 0) return times;
  if (calls == 1 && lapses_ >= lapses_of_a_waiting_call) launching_ = Launching::waits;
  if (calls > 1 && lapses_ > 1) most_held_calls_ = std::max<std::int64_t>(1, calls / 8);
  return std::nullopt;
}

CallTimes DeviceClock::time(std::int64_t& calls, double usual_ms,
                            const std::function<void()>& before) {
  if (doubtful_batches_ >= max_doubtful_batches) {
    // A busy machine wakes the waiting thread late, so only longer batches can tell.
    doubtful_batches_ = 0;
    check_waits_and_timer(kernel_, binding_, device_);
  }
  while (launching_ == Launching::apart) {
    calls = std::min(calls, most_held_calls_);
    before();
    if (const auto times = time_held(calls, usual_ms)) return *times;
  }
  before();
  if (launching_ != Launching::deducted) return time_by_events(calls);

  calls = 1;
  device_.synchronize();
  CallTimes times = time_by_events(calls);
  // Next to nothing remains of a call that has waited for the device.
  if (times.call_ms > 1.05 * times.launch_ms) times.call_ms -= times.launch_ms;
  return times;
}

bool DeviceClock::call_behind(const std::function<void()>& first, double usual_ms) {
  // Long enough for another stream to begin its work.
  constexpr std::chrono::milliseconds head_start{2};
  Accelerator* accelerator = device_.accelerator();
  const bool is_held = accelerator != nullptr && accelerator->hold(hold_limit_ms(1, usual_ms));
  first();
  if (is_held) {
    const Unholding unholding{*accelerator};
    kernel_.execute(binding_);
    lapses_ = accelerator->last_hold_lapsed() ? 1 : 0;
    kernel_.idle(head_start);
  }
  device_.synchronize();
  return is_held;
}

// A copy is ordered after the work on the stream, so one that follows a true wait is quick.
void check_waits_and_timer(Kernel& kernel, Binding& binding, Device& device) {
  kernel.bind(binding);
  const std::shared_ptr<void> memory = device.allocate(1);
  const auto time_copy = [&] {
    const Stopwatch watch;
    std::byte byte{};
    device.download(memory.get(), 0, &byte, 1);
    return watch.milliseconds();
  };
  // A restore between calls is a copy too, and would do the waiting for them.
  const std::int64_t most_calls = binding.restores() ? 1 : 1 << 24;
  int doubts = 0;
  for (std::int64_t calls = 1; calls <= most_calls;) {
    binding.restore();
    const Stopwatch watch;
    if (device.has_timer()) device.start_timer();
    for (std::int64_t i = 0; i < calls; ++i) kernel.execute(binding);
    const double event_ms = device.has_timer() ? device.stop_timer_ms() : INFINITY;
    device.synchronize();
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

}  // namespace opgauge
