// Between float types, by way of float32. The loops have no branches, so the compiler vectorises.
#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "kernels/common/targets.hpp"
#include "kernels/copy/byte_floats.hpp"
#include "kernels/copy/convert.hpp"
#include "machine/dispatch.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/copy/convert_simd.cpp"
#include <hwy/foreach_target.h>
// After foreach_target.h, which must come first.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace opgauge::kernels::HWY_NAMESPACE {
namespace floats {

using std::uint16_t, std::uint32_t, std::uint8_t;

constexpr uint32_t sign_bit = 0x80000000;
constexpr uint32_t infinity = 0x7f800000;

template <class From, class Convert>
HWY_INLINE void each(const std::byte* HWY_RESTRICT from, std::byte* HWY_RESTRICT to,
                     std::int64_t count, Convert convert) {
  for (std::int64_t i = 0; i < count; ++i) {
    From value;
    std::memcpy(&value, from + i * sizeof value, sizeof value);
    const auto converted = convert(value);
    std::memcpy(to + i * sizeof converted, &converted, sizeof converted);
  }
}

HWY_INLINE uint32_t choose(bool condition, uint32_t yes, uint32_t no) {
  const uint32_t mask = -static_cast<uint32_t>(condition);
  return (yes & mask) | (no & ~mask);
}

HWY_INLINE uint32_t widen_half(uint16_t half) {
  const uint32_t fields = (half & 0x7fffU) << 13;
  const float subnormal = static_cast<float>(half & 0x3ff) * 0x1p-24F;
  const uint32_t magnitude = choose(fields >= 0x0f800000, fields | infinity, fields + (112U << 23));
  return choose(fields < 0x00800000, std::bit_cast<uint32_t>(subnormal), magnitude) |
         (half & 0x8000U) << 16;
}

HWY_INLINE uint16_t narrow_to_half(uint32_t bits) {
  const uint32_t magnitude = bits & ~sign_bit;
  // Beside one half, a float's last place is worth the least subnormal: the addition rounds.
  const uint32_t subnormal =
      std::bit_cast<uint32_t>(std::bit_cast<float>(magnitude) + 0.5F) - 0x3f000000;
  const uint32_t normal = (magnitude - (112U << 23) + 0xfff + (magnitude >> 13 & 1)) >> 13;
  const uint32_t finite = choose(magnitude < 113U << 23, subnormal, std::min(normal, 0x7c00U));
  return choose(magnitude > infinity, 0x7e00, finite) | (bits & sign_bit) >> 16;
}

HWY_INLINE uint16_t narrow_to_bfloat16(uint32_t bits) {
  return choose((bits & ~sign_bit) > infinity, bits | 0x00400000,
                bits + 0x7fff + (bits >> 16 & 1)) >>
         16;
}

// An inexact result gets an odd last bit, so that rounding it again gives what one rounding does.
HWY_INLINE uint32_t round_to_odd(double value) {
  const auto nearest = static_cast<float>(value);
  const uint32_t truncated =
      std::bit_cast<uint32_t>(nearest) - (std::abs(double{nearest}) > std::abs(value));
  return truncated | (double{nearest} != value);
}

inline void widen(DType dtype, const std::byte* from, std::byte* to, std::int64_t count,
                  bool rounds_again) {
  if (dtype == DType::float64 && rounds_again) {
    each<double>(from, to, count, [](double value) HWY_ATTR { return round_to_odd(value); });
  } else if (dtype == DType::float64) {
    each<double>(from, to, count, [](double value) HWY_ATTR { return static_cast<float>(value); });
  } else if (dtype == DType::float16) {
    each<uint16_t>(from, to, count, [](uint16_t bits) HWY_ATTR { return widen_half(bits); });
  } else if (dtype == DType::bfloat16) {
    each<uint16_t>(from, to, count, [](uint16_t bits) HWY_ATTR { return uint32_t{bits} << 16; });
  } else {
    const float* const values = values_of_byte_float(dtype);
    each<uint8_t>(from, to, count, [=](uint8_t bits) HWY_ATTR { return values[bits]; });
  }
}

inline void narrow(const std::byte* from, DType dtype, std::byte* to, std::int64_t count) {
  if (dtype == DType::float64) {
    each<float>(from, to, count, [](float value) HWY_ATTR { return double{value}; });
  } else if (dtype == DType::float16) {
    each<uint32_t>(from, to, count, [](uint32_t bits) HWY_ATTR { return narrow_to_half(bits); });
  } else if (dtype == DType::bfloat16) {
    each<uint32_t>(from, to, count,
                   [](uint32_t bits) HWY_ATTR { return narrow_to_bfloat16(bits); });
  } else {
    // Rounded to odd, the upper half of a float says all that a float of 8 bits can tell.
    const uint8_t* const codes = codes_of_byte_float(dtype);
    each<uint32_t>(from, to, count, [=](uint32_t bits) HWY_ATTR {
      return codes[bits >> 16 | ((bits & 0xffff) != 0)];
    });
  }
}

}  // namespace floats

void convert_by_way_of_float32(DType from_dtype, const std::byte* from, DType to_dtype,
                               std::byte* to, std::int64_t count) {
  if (from_dtype == DType::float32) return floats::narrow(from, to_dtype, to, count);
  if (to_dtype == DType::float32) return floats::widen(from_dtype, from, to, count, false);
  constexpr std::int64_t step = 1024;
  alignas(64) std::byte wide[step * sizeof(float)];
  for (std::int64_t done = 0; done < count; done += step) {
    const std::int64_t length = std::min(step, count - done);
    floats::widen(from_dtype, from + done * size_of(from_dtype), wide, length, true);
    floats::narrow(wide, to_dtype, to + done * size_of(to_dtype), length);
  }
}

}  // namespace opgauge::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace opgauge::kernels {

HWY_EXPORT(convert_by_way_of_float32);

void convert_floats(DType from_dtype, const std::byte* from, DType to_dtype, std::byte* to,
                    std::int64_t count) {
  apply_cpu_mask_to_dispatch();
  HWY_DYNAMIC_DISPATCH(convert_by_way_of_float32)(from_dtype, from, to_dtype, to, count);
}

}  // namespace opgauge::kernels
#endif
