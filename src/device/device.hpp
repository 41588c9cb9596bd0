// An open device: the host, OpenCL, CUDA or a plugin's own, all through opgauge_device.
#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "device/accelerator.hpp"
#include "opgauge/engine.h"

namespace opgauge {

// "cpu", "opencl" or "cuda"; null for any other kind. Loads no library until it is opened.
const opgauge_device* builtin_device(std::string_view kind);

// Failures throw Error with the device's own words.
class Device {
 public:
  // Throws Declined if the machine has no such device.
  explicit Device(const opgauge_device& functions);
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  ~Device();

  std::string_view kind() const { return functions_.kind; }
  // Its strings are never null, and its device_type never 0.
  const opgauge_device_info& info() const { return info_; }
  bool is_host() const { return info_.device_type == OPGAUGE_CPU; }
  // With cores and caches of its own, as OpenCL on a CPU has not.
  bool is_separate() const { return !is_host() && info_.is_host_cpu == 0; }
  // Null for the host and for a plugin's device.
  Accelerator* accelerator() const { return accelerator_; }

  // get() is the address or the handle. Must not outlive the device.
  std::shared_ptr<void> allocate(std::size_t bytes);
  void upload(void* memory, std::size_t offset, const void* from, std::size_t bytes);
  void download(void* memory, std::size_t offset, void* to, std::size_t bytes);
  void synchronize();
  // Both work on the device itself, and wait for that. They give false or nothing, without effect,
  // on one that cannot. Equal bytes have equal digests, within one process.
  bool fill(DeviceAddress where, std::size_t bytes, std::uint8_t byte);
  std::optional<std::uint64_t> digest(DeviceAddress where, std::size_t bytes);

  bool has_timer() const { return functions_.start_timer != nullptr; }
  void start_timer();
  double stop_timer_ms();

 private:
  void check(opgauge_status status, std::string_view action);

  opgauge_device functions_{};
  opgauge_device_info info_{};
  Accelerator* accelerator_ = nullptr;
  bool can_digest_ = true;
  std::array<char, 2048> text_{};
  opgauge_message message_{};
};

}  // namespace opgauge
