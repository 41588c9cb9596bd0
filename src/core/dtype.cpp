#include "core/dtype.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "core/error.hpp"
#include "core/small_float.hpp"
#include "core/text.hpp"

namespace opgauge {
namespace {

static_assert(std::ranges::all_of(dtype_table, [](const DTypeInfo& type) {
  return &info_of(type.dtype) == &type;
}));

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

std::int64_t saturate(DType dtype, double value) {
  if (std::isnan(value)) return 0;
  const int bits = bit_size_of(dtype) - (is_signed_integer(dtype) ? 1 : 0);
  const std::uint64_t largest = ~0ULL >> (64 - bits);
  const double limit = 2.0 * static_cast<double>(1ULL << (bits - 1));
  if (value >= limit) return static_cast<std::int64_t>(largest);
  if (value >= 0) return static_cast<std::int64_t>(static_cast<std::uint64_t>(value));
  return is_signed_integer(dtype) ? static_cast<std::int64_t>(std::max(value, -limit)) : 0;
}

}  // namespace

std::string_view name_of(DType dtype) {
  return info_of(dtype).name;
}

std::optional<DType> find_dtype(std::string_view spelling) {
  const std::string wanted = lower_case(trim(spelling));
  if (wanted.empty()) return std::nullopt;
  for (const DTypeInfo& type : dtype_table) {
    if (type.name == wanted) return type.dtype;
  }
  for (const DTypeInfo& type : dtype_table) {
    if (std::ranges::count(split(type.other_names, ','), wanted) > 0) return type.dtype;
  }
  return std::nullopt;
}

DType parse_dtype(std::string_view spelling) {
  if (const auto dtype = find_dtype(spelling)) return *dtype;
  std::vector<std::string> names;
  names.reserve(dtype_table.size());
  for (const DTypeInfo& type : dtype_table) names.emplace_back(type.name);
  fail("unknown dtype '{}'{}", spelling, suggestion(spelling, names));
}

DType from_onnx(std::int64_t number) {
  const auto* row = std::ranges::find(dtype_table, number, &DTypeInfo::onnx_number);
  if (row == dtype_table.end()) fail<Declined>("opgauge has no dtype of ONNX's number {}", number);
  return row->dtype;
}

opgauge_dtype to_abi(DType dtype) {
  const DTypeInfo& type = info_of(dtype);
  return {static_cast<std::uint8_t>(type.dlpack_code), static_cast<std::uint8_t>(type.bits), 1};
}

std::optional<DType> from_abi(opgauge_dtype dtype) {
  for (const DTypeInfo& type : dtype_table) {
    if (type.dlpack_code == dtype.code && type.bits == dtype.bits && dtype.lanes == 1) {
      return type.dtype;
    }
  }
  return std::nullopt;
}

double epsilon_of(DType dtype) {
  const int mantissa_bits = info_of(part_of(dtype)).mantissa_bits;
  return is_inexact(dtype) ? 1 / static_cast<double>(1ULL << mantissa_bits) : 0;
}

double least_normal_of(DType dtype) {
  const DTypeInfo& type = info_of(dtype);
  return std::ldexp(type.mantissa_bits > 0 ? 2.0 : 1.0, -type.exponent_bias);
}

double lowest_of(DType dtype) {
  if (is_signed_integer(dtype)) return -std::ldexp(1.0, bit_size_of(dtype) - 1);
  if (!is_inexact(dtype)) return 0;
  return sign_bit_of(info_of(part_of(dtype))) != 0 ? -largest_of(dtype) : least_normal_of(dtype);
}

double largest_of(DType dtype) {
  const DType part = part_of(dtype);
  std::uint64_t bits = is_floating(part) ? largest_finite_bits(info_of(part)) : 0;
  if (!is_floating(part)) store_double(part, &bits, 0, INFINITY);
  return load_double(part, &bits, 0);
}

double load_double(DType dtype, const void* data, std::int64_t index) {
  switch (dtype) {
    case DType::float16:
      return decode_small_float(info_of(DType::float16), load_as<std::uint16_t>(data, index));
    case DType::bfloat16:
      return decode_small_float(info_of(DType::bfloat16), load_as<std::uint16_t>(data, index));
    case DType::float32:
      return load_as<float>(data, index);
    case DType::float64:
      return load_as<double>(data, index);
    case DType::uint64:
      return static_cast<double>(load_as<std::uint64_t>(data, index));
    default:
      if (is_complex(dtype)) return load_double(part_of(dtype), data, 2 * index);
      if (!is_floating(dtype)) return static_cast<double>(load_integer(dtype, data, index));
      return decode_small_float(info_of(dtype), load_as<std::uint8_t>(data, index));
  }
}

void store_double(DType dtype, void* data, std::int64_t index, double value) {
  switch (dtype) {
    case DType::float16:
      return store_as<std::uint16_t>(data, index,
                                     encode_small_float(info_of(DType::float16), value));
    case DType::bfloat16:
      return store_as<std::uint16_t>(data, index,
                                     encode_small_float(info_of(DType::bfloat16), value));
    case DType::float32:
      return store_as(data, index, static_cast<float>(value));
    case DType::float64:
      return store_as(data, index, value);
    case DType::boolean:
      return store_as<std::uint8_t>(data, index, value != 0 ? 1 : 0);
    default:
      if (is_integer(dtype)) return store_integer(dtype, data, index, saturate(dtype, value));
      if (is_floating(dtype)) {
        return store_as<std::uint8_t>(data, index, encode_small_float(info_of(dtype), value));
      }
      store_double(part_of(dtype), data, 2 * index, value);
      store_double(part_of(dtype), data, 2 * index + 1, 0);
  }
}

std::int64_t load_integer(DType dtype, const void* data, std::int64_t index) {
  if (is_inexact(dtype)) throw std::logic_error("load_integer on a floating-point type");
  const std::size_t width = size_of(dtype);
  const std::uint64_t word = width == 1   ? load_as<std::uint8_t>(data, index)
                             : width == 2 ? load_as<std::uint16_t>(data, index)
                             : width == 4 ? load_as<std::uint32_t>(data, index)
                                          : load_as<std::uint64_t>(data, index);
  if (dtype == DType::boolean) return word != 0 ? 1 : 0;
  if (!is_signed_integer(dtype)) return static_cast<std::int64_t>(word);
  const int unused = 64 - bit_size_of(dtype);
  return static_cast<std::int64_t>(word << unused) >> unused;
}

void store_integer(DType dtype, void* data, std::int64_t index, std::int64_t value) {
  if (is_inexact(dtype)) return store_double(dtype, data, index, static_cast<double>(value));
  if (dtype == DType::boolean) value = value != 0 ? 1 : 0;
  switch (size_of(dtype)) {
    case 1:
      return store_as<std::uint8_t>(data, index, value & ((1 << bit_size_of(dtype)) - 1));
    case 2:
      return store_as(data, index, static_cast<std::uint16_t>(value));
    case 4:
      return store_as(data, index, static_cast<std::uint32_t>(value));
    default:
      return store_as(data, index, value);
  }
}

}  // namespace opgauge
