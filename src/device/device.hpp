// An open device: the host, OpenCL, CUDA or a plugin's own, all through opgauge_device.
#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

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

  // get() is the address or the handle. Must not outlive the device.
  std::shared_ptr<void> allocate(std::size_t bytes);
  void upload(void* memory, std::size_t offset, const void* from, std::size_t bytes);
  void download(void* memory, std::size_t offset, void* to, std::size_t bytes);
  void synchronize();

  bool has_timer() const { return functions_.start_timer != nullptr; }
  void start_timer();
  double stop_timer_ms();

 private:
  void check(opgauge_status status, std::string_view action);

  opgauge_device functions_{};
  opgauge_device_info info_{};
  std::array<char, 2048> text_{};
  opgauge_message message_{};
};

}  // namespace opgauge
