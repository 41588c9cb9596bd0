// The strided copy on a device. docs/gpu-kernels.md has the methods.
#pragma once

#include "gpu_kernels/tensor.hpp"

namespace opgauge::gpu_kernels {

// The kernels number elements in 31 bits, so a larger copy takes several launches.
inline constexpr i64 most_per_launch = INT32_MAX;

// Queues what opgauge::copy does, and throws as it does. Tests lower the last argument.
void copy(Queue& queue, const DeviceView& source, const DeviceView& destination,
          i64 per_launch = most_per_launch);

// The same, for a source whose [0, ..., 0] lies `first` elements further on.
void copy_from(Queue& queue, const DeviceView& source, i64 first, const DeviceView& destination);

// For elements of 1, 2, 4, 8 or 16 bytes.
GroupProgram copy_program(int width);
GroupProgram packing_program();

}  // namespace opgauge::gpu_kernels
