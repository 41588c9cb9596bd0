// An NVIDIA GPU's clocks and its driver's version, through NVML. Nothing is ever set.
#pragma once

#include "device/accelerator.hpp"

namespace opgauge {

// Both are empty if the library is missing or does not tell.
std::string nvidia_driver_version();
DeviceCondition nvidia_condition(const std::string& pci_bus_id);

}  // namespace opgauge
