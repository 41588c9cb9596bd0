// Single elements of any real or integer dtype, with nothing lost.
#pragma once

#include <cmath>

#include "core/tensor.hpp"

namespace opgauge {

// A double would not hold every 64-bit integer.
inline long double exact_value(const Tensor& tensor, std::int64_t index) {
  if (is_floating(tensor.dtype())) return tensor.get(index);
  if (tensor.dtype() == DType::uint64) return tensor.data<std::uint64_t>()[index];
  return tensor.get_integer(index);
}

inline __int128_t whole_value(const Tensor& tensor, std::int64_t index) {
  if (tensor.dtype() == DType::uint64) return tensor.data<std::uint64_t>()[index];
  return tensor.get_integer(index);
}

// An integer is cut towards zero and wraps round, but an infinity gives the end of its range.
inline void set_exactly(Tensor& tensor, std::int64_t index, long double value) {
  if (is_integer(tensor.dtype()) && std::abs(value) < 0x1p126L) {
    tensor.set_integer(index, static_cast<std::int64_t>(static_cast<__int128_t>(value)));
  } else {
    tensor.set(index,
               tensor.dtype() == DType::boolean ? (value > 0 ? 1 : 0) : static_cast<double>(value));
  }
}

}  // namespace opgauge
