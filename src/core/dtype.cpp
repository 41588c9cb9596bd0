#include "core/dtype.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "core/error.hpp"
#include "core/text.hpp"

namespace opgauge {
namespace {

// In the order of DType; the first spelling is the name.
constexpr std::array<std::array<std::string_view, 5>, all_dtypes.size()> dtype_spellings = {{
    {"bool", "boolean"},
    {"int8", "i8"},
    {"int16", "i16", "short"},
    {"int32", "i32", "int"},
    {"int64", "i64", "long"},
    {"uint8", "u8"},
    {"uint16", "u16"},
    {"uint32", "u32"},
    {"uint64", "u64"},
    {"float16", "f16", "fp16", "half"},
    {"bfloat16", "bf16", "bfp16"},
    {"float32", "f32", "fp32", "float", "single"},
    {"float64", "f64", "fp64", "double"},
}};

template <class T>
T load_as(const void* data, std::int64_t index) {
  T value;
  std::memcpy(&value, static_cast<const char*>(data) + index * sizeof(T), sizeof(T));
  return value;
}

template <class T>
void store_as(void* data, std::int64_t index, T value) {
  std::memcpy(static_cast<char*>(data) + index * sizeof(T), &value, sizeof(T));
}

template <int MantissaBits>
std::uint16_t round_to_16_bits(double value) {
  constexpr int bias = (1 << (14 - MantissaBits)) - 1;
  constexpr std::uint64_t infinity = std::uint64_t{2 * bias + 1} << MantissaBits;
  const auto bits = std::bit_cast<std::uint64_t>(value);
  const std::uint64_t sign = (bits >> 63) << 15;
  if (std::isnan(value)) return sign | infinity | (1U << (MantissaBits - 1));

  const int exponent = static_cast<int>((bits >> 52) & 0x7ff) - 1023 + bias;
  const int dropped = 52 - MantissaBits + std::max(0, 1 - exponent);
  if (dropped > 53) return sign;
  const std::uint64_t mantissa = (bits & ((1ULL << 52) - 1)) | (1ULL << 52);
  const std::uint64_t odd = (mantissa >> dropped) & 1;
  const std::uint64_t rounded = (mantissa + (1ULL << (dropped - 1)) - 1 + odd) >> dropped;
  // The leading 1 of the mantissa, and any carry, add to the exponent field.
  const std::uint64_t field = std::max(0, exponent - 1);
  return sign | std::min(infinity, (field << MantissaBits) + rounded);
}

std::int64_t saturate(DType dtype, double value) {
  if (std::isnan(value)) return 0;
  const int bits = 8 * static_cast<int>(size_of(dtype)) - (is_signed_integer(dtype) ? 1 : 0);
  const std::uint64_t largest = ~0ULL >> (64 - bits);
  const double limit = 2.0 * static_cast<double>(1ULL << (bits - 1));
  if (value >= limit) return static_cast<std::int64_t>(largest);
  if (value >= 0) return static_cast<std::int64_t>(static_cast<std::uint64_t>(value));
  return is_signed_integer(dtype) ? static_cast<std::int64_t>(std::max(value, -limit)) : 0;
}

}  // namespace

std::string_view name_of(DType dtype) {
  return dtype_spellings[static_cast<std::size_t>(dtype)][0];
}

std::optional<DType> find_dtype(std::string_view spelling) {
  const std::string wanted = lower_case(trim(spelling));
  if (wanted.empty()) return std::nullopt;
  for (const DType dtype : all_dtypes) {
    const auto& spellings = dtype_spellings[static_cast<std::size_t>(dtype)];
    if (std::find(spellings.begin(), spellings.end(), wanted) != spellings.end()) return dtype;
  }
  return std::nullopt;
}

DType parse_dtype(std::string_view spelling) {
  if (const auto dtype = find_dtype(spelling)) return *dtype;
  std::vector<std::string> names;
  names.reserve(all_dtypes.size());
  for (const DType dtype : all_dtypes) names.emplace_back(name_of(dtype));
  fail("unknown dtype '{}'{}", spelling, suggestion(spelling, names));
}

opgauge_dtype to_abi(DType dtype) {
  const std::uint8_t code = dtype == DType::boolean    ? OPGAUGE_BOOL
                            : dtype == DType::bfloat16 ? OPGAUGE_BFLOAT
                            : is_floating(dtype)       ? OPGAUGE_FLOAT
                            : is_signed_integer(dtype) ? OPGAUGE_INT
                                                       : OPGAUGE_UINT;
  return {code, static_cast<std::uint8_t>(8 * size_of(dtype)), 1};
}

std::optional<DType> from_abi(opgauge_dtype dtype) {
  for (const DType candidate : all_dtypes) {
    const opgauge_dtype known = to_abi(candidate);
    if (known.code == dtype.code && known.bits == dtype.bits && dtype.lanes == 1) return candidate;
  }
  return std::nullopt;
}

double epsilon_of(DType dtype) {
  switch (dtype) {
    case DType::float16:
      return 0x1p-10;
    case DType::bfloat16:
      return 0x1p-7;
    case DType::float32:
      return 0x1p-23;
    case DType::float64:
      return 0x1p-52;
    default:
      return 0;
  }
}

float float16_to_float(std::uint16_t bits) {
  const std::uint32_t sign = static_cast<std::uint32_t>(bits & 0x8000) << 16;
  const std::uint32_t exponent = (bits >> 10) & 0x1f;
  const std::uint32_t mantissa = bits & 0x3ff;
  if (exponent == 0) {
    const float magnitude = static_cast<float>(mantissa) * 0x1p-24F;
    return sign != 0 ? -magnitude : magnitude;
  }
  const std::uint32_t widened = exponent == 0x1f ? 0xff : exponent + 112;
  return std::bit_cast<float>(sign | (widened << 23) | (mantissa << 13));
}

float bfloat16_to_float(std::uint16_t bits) {
  return std::bit_cast<float>(static_cast<std::uint32_t>(bits) << 16);
}

std::uint16_t to_float16(double value) {
  return round_to_16_bits<10>(value);
}

std::uint16_t to_bfloat16(double value) {
  return round_to_16_bits<7>(value);
}

double load_double(DType dtype, const void* data, std::int64_t index) {
  switch (dtype) {
    case DType::float16:
      return float16_to_float(load_as<std::uint16_t>(data, index));
    case DType::bfloat16:
      return bfloat16_to_float(load_as<std::uint16_t>(data, index));
    case DType::float32:
      return load_as<float>(data, index);
    case DType::float64:
      return load_as<double>(data, index);
    case DType::uint64:
      return static_cast<double>(load_as<std::uint64_t>(data, index));
    default:
      return static_cast<double>(load_integer(dtype, data, index));
  }
}

void store_double(DType dtype, void* data, std::int64_t index, double value) {
  switch (dtype) {
    case DType::float16:
      return store_as(data, index, to_float16(value));
    case DType::bfloat16:
      return store_as(data, index, to_bfloat16(value));
    case DType::float32:
      return store_as(data, index, static_cast<float>(value));
    case DType::float64:
      return store_as(data, index, value);
    case DType::boolean:
      return store_as<std::uint8_t>(data, index, value != 0 ? 1 : 0);
    default:
      return store_integer(dtype, data, index, saturate(dtype, value));
  }
}

std::int64_t load_integer(DType dtype, const void* data, std::int64_t index) {
  switch (dtype) {
    case DType::boolean:
      return load_as<std::uint8_t>(data, index) != 0 ? 1 : 0;
    case DType::int8:
      return load_as<std::int8_t>(data, index);
    case DType::int16:
      return load_as<std::int16_t>(data, index);
    case DType::int32:
      return load_as<std::int32_t>(data, index);
    case DType::uint8:
      return load_as<std::uint8_t>(data, index);
    case DType::uint16:
      return load_as<std::uint16_t>(data, index);
    case DType::uint32:
      return load_as<std::uint32_t>(data, index);
    case DType::int64:
    case DType::uint64:
      return load_as<std::int64_t>(data, index);
    default:
      throw std::logic_error("load_integer on a floating-point type");
  }
}

void store_integer(DType dtype, void* data, std::int64_t index, std::int64_t value) {
  if (is_floating(dtype)) return store_double(dtype, data, index, static_cast<double>(value));
  if (dtype == DType::boolean) value = value != 0 ? 1 : 0;
  switch (size_of(dtype)) {
    case 1:
      return store_as(data, index, static_cast<std::uint8_t>(value));
    case 2:
      return store_as(data, index, static_cast<std::uint16_t>(value));
    case 4:
      return store_as(data, index, static_cast<std::uint32_t>(value));
    default:
      return store_as(data, index, value);
  }
}

}  // namespace opgauge
