#include "machine/roof_loops.hpp"

#include <algorithm>
#include <cstdint>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "machine/roof_loops.cpp"
#include <hwy/foreach_target.h>
// After foreach_target.h, which must come first.
#include <hwy/cache_control.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace opgauge::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Word = std::uint32_t;
using Words = hn::ScalableTag<Word>;

// Keeps the compiler from dropping the work that made `value`, or from merging passes.
template <class Value>
void keep(Value value) {
  __asm__ volatile("" : : "m"(value) : "memory");
}

// Several streams keep more misses in flight than one.
void read_words(const Word* from, std::size_t count) {
  const Words d;
  const std::size_t lanes = Lanes(d);
  const std::size_t half = count / 2;
  auto a = Zero(d), b = a, c = a, e = a;
  for (std::size_t i = 0; i < half; i += 4 * lanes) {
    a = hn::Or(a, hn::Or(Load(d, from + i), Load(d, from + i + lanes)));
    b = hn::Or(b, hn::Or(Load(d, from + i + 2 * lanes), Load(d, from + i + 3 * lanes)));
    c = hn::Or(c, hn::Or(Load(d, from + half + i), Load(d, from + half + i + lanes)));
    e = hn::Or(e,
               hn::Or(Load(d, from + half + i + 2 * lanes), Load(d, from + half + i + 3 * lanes)));
  }
  keep(hn::GetLane(hn::SumOfLanes(d, hn::Or(hn::Or(a, b), hn::Or(c, e)))));
}

// Reads `sources` words for each one written, since loads and stores can share a cycle.
template <int sources, bool streaming>
void write_words(const Word* from, Word* to, std::size_t count) {
  const Words d;
  const std::size_t lanes = Lanes(d);
  for (std::size_t block = 0; block < count; block += 4 * lanes) {
#pragma GCC unroll 4
    for (std::size_t step = 0; step < 4; ++step) {
      const std::size_t i = block + step * lanes;
      auto value = Set(d, 7);
      if constexpr (sources > 0) value = hn::Xor(value, Load(d, from + i));
      if constexpr (sources > 1) value = hn::Xor(value, Load(d, from + count + i));
      streaming ? hn::Stream(value, d, to + i) : hn::Store(value, d, to + i);
    }
  }
}

template <bool streaming>
void vector_pass(const Traffic& traffic) {
  const auto* from = reinterpret_cast<const Word*>(traffic.read);
  auto* to = reinterpret_cast<Word*>(traffic.written);
  const std::size_t read = traffic.read_bytes / sizeof(Word);
  const std::size_t written = traffic.written_bytes / sizeof(Word);
  const std::size_t singles_and_pairs = std::min(read, written);
  const std::size_t pairs = std::min(read - singles_and_pairs, written);
  const std::size_t used = singles_and_pairs + pairs;
  write_words<2, streaming>(from, to, pairs);
  write_words<1, streaming>(from + 2 * pairs, to + pairs, singles_and_pairs - pairs);
  write_words<0, streaming>(from, to + singles_and_pairs, written - singles_and_pairs);
  read_words(from + used, read - used);
}

void library_pass(const Traffic& traffic) {
  const std::size_t copied = std::min(traffic.read_bytes, traffic.written_bytes);
  std::memcpy(traffic.written, traffic.read, copied);
  std::memset(traffic.written + copied, 7, traffic.written_bytes - copied);
  read_words(reinterpret_cast<const Word*>(traffic.read + copied),
             (traffic.read_bytes - copied) / sizeof(Word));
}

void traffic_passes(const Traffic& traffic, Stores stores, std::size_t passes) {
  for (std::size_t pass = 0; pass < passes; ++pass) {
    if (stores == Stores::cached) vector_pass<false>(traffic);
    if (stores == Stores::streaming) vector_pass<true>(traffic);
    if (stores == Stores::library) library_pass(traffic);
    keep(traffic.written);
  }
  if (stores == Stores::streaming) hwy::FlushStream();
}

// Enough independent chains to hide the latency, and few enough for sixteen registers.
template <class Number, class... Chains>
double run_chains(std::size_t steps, Chains... chains) {
  const hn::ScalableTag<Number> d;
  const volatile Number tiny = 1e-12F;
  const auto factor = Set(d, tiny);
  for (std::size_t step = 0; step < steps; ++step)
    ((chains = hn::MulAdd(chains, factor, chains)), ...);
  auto sum = Zero(d);
  ((sum = hn::Add(sum, chains)), ...);
  keep(hn::GetLane(hn::SumOfLanes(d, sum)));
  return 2.0 * sizeof...(chains) * Lanes(d) * steps;
}

template <class Number>
double arithmetic_on(std::size_t steps) {
  const hn::ScalableTag<Number> d;
  return run_chains<Number>(steps, Set(d, 1), Set(d, 2), Set(d, 3), Set(d, 4), Set(d, 5), Set(d, 6),
                            Set(d, 7), Set(d, 8), Set(d, 9), Set(d, 10), Set(d, 11), Set(d, 12));
}

double arithmetic(std::size_t element_bytes, std::size_t steps) {
  return element_bytes == 8 ? arithmetic_on<double>(steps) : arithmetic_on<float>(steps);
}

}  // namespace opgauge::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace opgauge {

HWY_EXPORT(traffic_passes);
HWY_EXPORT(arithmetic);

void move_traffic(const Traffic& traffic, Stores stores, std::size_t passes) {
  HWY_DYNAMIC_DISPATCH(traffic_passes)(traffic, stores, passes);
}

double multiply_and_add(std::size_t element_bytes, std::size_t steps) {
  return HWY_DYNAMIC_DISPATCH(arithmetic)(element_bytes, steps);
}

}  // namespace opgauge
#endif
