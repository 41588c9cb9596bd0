// The elements of any dtype as unsigned bit patterns.
#pragma once

#include <bit>
#include <cmath>

#include "core/tensor.hpp"

namespace opgauge {

struct ElementBits {
  DType storage;  // the unsigned type of the same width
  int width;
  std::uint64_t sign;
  std::uint64_t all;
  std::uint64_t infinity = 0;  // of a floating-point type

  explicit ElementBits(DType dtype)
      : storage(std::array{DType::uint8, DType::uint16, DType::uint32,
                           DType::uint64}[std::countr_zero(size_of(dtype))]),
        width(8 * static_cast<int>(size_of(dtype))),
        sign(1ULL << (width - 1)),
        all(sign | (sign - 1)) {
    if (is_floating(dtype)) store_double(dtype, &infinity, 0, HUGE_VAL);
  }

  std::uint64_t load(const Tensor& tensor, std::int64_t index) const {
    return load_integer(storage, tensor.data(), index);
  }
  void store(Tensor& tensor, std::int64_t index, std::uint64_t bits) const {
    store_integer(storage, tensor.data(), index, static_cast<std::int64_t>(bits));
  }
  bool is_nan(std::uint64_t bits) const { return infinity != 0 && (bits & ~sign) > infinity; }
};

}  // namespace opgauge
