// A fingerprint of a device's memory, made where it lies.
#pragma once

#include "device/device.hpp"

namespace opgauge {

// The device must have an accelerator. Throws Error.
std::uint64_t digest_on_device(Device& device, DeviceAddress where, std::size_t bytes);

const GroupProgram& digest_program();

}  // namespace opgauge
