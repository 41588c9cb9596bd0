// Each position gets a key's number, and each number a code of its own. The code's digits are the
// slice's first elements after any shared prefix,
// so slices differ whatever the rest of them holds.
#include "cases/fill/keys.hpp"

#include <algorithm>
#include <bit>
#include <limits>

#include "cases/fill/portable_math.hpp"
#include "core/blocks.hpp"
#include "core/random.hpp"

namespace opgauge {
namespace {

// A random bijection on [0, last] that needs no table.
class Shuffle {
 public:
  Shuffle(std::uint64_t last, std::uint64_t seed)
      : last_(last),
        mask_(~0ULL >> std::countl_zero(last | 1)),
        shift_((std::popcount(mask_) + 1) / 2) {
    for (std::size_t i = 0; i < keys_.size(); ++i) keys_[i] = random_bits(seed, i);
  }

  // Every step is a bijection on the masked bits; walking on from a value that is too large keeps
  // it one on the range.
  std::uint64_t operator()(std::uint64_t x) const {
    do {
      for (const std::uint64_t key : keys_) {
        x = (x * 0xbf58476d1ce4e5b9 + key) & mask_;
        x ^= x >> shift_;
      }
    } while (x > last_);
    return x;
  }

 private:
  std::uint64_t last_;
  std::uint64_t mask_;
  int shift_;
  std::array<std::uint64_t, 4> keys_{};
};

// Ranks from 0, by Hoermann and Derflinger's rejection-inversion.
class ZipfRanks {
 public:
  ZipfRanks(std::int64_t count, double exponent)
      : count_(static_cast<double>(count)),
        exponent_(exponent),
        rise_(std::abs(1 - exponent) < 1e-6 ? 0 : 1 - exponent),
        low_(area(1.5) - 1),
        high_(area(count_ + 0.5)),
        sure_(2 - inverse_area(area(2.5) - weight(2))) {}

  std::uint64_t operator()(std::uint64_t seed) const {
    for (std::uint64_t attempt = 0;; ++attempt) {
      const double u = low_ + (high_ - low_) * random_unit(seed, attempt);
      const double x = inverse_area(u);
      const double rank = std::clamp(std::floor(x + 0.5), 1.0, count_);
      if (rank - x <= sure_ || u >= area(rank + 0.5) - weight(rank)) {
        return static_cast<std::uint64_t>(rank) - 1;
      }
    }
  }

 private:
  double weight(double x) const { return portable::exp(-exponent_ * portable::log(x)); }
  double area(double x) const {
    return rise_ == 0 ? portable::log(x) : portable::exp(rise_ * portable::log(x)) / rise_;
  }
  double inverse_area(double y) const {
    return portable::exp(rise_ == 0 ? y : portable::log(std::max(y * rise_, 1e-300)) / rise_);
  }

  double count_;
  double exponent_;
  double rise_;
  double low_;
  double high_;
  double sure_;
};

// The tensor as [outer, positions, inner], and how many elements of a slice fit in a 64-bit code.
struct Slicing {
  std::int64_t positions = 1;
  std::int64_t inner = 1;
  std::int64_t slice_size = 1;
  std::int64_t digits = 0;
  std::uint64_t last_code = 0;
};

Slicing slicing_of(const fills::Keys& keys, std::span<const std::int64_t> shape) {
  Slicing slicing{.positions = element_count(shape)};
  if (keys.axis) {
    slicing.positions = shape[*keys.axis];
    slicing.inner = element_count(shape.subspan(*keys.axis + 1));
    slicing.slice_size = slicing.inner * element_count(shape.first(*keys.axis));
  }
  const __uint128_t base = static_cast<__uint128_t>(keys.range.last()) + 1;
  __uint128_t codes = 1;
  while (slicing.digits < std::min<std::int64_t>(slicing.slice_size - keys.shared_prefix, 64) &&
         codes <= (static_cast<__uint128_t>(1) << 64) / base) {
    codes *= base;
    ++slicing.digits;
  }
  slicing.last_code = static_cast<std::uint64_t>(codes - 1);
  return slicing;
}

// Fills `codes`, which has one element per position, with convert(that position's code).
template <class Convert>
void fill_with_codes(Tensor& codes, const fills::Keys& keys, std::uint64_t last_code,
                     std::uint64_t seed, Convert convert) {
  using Order = fills::Keys::Order;
  const std::uint64_t count = keys.count;
  const std::uint64_t positions = codes.size();
  const Shuffle code_of(last_code, random_bits(seed, 0));
  const std::uint64_t draws = random_bits(seed, 1);
  const auto fill = [&](auto code_at) {
    fill_with_words(codes, by_index([&](std::uint64_t i) { return convert(code_at(i)); }));
  };
  const auto run_at = [&](std::uint64_t i) {
    return static_cast<std::uint64_t>(static_cast<__uint128_t>(i) * count / positions);
  };

  if (keys.order == Order::zipf) {
    const ZipfRanks rank_of(keys.count, keys.exponent);
    fill([&](std::uint64_t i) {
      return code_of(std::min(rank_of(random_bits(draws, i)), count - 1));
    });
  } else if (keys.order == Order::runs) {
    fill([&](std::uint64_t i) { return code_of(run_at(i)); });
  } else if (keys.order == Order::sorted) {
    Tensor table = Tensor::uninitialized(DType::uint64, {keys.count});
    fill_with_words(table, by_index(code_of));
    auto* sorted = table.data<std::uint64_t>();
    std::sort(sorted, sorted + count);
    fill([&](std::uint64_t i) { return sorted[run_at(i)]; });
  } else {
    // `count` of the positions take one key each, and the others draw freely.
    const Shuffle place_of(positions - 1, random_bits(seed, 2));
    fill([&](std::uint64_t i) {
      const std::uint64_t place = place_of(i);
      return code_of(place < count ? place : scale_bits(random_bits(draws, i), count - 1));
    });
  }
}

}  // namespace

std::int64_t possible_keys(const fills::Keys& keys, const Shape& shape) {
  constexpr std::uint64_t most = std::numeric_limits<std::int64_t>::max() - 1;
  return static_cast<std::int64_t>(std::min(slicing_of(keys, shape).last_code, most) + 1);
}

void fill_with_keys(Tensor& tensor, const fills::Keys& keys, std::uint64_t seed) {
  const Slicing slicing = slicing_of(keys, tensor.shape());
  const ValueRange range = keys.range;
  if (slicing.slice_size == 1 && keys.shared_prefix == 0) {
    return fill_with_codes(tensor, keys, slicing.last_code, seed,
                           [&](std::uint64_t code) { return range.bits(code); });
  }

  Tensor codes = Tensor::uninitialized(DType::uint64, {slicing.positions});
  fill_with_codes(codes, keys, slicing.last_code, seed, [](std::uint64_t code) { return code; });
  std::vector<std::uint64_t> digit_weights(slicing.digits, 1);
  for (std::int64_t digit = slicing.digits - 1; digit-- > 0;) {
    digit_weights[digit] = digit_weights[digit + 1] * (range.last() + 1);
  }
  const std::uint64_t tails = random_bits(seed, 3);
  const auto number_at = [&](std::uint64_t code, std::int64_t element) {
    if (element < keys.shared_prefix) return scale_bits(random_bits(~tails, element), range.last());
    element -= keys.shared_prefix;
    if (element >= slicing.digits)
      return scale_bits(random_bits(tails + code, element), range.last());
    const std::uint64_t leading = code / digit_weights[element];
    return element == 0 ? leading : leading % (range.last() + 1);
  };
  fill_with_words(tensor, [&](std::int64_t first, std::span<std::uint64_t> block) {
    std::int64_t column = first % slicing.inner;
    std::int64_t position = first / slicing.inner % slicing.positions;
    std::int64_t outer = first / slicing.inner / slicing.positions;
    for (std::uint64_t& word : block) {
      const std::uint64_t code = codes.data<std::uint64_t>()[position];
      word = range.bits(number_at(code, outer * slicing.inner + column));
      if (++column < slicing.inner) continue;
      column = 0;
      if (++position < slicing.positions) continue;
      position = 0;
      ++outer;
    }
  });
}

}  // namespace opgauge
