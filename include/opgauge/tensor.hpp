// Element types, and the borrowed tensor that the kernels take.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace opgauge {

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
};

constexpr std::size_t size_of(DType dtype) {
  switch (dtype) {
    case DType::boolean:
    case DType::int8:
    case DType::uint8:
      return 1;
    case DType::int16:
    case DType::uint16:
    case DType::float16:
    case DType::bfloat16:
      return 2;
    case DType::int32:
    case DType::uint32:
    case DType::float32:
      return 4;
    default:
      return 8;
  }
}

constexpr bool is_floating(DType dtype) {
  return dtype >= DType::float16;
}

constexpr bool is_signed_integer(DType dtype) {
  return dtype >= DType::int8 && dtype <= DType::int64;
}

// Owns nothing: the data, the shape and the strides must outlive it.
template <class Void>
struct BasicTensorView {
  Void* data = nullptr;  // element [0, ..., 0]
  DType dtype = DType::float32;
  std::span<const std::int64_t> shape;
  std::span<const std::int64_t> strides;  // in elements; empty means dense and row-major
};

using TensorView = BasicTensorView<const void>;
using MutableTensorView = BasicTensorView<void>;

}  // namespace opgauge
