// Other keys for a Unique case.
#include <algorithm>

#include "core/parallel.hpp"
#include "core/random.hpp"
#include "ops/unique/bits.hpp"
#include "ops/unique/unique.hpp"

namespace opgauge {
namespace {

// From 1 to `room`, and small beside the keys' span unless that is tiny.
std::uint64_t draw_shift(std::uint64_t room, std::uint64_t span, std::uint64_t seed) {
  return 1 + random_bits(seed, 0) % std::min(room, std::max<std::uint64_t>(span / 8, 64));
}

// Whole numbers stay whole, since a kernel may rightly treat them as integers.
std::optional<Tensor> shift_whole_floats(const Tensor& x, std::uint64_t seed) {
  const double limit = 2 / epsilon_of(x.dtype());
  double low = limit;
  double high = -limit;
  for (std::int64_t i = 0; i < x.size(); ++i) {
    const double value = x.get(i);
    if (!std::isfinite(value)) continue;
    if (value != std::trunc(value) || std::abs(value) >= limit) return std::nullopt;
    low = std::min(low, value);
    high = std::max(high, value);
  }
  if (low > high) return std::nullopt;
  const auto shift = static_cast<double>(draw_shift(limit - std::max(high, 0.0), high - low, seed));
  Tensor fresh = Tensor::uninitialized(x.dtype(), x.shape());
  for (std::int64_t i = 0; i < x.size(); ++i) fresh.set(i, x.get(i) + shift);
  return fresh;
}

// Moves integers, or the magnitudes of floats, all by the same number of steps. Values at the ends
// of the type have nowhere to go and stay, as do zeros, infinities and NaN among floats.
std::optional<Tensor> shift_bit_patterns(const Tensor& x, std::uint64_t seed) {
  const ElementBits format(x.dtype());
  const bool floating = is_floating(x.dtype());
  const std::uint64_t top = floating ? format.infinity - 1 : format.all;
  const std::uint64_t flip = is_signed_integer(x.dtype()) ? format.sign : 0;
  const std::uint64_t kept = floating ? ~format.sign : format.all;
  const auto position = [&](std::uint64_t bits) { return (bits ^ flip) & kept; };
  const auto moves = [&](std::uint64_t at) { return at < top && (at > 0 || !floating); };
  std::uint64_t low = top;
  std::uint64_t high = 0;
  for (std::int64_t i = 0; i < x.size(); ++i) {
    if (const std::uint64_t at = position(format.load(x, i)); moves(at)) {
      low = std::min(low, at);
      high = std::max(high, at);
    }
  }
  if (low > high) return std::nullopt;
  // A float's pattern is a logarithm: a quarter of an octave keeps the range alike.
  const std::uint64_t span = floating ? 2ULL << std::countr_zero(format.infinity) : high - low;
  const bool upward = high + 1 < top;
  if (!upward && low < 2) return std::nullopt;
  const std::uint64_t shift =
      upward ? draw_shift(top - 1 - high, span, seed) : -draw_shift(low - 1, span, seed);
  Tensor fresh = Tensor::uninitialized(x.dtype(), x.shape());
  parallel_ranges(x.size(), 1 << 16, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t i = begin; i < end; ++i) {
      const std::uint64_t bits = format.load(x, i);
      format.store(fresh, i, moves(position(bits)) ? bits + shift : bits);
    }
  });
  return fresh;
}

constexpr int varied_bits = 5;
constexpr std::uint64_t probing_key_count = 1 << (2 * varied_bits);

// Keys that share all but their lowest and highest bits. Key 1 differs from key 0 in the lowest bit
// alone and key 2 in the highest alone, so that even a short input holds both kinds of pair.
std::vector<std::uint64_t> near_keys(const Tensor& x, std::uint64_t seed) {
  const ElementBits format(x.dtype());
  std::uint64_t base = mix_bits(seed) & format.all;
  if (is_floating(x.dtype())) {
    // An exponent that ends in binary 10 is finite, and normal, whatever its upper bits are.
    const std::uint64_t exponent_one = 1ULL << std::countr_zero(format.infinity);
    base = (base & ~exponent_one) | exponent_one << 1;
  }
  std::vector<std::uint64_t> keys(probing_key_count, base);
  for (std::uint64_t key = 0; key < keys.size(); ++key) {
    for (int bit = 0; bit < varied_bits; ++bit) {
      keys[key] ^= (key >> (2 * bit) & 1) << bit;
      keys[key] ^= (key >> (2 * bit + 1) & 1) << (format.width - 1 - bit);
    }
    if (x.dtype() == DType::boolean) keys[key] &= 1;
  }
  for (std::int64_t i = 0; i < x.size() && is_floating(x.dtype()); ++i) {
    if (format.is_nan(format.load(x, i))) keys[3] = format.load(x, i);
  }
  return keys;
}

}  // namespace

std::optional<Tensor> relabel_unique_keys(const Call& call, std::uint64_t seed) {
  const Tensor& x = call.inputs[0].value();
  if (x.dtype() == DType::boolean) return std::nullopt;
  if (is_floating(x.dtype())) {
    if (auto whole = shift_whole_floats(x, seed)) return whole;
  }
  return shift_bit_patterns(x, seed);
}

std::optional<Tensor> probing_unique_keys(const Call& call, std::uint64_t seed) {
  const Tensor& x = call.inputs[0].value();
  if (x.size() == 0) return std::nullopt;
  const ElementBits format(x.dtype());
  const std::vector<std::uint64_t> keys = near_keys(x, seed);
  const AxisSplit slices = unique_geometry(call.node, call.operands).slices;
  const std::int64_t length = slices.outer * slices.inner;
  const auto groups = std::clamp<std::uint64_t>(slices.extent / 2, 3, probing_key_count);
  Tensor fresh = Tensor::uninitialized(x.dtype(), x.shape());
  parallel_ranges(slices.outer * slices.extent, 65536 / slices.inner, [&](auto begin, auto end) {
    for (std::int64_t run = begin; run < end; ++run) {
      const std::uint64_t group = random_bits(seed, run % slices.extent) % groups;
      for (std::int64_t inner = 0; inner < slices.inner; ++inner) {
        // Longer slices come in families of four that differ only in their last element.
        const std::int64_t place = run / slices.extent * slices.inner + inner;
        const std::uint64_t key = length == 1           ? group
                                  : place == length - 1 ? group % 4
                                                        : random_bits(seed + 1 + group / 4, place);
        format.store(fresh, run * slices.inner + inner, keys[key % probing_key_count]);
      }
    }
  });
  return fresh;
}

}  // namespace opgauge
