#include "worker/timing/counters.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <filesystem>

namespace opgauge {

EventCounter::EventCounter(CountedEvent event) {
  perf_event_attr settings{};
  settings.size = sizeof settings;
  settings.type = event.type;
  settings.config = event.number;
  settings.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
  settings.inherit = 1;
  settings.exclude_kernel = 1;
  settings.exclude_hv = 1;
  std::error_code unknown;
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task", unknown)) {
    const int thread = std::stoi(task.path().filename());
    Descriptor counter(static_cast<int>(
        ::syscall(SYS_perf_event_open, &settings, thread, -1, -1, PERF_FLAG_FD_CLOEXEC)));
    if (counter) of_threads_.push_back(std::move(counter));
  }
}

double EventCounter::read() const {
  double total = 0;
  for (const Descriptor& counter : of_threads_) {
    struct {
      std::uint64_t count, enabled, running;
    } reading{};
    if (::read(counter.get(), &reading, sizeof reading) != sizeof reading || reading.running == 0)
      continue;
    // Events take turns where there are more of them than counters.
    total += static_cast<double>(reading.count) * static_cast<double>(reading.enabled) /
             static_cast<double>(reading.running);
  }
  return total;
}

}  // namespace opgauge
