#include "core/parallel.hpp"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <thread>
#include <vector>

namespace opgauge {

int available_threads() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
  return std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
}

void parallel_ranges(std::int64_t count, std::int64_t grain,
                     const std::function<void(std::int64_t, std::int64_t)>& body) {
  if (count <= 0) return;
  grain = std::max<std::int64_t>(grain, 1);
  if (count < 2 * grain) return body(0, count);
  const std::int64_t threads = std::min<std::int64_t>(available_threads(), count / grain);
  const std::int64_t step = std::max(grain, count / (threads * 8));
  std::atomic<std::int64_t> next = 0;
  const auto work = [&] {
    for (std::int64_t begin = 0; (begin = next.fetch_add(step)) < count;) {
      body(begin, std::min(count, begin + step));
    }
  };
  std::vector<std::future<void>> others;
  for (std::int64_t i = 1; i < threads; ++i) others.push_back(std::async(std::launch::async, work));
  work();
  for (auto& other : others) other.get();
}

}  // namespace opgauge
