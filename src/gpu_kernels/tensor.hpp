// What the GPU kernels share on the host's side.
#pragma once

#include "device/queue.hpp"
#include "opgauge/tensor.hpp"

namespace opgauge::gpu_kernels {

// The dialect's integers, for including a kernel's file for its arguments' struct.
using i64 = std::int64_t;
using u64 = std::uint64_t;
using u32 = std::uint32_t;

// Owns nothing. Element [0, ..., 0] lies `offset` bytes into `view.data`, which may be a handle.
struct DeviceView {
  MutableTensorView view;
  i64 offset = 0;

  TensorView readable() const { return {view.data, view.dtype, view.shape, view.strides}; }
};

constexpr i64 divide_up(i64 count, i64 size) {
  return (count + size - 1) / size;
}

template <class Arguments>
std::span<const std::byte> bytes_of(const Arguments& arguments) {
  return std::as_bytes(std::span(&arguments, 1));
}

}  // namespace opgauge::gpu_kernels
