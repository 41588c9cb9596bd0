// Counter-based random numbers: the same on every machine, in any order, on any thread.
// They are inlined by force, as some loops over tensors lie in code that is optimised little.
#pragma once

#include <cstdint>

namespace opgauge {

// SplitMix64's finaliser: a bijection that spreads each input bit over the whole word.
[[gnu::always_inline]] constexpr std::uint64_t mix_bits(std::uint64_t x) {
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
  x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
  return x ^ (x >> 31);
}

// Word `index` of the stream `seed`. Also serves to derive one seed from another.
[[gnu::always_inline]] constexpr std::uint64_t random_bits(std::uint64_t seed,
                                                           std::uint64_t index) {
  constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15;
  return mix_bits(mix_bits(seed + golden_ratio) + (index + 1) * golden_ratio);
}

// In [0, 1).
[[gnu::always_inline]] constexpr double random_unit(std::uint64_t seed, std::uint64_t index) {
  return static_cast<double>(random_bits(seed, index) >> 11) * 0x1p-53;
}

// Maps random bits evenly to [0, last].
constexpr std::uint64_t scale_bits(std::uint64_t bits, std::uint64_t last) {
  return static_cast<std::uint64_t>((static_cast<__uint128_t>(bits) * last + bits) >> 64);
}

}  // namespace opgauge
