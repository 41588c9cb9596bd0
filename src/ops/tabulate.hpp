// Fills a tensor from a function of the row-major index, on all threads.
#pragma once

#include <cstring>

#include "core/parallel.hpp"
#include "core/tensor.hpp"

namespace opgauge {

// A grain for parallel_ranges, given the rough number of steps that one item takes.
inline std::int64_t grain_for(std::int64_t steps) {
  return 1 + (1 << 16) / (steps + 1);
}

// value_at gives a double, which is rounded, or an integer, whose low bits are kept.
template <class Function>
Tensor tabulate(DType dtype, const Shape& shape, const Function& value_at) {
  Tensor tensor = Tensor::uninitialized(dtype, shape);
  parallel_ranges(tensor.size(), grain_for(0), [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t i = begin; i < end; ++i) {
      if constexpr (std::is_same_v<decltype(value_at(i)), bool>) {
        const bool value = value_at(i);
        if (dtype == DType::boolean) {
          tensor.data<bool>()[i] = value;
        } else {
          tensor.set_integer(i, value ? 1 : 0);
        }
      } else if constexpr (std::is_integral_v<decltype(value_at(i))>) {
        tensor.set_integer(i, static_cast<std::int64_t>(value_at(i)));
      } else {
        tensor.set(i, value_at(i));
      }
    }
  });
  return tensor;
}

// Bit for bit, between tensors of one dtype.
inline void copy_elements(Tensor& target, std::int64_t to, const Tensor& source, std::int64_t from,
                          std::int64_t count = 1) {
  const std::size_t width = size_of(target.dtype());
  std::memcpy(target.data() + to * width, source.data() + from * width, count * width);
}

// Between floating-point dtypes. Shares the data if the dtype is the same.
inline Tensor rounded_to(DType dtype, const Tensor& tensor) {
  if (tensor.dtype() == dtype) return tensor;
  return tabulate(dtype, tensor.shape(), [&](std::int64_t i) { return tensor.get(i); });
}

}  // namespace opgauge
