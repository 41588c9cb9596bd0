// The processor's own counts of what this process does.
#pragma once

#include <linux/perf_event.h>

#include <cstdint>
#include <vector>

#include "core/descriptor.hpp"

namespace opgauge {

struct CountedEvent {
  std::uint32_t type;
  std::uint64_t number;
};

inline constexpr CountedEvent cycle_event{PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES};
inline constexpr CountedEvent instruction_event{PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS};
inline constexpr CountedEvent cache_miss_event{PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES};

// Counts from now, on every thread and those that they start, outside the system's kernel.
class EventCounter {
 public:
  explicit EventCounter(CountedEvent event);
  // 0 if the machine has no such counter, or does not allow its use.
  double read() const;

 private:
  std::vector<Descriptor> of_threads_;
};

}  // namespace opgauge
