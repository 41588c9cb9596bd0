// The host as a device: plain memory, and no queue to wait for.
#include <sys/utsname.h>

#include <cstddef>
#include <cstdlib>
#include <cstring>

#include "device/backend.hpp"

namespace opgauge {
namespace {

class HostBackend {
 public:
  explicit HostBackend(opgauge_device_info& info) {
    ::uname(&system_);
    info.architecture = system_.machine;
    info.name = "host";
    info.device_type = OPGAUGE_CPU;
    info.is_host_cpu = 1;
  }

  void allocate(std::size_t bytes, void** memory) {
    constexpr std::size_t alignment = 64;
    if (::posix_memalign(memory, alignment, bytes) != 0) fail("out of memory");
  }
  void release(void* memory) { std::free(memory); }
  void upload(void* memory, std::size_t offset, const void* from, std::size_t bytes) {
    std::memcpy(static_cast<std::byte*>(memory) + offset, from, bytes);
  }
  void download(void* memory, std::size_t offset, void* to, std::size_t bytes) {
    std::memcpy(to, static_cast<const std::byte*>(memory) + offset, bytes);
  }
  void synchronize() {}

 private:
  utsname system_{};
};

}  // namespace

const opgauge_device& host_device() {
  static constexpr opgauge_device table = DeviceTable<HostBackend>::of("cpu");
  return table;
}

}  // namespace opgauge
