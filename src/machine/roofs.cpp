#include "machine/roofs.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstring>
#include <memory>

#include "core/error.hpp"
#include "core/text.hpp"
#include "machine/dispatch.hpp"
#include "machine/host.hpp"
#include "machine/product_loops.hpp"
#include "machine/roof_loops.hpp"
#include "machine/team.hpp"

namespace opgauge {
namespace {

constexpr std::size_t mebibyte = 1 << 20;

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
  // A burst is a piece of a thread's share, or several passes over a small one.
  const std::size_t pieces = std::max<std::size_t>(1, bytes / threads / mebibyte);
  const std::size_t blocks = bytes / threads / pieces / traffic_block_bytes;
  const std::size_t piece = blocks * traffic_block_bytes;
  const std::size_t share = piece * pieces;
  const std::size_t written_bytes = std::lround(blocks * written) * traffic_block_bytes;
  const std::size_t read_bytes = piece - written_bytes;
  const std::size_t passes = std::max<std::size_t>(1, mebibyte / piece);
  // A stretch covers the whole share, since only a part of that may stay in a cache.
  const std::size_t stretch = std::max<std::size_t>(pieces, 4);
  // The caches need a few passes to settle on a set that fits them.
  const std::size_t bursts = std::max<std::size_t>(3 * stretch, 64);
  double best = 0;
  for (const Stores stores : {Stores::cached, Stores::library, Stores::streaming}) {
    if (stores != Stores::cached && written_bytes == 0) break;
    if (stores == Stores::streaming && share <= host().l2_bytes) break;
    const auto burst = [&](int thread, std::size_t number) {
      std::byte* own = memory + thread * share + number % pieces * piece;
      move_traffic({own, read_bytes, own + read_bytes, written_bytes}, stores, passes);
    };
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(100);
    TeamRate rate;
    do {
      rate = measure_team({threads, bursts, stretch, burst});
      best = std::max(best, rate.together);
    } while (!rate.is_whole && std::chrono::steady_clock::now() < deadline);
  }
  return 1e-9 * static_cast<double>(piece * passes) * best;
}

const char* level_that_holds(std::size_t bytes, int threads) {
  const std::size_t share = bytes / std::min(threads, available_cores());
  if (share <= host().l1_bytes) return "l1";
  if (share <= host().l2_bytes) return "l2";
  return bytes <= host().last_level_bytes && host().last_level_bytes > host().l2_bytes ? "l3"
                                                                                       : "memory";
}

// In GFLOP/s.
TeamRate flops_of(const ProductLoop& loop, int threads) {
  const double flops = 1e-9 * loop.burst();
  const TeamRate rate = measure_team({threads, 200, 16, [&](int, std::size_t) { loop.burst(); }});
  return {flops * rate.together, flops * rate.alone};
}

}  // namespace

Roof measure_bandwidth_roof(std::size_t working_set_bytes, double written, int threads) {
  apply_cpu_mask_to_dispatch();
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
  measure_team({.threads = most, .burst = [&](int thread, std::size_t number) {
                  const std::size_t begin = bytes * thread / most;
                  const std::size_t end = bytes * (thread + 1) / most;
                  std::memset(memory.get() + begin, 1,
                              std::min(end - begin, number == 0 ? bytes : mebibyte));
                }});
  double best = bandwidth_on(memory.get(), bytes, written, most);
  // Half may do better, where threads share cores.
  if (most > 1) best = std::max(best, bandwidth_on(memory.get(), bytes, written, most / 2));
  return {best, level_that_holds(working_set_bytes, most)};
}

Roof measure_flops_roof(ProductKind arithmetic, int threads) {
  constexpr int least_attempts = 4;
  constexpr std::chrono::milliseconds patience{400};
  constexpr double undisturbed_share = 0.9;
  apply_cpu_mask_to_dispatch();

  const std::vector<ProductLoop> loops = product_loops_for(arithmetic);
  std::vector<double> rates(loops.size());
  for (int attempt = 0; attempt < least_attempts; ++attempt) {
    for (std::size_t i = 0; i < loops.size(); ++i) {
      rates[i] = std::max(rates[i], flops_of(loops[i], 1).alone);
    }
  }
  const auto fastest = std::ranges::max_element(rates);
  const ProductLoop& loop = loops[fastest - rates.begin()];
  TeamRate best{*fastest, *fastest};

  const int team = std::clamp(threads, 1, host().threads);
  const int cores = std::min(team, available_cores());
  const auto share = [&] { return best.together / (cores * best.alone); };
  const auto deadline = std::chrono::steady_clock::now() + patience;
  for (int attempt = 0;
       attempt < 4 * least_attempts ||
       (share() < undisturbed_share && std::chrono::steady_clock::now() < deadline);
       ++attempt) {
    const TeamRate rate = flops_of(loop, team);
    best = {std::max(best.together, rate.together), std::max(best.alone, rate.alone)};
  }
  Roof roof{best.together,
            fmt::format("{} {}", name_of(loop.arithmetic),
                        loop.feature.empty() ? vector_instructions() : loop.feature)};
  if (share() < undisturbed_share) {
    roof.doubt = fmt::format(
        "the compute roof may be low: {} cores together reached {:.0f}% of what each does alone. "
        "The "
        "machine is busy, its cores are shared, or it slows when all of them work",
        cores, 100 * share());
  }
  return roof;
}

}  // namespace opgauge
