// The host as a device: plain memory, and no queue to wait for.
#include <sys/utsname.h>

#include <cstddef>
#include <cstdlib>
#include <cstring>

#include "device/builtin.hpp"

namespace opgauge {
namespace {

constexpr std::size_t host_alignment = 64;

opgauge_status open_host(opgauge_device_info* info, const opgauge_message* message) {
  static const utsname system = [] {
    utsname names{};
    ::uname(&names);
    return names;
  }();
  info->architecture = system.machine;
  info->name = "host";
  info->device_type = OPGAUGE_CPU;
  info->is_host_cpu = 1;
  info->self = const_cast<opgauge_message*>(message);
  return OPGAUGE_OK;
}

opgauge_status allocate_on_host(void* self, std::size_t bytes, void** memory) {
  if (::posix_memalign(memory, host_alignment, bytes) == 0) return OPGAUGE_OK;
  return opgauge_fail(static_cast<const opgauge_message*>(self), "out of memory");
}

}  // namespace

const opgauge_device& host_device() {
  static constexpr opgauge_device functions{
      .struct_size = sizeof(opgauge_device),
      .kind = "cpu",
      .open = open_host,
      .allocate = allocate_on_host,
      .release = [](void*, void* memory) { std::free(memory); },
      .upload = [](void*, void* memory, std::size_t offset, const void* from,
                   std::size_t bytes) -> opgauge_status {
        std::memcpy(static_cast<std::byte*>(memory) + offset, from, bytes);
        return OPGAUGE_OK;
      },
      .download = [](void*, void* memory, std::size_t offset, void* to,
                     std::size_t bytes) -> opgauge_status {
        std::memcpy(to, static_cast<const std::byte*>(memory) + offset, bytes);
        return OPGAUGE_OK;
      },
      .synchronize = [](void*) -> opgauge_status { return OPGAUGE_OK; }};
  return functions;
}

}  // namespace opgauge
