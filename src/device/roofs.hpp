// The limits of an OpenCL or CUDA device, measured when asked.
#pragma once

#include "core/roof.hpp"
#include "device/device.hpp"

namespace opgauge {

// Each needs a device with an accelerator, and throws Error.

// As the host's: for a working set of this size, of which the share `written` is written.
Roof measure_bandwidth_roof(Device& device, std::size_t working_set_bytes, double written);
Roof measure_flops_roof(Device& device, ProductKind arithmetic);
// The device's time for one of many kernels that do nothing.
double measure_empty_launch_ms(Device& device);

// Writing this much empties the device's cache.
std::size_t flushing_bytes(const Device& device);

// The variant is 0 for float32, and 1 for float64.
GroupProgram roof_program(int variant);

}  // namespace opgauge
