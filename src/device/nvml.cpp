#include "device/nvml.hpp"

#include <array>

#include "device/shared_library.hpp"

namespace opgauge {
namespace {

// Declared here, since many toolkits lack nvml.h. Each function gives 0 on success.
struct NvmlApi {
  SharedLibrary library{{"libnvidia-ml.so.1"}, ""};
  int (*start)() = library.find<decltype(start)>("nvmlInit_v2");
  int (*driver_version)(char*, unsigned) =
      library.find<decltype(driver_version)>("nvmlSystemGetDriverVersion");
  int (*find_device)(const char*, void**) =
      library.find<decltype(find_device)>("nvmlDeviceGetHandleByPciBusId_v2");
  int (*clock)(void*, int, unsigned*) = library.find<decltype(clock)>("nvmlDeviceGetClockInfo");
  int (*slowing_reasons)(void*, unsigned long long*) =
      library.find_if_present<decltype(slowing_reasons)>("nvmlDeviceGetCurrentClocksEventReasons");

  NvmlApi() {
    if (slowing_reasons == nullptr) {
      slowing_reasons =
          library.find<decltype(slowing_reasons)>("nvmlDeviceGetCurrentClocksThrottleReasons");
    }
    if (start() != 0) throw Declined("NVML does not start");
  }
};

const NvmlApi* nvml_api() {
  static const NvmlApi* const api = []() -> const NvmlApi* {
    try {
      static const NvmlApi loaded;
      return &loaded;
    } catch (const Declined&) {
      return nullptr;
    }
  }();
  return api;
}

}  // namespace

std::string nvidia_driver_version() {
  std::array<char, 96> text{};
  const bool is_told =
      nvml_api() != nullptr && nvml_api()->driver_version(text.data(), text.size() - 1) == 0;
  return is_told ? text.data() : "";
}

DeviceCondition nvidia_condition(const std::string& pci_bus_id) {
  constexpr int multiprocessor_clock = 1;
  constexpr int memory_clock = 2;
  // The other bits mean idleness, or a clock that the user has set.
  constexpr std::array<std::pair<unsigned, const char*>, 4> throttles = {
      {{0x04, "power cap"},
       {0x08, "hardware slowdown"},
       {0x60, "temperature"},
       {0x80, "power brake"}}};
  const NvmlApi* api = nvml_api();
  void* device = nullptr;
  DeviceCondition condition;
  if (api == nullptr || api->find_device(pci_bus_id.c_str(), &device) != 0) return condition;
  unsigned mhz = 0;
  if (api->clock(device, multiprocessor_clock, &mhz) == 0) condition.clock_mhz = mhz;
  if (api->clock(device, memory_clock, &mhz) == 0) condition.memory_clock_mhz = mhz;
  unsigned long long reasons = 0;
  if (api->slowing_reasons(device, &reasons) != 0) return condition;
  for (const auto& [bits, name] : throttles) {
    if ((reasons & bits) != 0) condition.throttling.emplace_back(name);
  }
  return condition;
}

}  // namespace opgauge
