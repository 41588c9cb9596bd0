// Names of element types, and reading and writing single elements.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "opgauge/engine.h"
#include "opgauge/tensor.hpp"

namespace opgauge {

// bool, and the integers and floats that most hardware computes with. Unique and the GPU
// reference take these alone.
constexpr bool is_basic(DType dtype) {
  return !is_complex(dtype) && bit_size_of(dtype) >= (is_floating(dtype) ? 16 : 8);
}

inline constexpr auto basic_dtypes = [] {
  std::array<DType, std::ranges::count_if(dtype_table, is_basic, &DTypeInfo::dtype)> dtypes{};
  std::size_t count = 0;
  for (const DTypeInfo& type : dtype_table) {
    if (is_basic(type.dtype)) dtypes[count++] = type.dtype;
  }
  return dtypes;
}();

// The 8-bit and 4-bit floats.
constexpr bool is_narrow_float(DType dtype) {
  return is_floating(dtype) && bit_size_of(dtype) <= 8;
}

// The type of a complex number's two parts; any other is its own.
constexpr DType part_of(DType dtype) {
  if (!is_complex(dtype)) return dtype;
  return dtype == DType::complex64 ? DType::float32 : DType::float64;
}

// The others come from ml_dtypes.
constexpr bool numpy_has(DType dtype) {
  return is_complex(dtype) || (is_basic(dtype) && dtype != DType::bfloat16);
}

// Floating-point or complex.
constexpr bool is_inexact(DType dtype) {
  return is_floating(part_of(dtype));
}

std::string_view name_of(DType dtype);

// Takes the usual spellings in any letter case: float32, FP32, f32, float, half, bf16, i64...
std::optional<DType> find_dtype(std::string_view spelling);
// The same, but throws Error with the nearest known spelling.
DType parse_dtype(std::string_view spelling);

// By its number in ONNX's TensorProto. Throws Declined for one that opgauge lacks.
DType from_onnx(std::int64_t number);

opgauge_dtype to_abi(DType dtype);
std::optional<DType> from_abi(opgauge_dtype dtype);

// What these elements take in an engine's memory.
constexpr double packed_bytes(DType dtype, std::int64_t count) {
  return static_cast<double>(count) * bit_size_of(dtype) / 8;
}

// The distance from 1 to the next value; 0 for integers and bool.
double epsilon_of(DType dtype);
// Of a floating-point type.
double least_normal_of(DType dtype);
// The ends of the finite values. Those of a complex type are its parts'.
double lowest_of(DType dtype);
double largest_of(DType dtype);

// A sub-byte element stands in the low bits of a byte of its own. A complex one gives its real
// part.
double load_double(DType dtype, const void* data, std::int64_t index);
// Floats round once, to nearest even. Integers truncate toward zero and saturate; NaN becomes 0.
void store_double(DType dtype, void* data, std::int64_t index, double value);

// For integers and bool, exact. A uint64 keeps its bits; a store keeps the low bits.
std::int64_t load_integer(DType dtype, const void* data, std::int64_t index);
void store_integer(DType dtype, void* data, std::int64_t index, std::int64_t value);

}  // namespace opgauge
