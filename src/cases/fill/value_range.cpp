#include "cases/fill/value_range.hpp"

#include <algorithm>
#include <cmath>

#include "core/error.hpp"
#include "core/small_float.hpp"

namespace opgauge {
namespace {

// For a type that is an exponent alone, whose bits count upward with its values.
ValueRange powers_of_two(DType dtype, double low, double high) {
  const int bias = info_of(dtype).exponent_bias;
  const double first = std::ceil(std::log2(std::max(low, lowest_of(dtype)))) + bias;
  const double last = std::floor(std::log2(std::min(high, largest_of(dtype)))) + bias;
  if (!(first <= last)) fail("no {} value lies between {} and {}", name_of(dtype), low, high);
  return ValueRange::integers(static_cast<std::int64_t>(first), static_cast<std::int64_t>(last));
}

}  // namespace

ValueRange ValueRange::whole(DType dtype) {
  if (dtype == DType::boolean) return integers(0, 1);
  const auto ones = ~0ULL >> (64 - bit_size_of(dtype));
  const auto half = static_cast<std::int64_t>(ones >> 1);
  if (is_signed_integer(dtype)) return integers(-half - 1, half);
  if (!is_floating(dtype)) return integers(0, static_cast<std::int64_t>(ones));
  const auto largest = static_cast<std::int64_t>(largest_finite_bits(info_of(dtype)));
  ValueRange range = integers(lowest_of(dtype) < 0 ? -largest : 0, largest);
  range.spacing_ = Spacing::every_float;
  range.dtype_ = dtype;
  return range;
}

ValueRange ValueRange::integers(std::int64_t low, std::int64_t high) {
  ValueRange range;
  range.first_ = low;
  range.last_ = static_cast<std::uint64_t>(high) - static_cast<std::uint64_t>(low);
  return range;
}

ValueRange ValueRange::reals(DType dtype, double low, double high) {
  if (info_of(dtype).mantissa_bits == 0) return powers_of_two(dtype, low, high);
  const double largest = std::max({std::abs(low), std::abs(high), least_normal_of(dtype)});
  const double step = std::ldexp(epsilon_of(dtype), std::ilogb(largest));
  const auto first = static_cast<std::int64_t>(std::ceil(low / step));
  const auto last = static_cast<std::int64_t>(std::floor(high / step));
  if (last < first) fail("no {} value lies between {} and {}", name_of(dtype), low, high);
  ValueRange range = integers(first, last);
  range.spacing_ = Spacing::even_floats;
  range.dtype_ = dtype;
  range.step_ = step;
  return range;
}

}  // namespace opgauge
