// The validator that runs on an OpenCL or CUDA device.
#pragma once

#include "core/tensor.hpp"
#include "device/device.hpp"
#include "device/kernel.hpp"

namespace opgauge {

// Dense values in a device's memory.
struct DeviceTensor {
  std::shared_ptr<void> memory;
  std::size_t byte_offset = 0;
  DType dtype = DType::float32;
  std::int64_t size = 0;
};

DeviceTensor upload_tensor(Device& device, const Tensor& values);

// For floating-point elements; all others must be equal.
struct ElementRule {
  bool by_bits = false;
  double absolute = 0;
  double relative = 0;
  std::optional<Tensor> allowed_error;  // float64, per element; replaces the two above
};

// The largest error as a share of what is allowed: above 1 is wrong. The sizes must be equal, and
// so must the dtypes unless both are integers.
double largest_error_share(Device& device, const Tensor& got, const DeviceTensor& want,
                           const ElementRule& rule);

const KernelSource& compare_kernel_source();

}  // namespace opgauge
