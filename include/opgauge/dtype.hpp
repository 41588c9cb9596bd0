// Element types. All that is known of one is its row in dtype_table.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace opgauge {

// The numbers are part of the interface, so a new dtype goes at the end.
enum class DType : std::uint8_t {
  boolean,
  int8,
  int16,
  int32,
  int64,
  uint8,
  uint16,
  uint32,
  uint64,
  float16,
  bfloat16,
  float32,
  float64,
  float8_e4m3fn,
  float8_e4m3fnuz,
  float8_e5m2,
  float8_e5m2fnuz,
  float8_e8m0fnu,
  float4_e2m1fn,
  int4,
  uint4,
  int2,
  uint2,
  complex64,
  complex128,
};

struct DTypeInfo {
  // The letters are NumPy's.
  enum Kind : char { boolean = 'b', integer = 'i', natural = 'u', real = 'f', complex = 'c' };

  // Which bit patterns of a real type are no finite numbers.
  enum Specials : std::uint8_t {
    none,
    ieee,              // the highest exponent holds the infinities and NaN
    nan_on_top,        // no infinity; the highest magnitude is NaN
    nan_at_minus_zero  // no infinity, and one zero
  };

  DType dtype;
  std::string_view name;
  Kind kind;
  int bits;
  int dlpack_code;
  int onnx_number;
  std::string_view other_names;  // comma-separated
  // Of a real type. It has a sign if these leave a bit over, and a zero if it has a mantissa.
  int exponent_bits = 0;
  int mantissa_bits = 0;
  int exponent_bias = 0;
  Specials specials = none;
};

inline constexpr auto dtype_table = [] {
  using enum DTypeInfo::Kind;
  using enum DTypeInfo::Specials;
  // clang-format off
  return std::to_array<DTypeInfo>({
      {DType::boolean,         "bool",            boolean, 8,   6,  9,  "boolean"},
      {DType::int8,            "int8",            integer, 8,   0,  3,  "i8"},
      {DType::int16,           "int16",           integer, 16,  0,  5,  "i16,short"},
      {DType::int32,           "int32",           integer, 32,  0,  6,  "i32,int"},
      {DType::int64,           "int64",           integer, 64,  0,  7,  "i64,long"},
      {DType::uint8,           "uint8",           natural, 8,   1,  2,  "u8"},
      {DType::uint16,          "uint16",          natural, 16,  1,  4,  "u16"},
      {DType::uint32,          "uint32",          natural, 32,  1,  12, "u32"},
      {DType::uint64,          "uint64",          natural, 64,  1,  13, "u64"},
      {DType::float16,         "float16",         real,    16,  2,  10, "f16,fp16,half",              5,  10, 15,   ieee},
      {DType::bfloat16,        "bfloat16",        real,    16,  4,  16, "bf16,bfp16",                 8,  7,  127,  ieee},
      {DType::float32,         "float32",         real,    32,  2,  1,  "f32,fp32,float,single",      8,  23, 127,  ieee},
      {DType::float64,         "float64",         real,    64,  2,  11, "f64,fp64,double",            11, 52, 1023, ieee},
      {DType::float8_e4m3fn,   "float8_e4m3fn",   real,    8,   10, 17, "float8e4m3fn,fp8_e4m3",        4, 3, 7,   nan_on_top},
      {DType::float8_e4m3fnuz, "float8_e4m3fnuz", real,    8,   11, 18, "float8e4m3fnuz,fp8_e4m3_fnuz", 4, 3, 8,   nan_at_minus_zero},
      {DType::float8_e5m2,     "float8_e5m2",     real,    8,   12, 19, "float8e5m2,fp8_e5m2",          5, 2, 15,  ieee},
      {DType::float8_e5m2fnuz, "float8_e5m2fnuz", real,    8,   13, 20, "float8e5m2fnuz,fp8_e5m2_fnuz", 5, 2, 16,  nan_at_minus_zero},
      {DType::float8_e8m0fnu,  "float8_e8m0fnu",  real,    8,   14, 24, "float8e8m0,fp8_e8m0",          8, 0, 127, nan_on_top},
      {DType::float4_e2m1fn,   "float4_e2m1fn",   real,    4,   17, 23, "float4e2m1,fp4_e2m1",          2, 1, 1,   none},
      {DType::int4,            "int4",            integer, 4,   0,  22, "i4"},
      {DType::uint4,           "uint4",           natural, 4,   1,  21, "u4"},
      {DType::int2,            "int2",            integer, 2,   0,  26, "i2"},
      {DType::uint2,           "uint2",           natural, 2,   1,  25, "u2"},
      {DType::complex64,       "complex64",       complex, 64,  5,  14, "c64,cfloat"},
      {DType::complex128,      "complex128",      complex, 128, 5,  15, "c128,cdouble"},
  });
  // clang-format on
}();

constexpr const DTypeInfo& info_of(DType dtype) {
  return dtype_table[static_cast<std::size_t>(dtype)];
}

constexpr int bit_size_of(DType dtype) {
  return info_of(dtype).bits;
}

// The bytes of an element that stands alone: 1 for a sub-byte type.
constexpr std::size_t size_of(DType dtype) {
  return static_cast<std::size_t>(bit_size_of(dtype) + 7) / 8;
}

constexpr bool is_sub_byte(DType dtype) {
  return bit_size_of(dtype) < 8;
}

// Complex types are not.
constexpr bool is_floating(DType dtype) {
  return info_of(dtype).kind == DTypeInfo::real;
}

constexpr bool is_complex(DType dtype) {
  return info_of(dtype).kind == DTypeInfo::complex;
}

constexpr bool is_signed_integer(DType dtype) {
  return info_of(dtype).kind == DTypeInfo::integer;
}

// bool is not.
constexpr bool is_integer(DType dtype) {
  return is_signed_integer(dtype) || info_of(dtype).kind == DTypeInfo::natural;
}

}  // namespace opgauge
