// One codec for all floating-point types of up to 16 bits, driven by their rows in the dtype table.
// It is inline, so that a caller with a constant dtype gets code for that type alone.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>

#include "opgauge/dtype.hpp"

namespace opgauge {

// These two take every floating-point type. The first is 0 for a type without a sign.
constexpr std::uint64_t sign_bit_of(const DTypeInfo& type) {
  const int magnitude_bits = type.exponent_bits + type.mantissa_bits;
  return magnitude_bits < type.bits ? 1ULL << magnitude_bits : 0;
}

constexpr std::uint64_t largest_finite_bits(const DTypeInfo& type) {
  const std::uint64_t ones = (1ULL << (type.exponent_bits + type.mantissa_bits)) - 1;
  if (type.specials == DTypeInfo::ieee) return ones - (1ULL << type.mantissa_bits);
  return type.specials == DTypeInfo::nan_on_top ? ones - 1 : ones;
}

[[gnu::always_inline]] inline double decode_small_float(const DTypeInfo& type, std::uint64_t bits) {
  const std::uint64_t sign = bits & sign_bit_of(type);
  const std::uint64_t magnitude = bits ^ sign;
  const double one = sign != 0 ? -1 : 1;
  if (type.specials == DTypeInfo::nan_at_minus_zero && sign != 0 && magnitude == 0) return NAN;
  if (magnitude > largest_finite_bits(type)) {
    const bool infinite =
        type.specials == DTypeInfo::ieee && magnitude == largest_finite_bits(type) + 1;
    return std::copysign(infinite ? INFINITY : NAN, one);
  }
  const auto with_exponent = [&](std::uint64_t fields) {
    const std::uint64_t rebias = static_cast<std::uint64_t>(1023 - type.exponent_bias) << 52;
    return std::bit_cast<double>((fields << (52 - type.mantissa_bits)) + rebias);
  };
  const std::uint64_t least_normal = 1ULL << type.mantissa_bits;
  if (magnitude >= least_normal || type.mantissa_bits == 0) return one * with_exponent(magnitude);
  return one * (with_exponent(least_normal + magnitude) - with_exponent(least_normal));
}

// Rounds once, to nearest even. Too large a value becomes infinity, else NaN, else the largest.
[[gnu::always_inline]] inline std::uint64_t encode_small_float(const DTypeInfo& type,
                                                               double value) {
  const std::uint64_t sign = std::signbit(value) ? sign_bit_of(type) : 0;
  // In a type with one zero, this is the sign bit alone: its NaN.
  const std::uint64_t beyond = largest_finite_bits(type) + 1;
  if (std::isnan(value) || (sign_bit_of(type) == 0 && value <= 0)) {
    if (type.specials == DTypeInfo::none) return 0;
    const std::uint64_t quiet = (1ULL << type.mantissa_bits) / 2;
    return sign | beyond | (type.specials == DTypeInfo::ieee ? quiet : 0);
  }

  const auto bits = std::bit_cast<std::uint64_t>(value);
  const int exponent = static_cast<int>((bits >> 52) & 0x7ff) - 1023 + type.exponent_bias;
  const bool has_subnormals = type.mantissa_bits > 0;
  if (!has_subnormals && exponent < 0) return 0;
  const int shortfall = has_subnormals ? std::max(0, 1 - exponent) : 0;
  const int dropped = std::min(52 - type.mantissa_bits + shortfall, 54);
  const std::uint64_t mantissa = (bits & ((1ULL << 52) - 1)) | (1ULL << 52);
  const std::uint64_t odd = (mantissa >> dropped) & 1;
  const std::uint64_t rounded = (mantissa + (1ULL << (dropped - 1)) - 1 + odd) >> dropped;
  // The leading 1 of the mantissa, and any carry, add to the exponent field.
  const auto field = static_cast<std::uint64_t>(exponent + shortfall - 1);
  const std::uint64_t limit = type.specials == DTypeInfo::none ? beyond - 1 : beyond;
  const std::uint64_t magnitude = std::min(limit, (field << type.mantissa_bits) + rounded);
  return magnitude == 0 && type.specials == DTypeInfo::nan_at_minus_zero ? 0 : sign | magnitude;
}

}  // namespace opgauge
