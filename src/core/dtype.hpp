// Names of element types, and reading and writing single elements.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "opgauge/engine.h"
#include "opgauge/tensor.hpp"

namespace opgauge {

inline constexpr std::array all_dtypes = {
    DType::boolean,  DType::int8,    DType::int16,  DType::int32,  DType::int64,
    DType::uint8,    DType::uint16,  DType::uint32, DType::uint64, DType::float16,
    DType::bfloat16, DType::float32, DType::float64};

std::string_view name_of(DType dtype);

// Takes the usual spellings in any letter case: float32, FP32, f32, float, half, bf16, i64...
std::optional<DType> find_dtype(std::string_view spelling);
// The same, but throws Error with the nearest known spelling.
DType parse_dtype(std::string_view spelling);

opgauge_dtype to_abi(DType dtype);
std::optional<DType> from_abi(opgauge_dtype dtype);

// The distance from 1 to the next value; 0 for integers and bool.
double epsilon_of(DType dtype);

float float16_to_float(std::uint16_t bits);
float bfloat16_to_float(std::uint16_t bits);
// Both round once, to nearest even, and keep subnormals.
std::uint16_t to_float16(double value);
std::uint16_t to_bfloat16(double value);

double load_double(DType dtype, const void* data, std::int64_t index);
// Integers truncate toward zero and saturate; NaN becomes 0.
void store_double(DType dtype, void* data, std::int64_t index, double value);

// For integers and bool, exact. A uint64 keeps its bits; a store keeps the low bits.
std::int64_t load_integer(DType dtype, const void* data, std::int64_t index);
void store_integer(DType dtype, void* data, std::int64_t index, std::int64_t value);

}  // namespace opgauge
