#include "cases/fill/value_range.hpp"

#include <algorithm>
#include <cmath>

#include "core/error.hpp"

namespace opgauge {

ValueRange ValueRange::whole(DType dtype) {
  if (dtype == DType::boolean) return integers(0, 1);
  const auto ones = ~0ULL >> (64 - 8 * size_of(dtype));
  const auto half = static_cast<std::int64_t>(ones >> 1);
  if (is_signed_integer(dtype)) return integers(-half - 1, half);
  if (!is_floating(dtype)) return integers(0, static_cast<std::int64_t>(ones));
  // The largest finite value has all bits set but the sign and the exponent's lowest.
  const std::int64_t largest = half - static_cast<std::int64_t>(1 / epsilon_of(dtype));
  ValueRange range = integers(-largest, largest);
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
  const double smallest_normal = dtype == DType::float16   ? 0x1p-14
                                 : dtype == DType::float64 ? 0x1p-1022
                                                           : 0x1p-126;
  const double largest = std::max({std::abs(low), std::abs(high), smallest_normal});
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
