// Keys: each element as a signed integer that has the element's order and equalities.
// All the methods work on int32 and int64 keys alone.
#pragma once

#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>

#include "opgauge/tensor.hpp"

namespace opgauge::kernels {

template <class Stored>
using KeyFor = std::conditional_t<sizeof(Stored) == 8, std::int64_t, std::int32_t>;

template <class Integer>
struct IntegerCodec {
  using Stored = Integer;
  using Key = KeyFor<Stored>;
  static constexpr Key flip =
      std::is_same_v<Stored, std::make_unsigned_t<Key>> ? std::numeric_limits<Key>::min() : 0;
  static Key encode(Stored value) { return static_cast<Key>(value) ^ flip; }
  static Stored decode(Key key) { return static_cast<Stored>(key ^ flip); }
};

// Both zeros give 0, and every NaN the key after infinity's.
template <class Bits, Bits infinity>
struct FloatCodec {
  using Stored = Bits;
  using Key = KeyFor<Stored>;
  static Key encode(Stored bits) {
    const Key magnitude = bits & std::numeric_limits<Bits>::max();
    const Key key = bits < 0 ? -magnitude : magnitude;
    return magnitude > infinity ? infinity + 1 : key;
  }
  static Stored decode(Key key) {
    return static_cast<Stored>(key < 0 ? -key | std::numeric_limits<Bits>::min() : key);
  }
};

struct BooleanCodec {
  using Stored = std::uint8_t;
  using Key = std::int32_t;
  static Key encode(Stored byte) { return byte != 0; }
  static Stored decode(Key key) { return static_cast<Stored>(key); }
};

// Calls use(codec) with the dtype's codec.
template <class Use>
[[gnu::always_inline]] inline auto with_codec(DType dtype, const Use& use) {
  // clang-format off
  switch (dtype) {
    case DType::boolean:  return use(BooleanCodec{});
    case DType::int8:     return use(IntegerCodec<std::int8_t>{});
    case DType::int16:    return use(IntegerCodec<std::int16_t>{});
    case DType::int32:    return use(IntegerCodec<std::int32_t>{});
    case DType::int64:    return use(IntegerCodec<std::int64_t>{});
    case DType::uint8:    return use(IntegerCodec<std::uint8_t>{});
    case DType::uint16:   return use(IntegerCodec<std::uint16_t>{});
    case DType::uint32:   return use(IntegerCodec<std::uint32_t>{});
    case DType::uint64:   return use(IntegerCodec<std::uint64_t>{});
    case DType::float16:  return use(FloatCodec<std::int16_t, 0x7c00>{});
    case DType::bfloat16: return use(FloatCodec<std::int16_t, 0x7f80>{});
    case DType::float32:  return use(FloatCodec<std::int32_t, 0x7f800000>{});
    default:              return use(FloatCodec<std::int64_t, 0x7ff0000000000000>{});
  }
  // clang-format on
}

// Calls use(word) with an unsigned integer of 1, 2, 4 or 8 bytes.
template <class Use>
void with_width(std::size_t bytes, const Use& use) {
  if (bytes == 1) return use(std::uint8_t{});
  if (bytes == 2) return use(std::uint16_t{});
  if (bytes == 4) return use(std::uint32_t{});
  use(std::uint64_t{});
}

// Inputs need not be aligned.
template <class Stored>
Stored load_stored(const std::byte* address) {
  Stored value;
  std::memcpy(&value, address, sizeof value);
  return value;
}

inline std::int64_t key_at(DType dtype, const std::byte* address) {
  return with_codec(dtype, [address]<class Codec>(Codec) -> std::int64_t {
    return Codec::encode(load_stored<typename Codec::Stored>(address));
  });
}

// For a floating dtype.
inline std::int64_t nan_key(DType dtype) {
  constexpr std::int64_t all_ones = -1;
  return key_at(dtype, reinterpret_cast<const std::byte*>(&all_ones));
}

// The dtype whose elements are their own keys.
template <class Key>
inline constexpr DType key_dtype = sizeof(Key) == 8 ? DType::int64 : DType::int32;

}  // namespace opgauge::kernels
