// The borrowed tensor that the kernels take.
#pragma once

#include <cstdint>
#include <span>

#include "opgauge/dtype.hpp"

namespace opgauge {

// Owns nothing: the data, the shape and the strides must outlive it.
// Sub-byte elements are packed as in DLPack, and [0, ..., 0] takes the lowest bits of its byte.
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
