#include "machine/roofs.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cmath>
#include <cstring>
#include <functional>
#include <memory>
#include <thread>
#include <vector>

#include "core/error.hpp"
#include "core/text.hpp"
#include "machine/host.hpp"
#include "machine/roof_loops.hpp"

namespace opgauge {
namespace {

constexpr std::size_t mebibyte = 1 << 20;

// Runs body(thread) on all threads together, and returns the seconds of the quickest round.
// A round lasts from its first start to its last end, so threads that took turns gain nothing.
double quickest_round(int threads, int rounds, const std::function<void(int)>& body) {
  using Clock = std::chrono::steady_clock;
  std::vector<Clock::time_point> starts(threads * rounds);
  std::vector<Clock::time_point> ends(threads * rounds);
  std::atomic<int> arrived = 0;
  const auto work = [&](const std::stop_token& abandoned, int thread) {
    for (int round = 0; round < rounds; ++round) {
      for (++arrived; arrived < threads * (round + 1); std::this_thread::yield()) {
        if (abandoned.stop_requested()) return;
      }
      starts[round * threads + thread] = Clock::now();
      body(thread);
      ends[round * threads + thread] = Clock::now();
    }
  };
  {
    std::vector<std::jthread> others;
    for (int thread = 1; thread < threads; ++thread) others.emplace_back(work, thread);
    work({}, 0);
    for (std::jthread& other : others) other.join();
  }
  std::chrono::duration<double> quickest = std::chrono::hours(1);
  for (int first = 0; first < threads * rounds; first += threads) {
    quickest = std::min<std::chrono::duration<double>>(
        quickest, *std::max_element(ends.begin() + first, ends.begin() + first + threads) -
                      *std::min_element(starts.begin() + first, starts.begin() + first + threads));
  }
  return quickest.count();
}

// Mapped afresh, so that it goes back to the system whatever the allocator's policy.
std::shared_ptr<std::byte> map_scratch(std::size_t bytes) {
  // Starting on a huge page keeps the lines from crowding into some of the cache's sets.
  constexpr std::size_t huge_page = 2 * mebibyte;
  std::size_t space = bytes + 2 * huge_page;
  void* start = ::mmap(nullptr, space, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) fail("no memory to measure the bandwidth of {}", format_bytes(bytes));
  ::madvise(start, space, MADV_HUGEPAGE);
  const auto unmap = [start, space](std::byte*) { ::munmap(start, space); };
  return {static_cast<std::byte*>(std::align(huge_page, bytes, start, space)), unmap};
}

double bandwidth_on(std::byte* memory, std::size_t bytes, double written, int threads) {
  const std::size_t blocks = bytes / threads / traffic_block_bytes;
  const std::size_t share = blocks * traffic_block_bytes;
  const std::size_t written_bytes = std::lround(blocks * written) * traffic_block_bytes;
  const std::size_t read_bytes = share - written_bytes;
  const std::size_t passes = std::max<std::size_t>(1, 4 * mebibyte / share);
  // The caches need a few passes to settle on a set that fits them.
  const int rounds = std::clamp<int>(96 * mebibyte / (bytes * passes), 3, 12);
  double seconds = HUGE_VAL;
  for (const Stores stores : {Stores::cached, Stores::library, Stores::streaming}) {
    if (stores != Stores::cached && written_bytes == 0) break;
    if (stores == Stores::streaming && share <= host().l2_bytes) break;
    seconds =
        std::min(seconds, quickest_round(threads, rounds, [&](int thread) {
                   std::byte* own = memory + thread * share;
                   move_traffic({own, read_bytes, own + read_bytes, written_bytes}, stores, passes);
                 }));
  }
  return 1e-9 * share * threads * passes / seconds;
}

}  // namespace

double measure_bandwidth_roof(std::size_t working_set_bytes, double written, int threads) {
  // A smaller set is never slower, so measuring one in place of a vast one keeps the roof a limit.
  const std::size_t vast = std::clamp(4 * host().last_level_bytes, 128 * mebibyte, 1024 * mebibyte);
  std::size_t bytes = std::min(working_set_bytes, vast);
  if (bytes > 16 * mebibyte) bytes = std::min(bytes, available_memory_bytes() / 2);
  bytes = std::max(bytes, 8 * traffic_block_bytes);
  written = written > 0 ? std::min(written, 1.0) : 0;
  // No kernel gains from a thread that has less than a fraction of a microsecond of work.
  const int most = std::clamp<int>(bytes / (32 << 10), 1, std::clamp(threads, 1, host().threads));

  const std::shared_ptr<std::byte> memory = map_scratch(bytes);
  // Unwritten pages are all one page of zeros; and a page lives near the thread that wrote it.
  quickest_round(most, 1, [&](int thread) {
    const std::size_t begin = bytes * thread / most;
    std::memset(memory.get() + begin, 1, bytes * (thread + 1) / most - begin);
  });
  double best = bandwidth_on(memory.get(), bytes, written, most);
  // Half may do better, where threads share cores or something else is running.
  if (most > 1) best = std::max(best, bandwidth_on(memory.get(), bytes, written, most / 2));
  return best;
}

double measure_flops_roof(std::size_t element_bytes, int threads) {
  const int most = std::clamp(threads, 1, host().threads);
  double best = 0;
  for (const int team : {most, std::max(1, most / 2)}) {
    std::atomic<double> flops = 0;
    const double seconds =
        quickest_round(team, 12, [&](int) { flops = multiply_and_add(element_bytes, 40'000); });
    best = std::max(best, 1e-9 * flops * team / seconds);
  }
  return best;
}

}  // namespace opgauge
