#include "worker/timing/scrub.hpp"

#include <random>
#include <utility>

#include "core/parallel.hpp"
#include "core/random.hpp"
#include "device/roofs.hpp"
#include "machine/host.hpp"
#include "worker/digest.hpp"

namespace opgauge {
namespace {

// A quarter of a million branches, which is many times what a predictor holds.
constexpr std::uint64_t scrubbing_words = 4096;
constexpr std::size_t uploaded_at_once = 8 << 20;

// A volatile store cannot be made unconditional, so each bit has a branch of its own.
template <std::size_t... Bit>
void branch_on_each_bit(std::uint64_t word, std::index_sequence<Bit...> /*bits*/) {
  [[maybe_unused]] volatile std::size_t sink = 0;
  const auto store = [&sink](std::size_t bit) { sink = bit; };
  (((word >> Bit & 1) != 0 ? store(Bit) : void()), ...);
}

void scrub_this_core(std::uint64_t seed) {
  for (std::uint64_t i = 0; i < scrubbing_words; ++i) {
    branch_on_each_bit(random_bits(seed, i), std::make_index_sequence<64>());
  }
}

}  // namespace

void scrub_branch_predictors(bool on_every_core) {
  const std::uint64_t seed = std::random_device()();
  if (on_every_core) {
    parallel_ranges(available_threads(), 1, [seed](std::int64_t stream, std::int64_t /*end*/) {
      scrub_this_core(seed + 1 + stream);
    });
  }
  // Last, as this thread may have moved while it waited for the others.
  scrub_this_core(seed);
}

void CacheEvictor::evict() {
  if (device_.is_separate()) {
    const std::size_t bytes = flushing_bytes(device_);
    if (!device_filler_) device_filler_ = device_.allocate(bytes);
    Accelerator* accelerator = device_.accelerator();
    if (accelerator != nullptr && accelerator->fill({device_filler_.get()}, bytes, 1)) return;
    // In parts, as the worker's memory limit is meant for the engine.
    filler_.resize(uploaded_at_once, std::byte{1});
    for (std::size_t done = 0; done < bytes; done += filler_.size()) {
      device_.upload(device_filler_.get(), done, filler_.data(),
                     std::min(filler_.size(), bytes - done));
    }
    return;
  }
  filler_.resize(2 * host().last_level_bytes, std::byte{1});
  // Read on every core, as each has caches of its own; and read only, so that no write-back of
  // ours falls into the timed call.
  parallel_ranges(std::ssize(filler_), 1 << 20, [this](std::int64_t begin, std::int64_t end) {
    [[maybe_unused]] const volatile std::uint64_t sink = digest_of(&filler_[begin], end - begin);
  });
}

}  // namespace opgauge
