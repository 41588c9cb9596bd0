// What each of opgauge's own devices provides, and the glue that makes it a function table.
#pragma once

#include <algorithm>

#include "core/error.hpp"
#include "device/accelerator.hpp"
#include "device/kernel.hpp"

namespace opgauge {

const opgauge_device& host_device();
const opgauge_device& opencl_device();
const opgauge_device& cuda_device();

// `text` is complete: the dialect, then the kernel's own source.
DeviceKernel::Launcher build_for_opencl(const std::string& text, std::size_t argument_bytes);
DeviceKernel::Launcher build_for_cuda(const std::string& text);

// Every launch has groups of this size, because PoCL compiles a kernel anew for each size.
inline constexpr std::int64_t work_group_size = 64;

inline std::int64_t group_count(std::int64_t items, std::int64_t most) {
  return std::clamp<std::int64_t>((items + work_group_size - 1) / work_group_size, 1, most);
}

// What opgauge_device_info.self points to.
struct OpenedDevice {
  Accelerator* accelerator = nullptr;
};

// Turns a class whose methods throw into a table whose functions give a status.
template <class Backend>
class DeviceTable {
 public:
  static constexpr opgauge_device of(const char* kind) {
    opgauge_device table{
        .struct_size = sizeof(opgauge_device),
        .kind = kind,
        .open = open,
        .close = [](void* self) { delete static_cast<Opened*>(static_cast<OpenedDevice*>(self)); },
        .allocate = call<&Backend::allocate>,
        .release = [](void* self, void* memory) { call<&Backend::release>(self, memory); },
        .upload = call<&Backend::upload>,
        .download = call<&Backend::download>,
        .synchronize = call<&Backend::synchronize>};
    if constexpr (requires { &Backend::start_timer; }) {
      table.start_timer = call<&Backend::start_timer>;
      table.stop_timer = call<&Backend::stop_timer>;
    }
    return table;
  }

 private:
  struct Opened : OpenedDevice {
    const opgauge_message* message;
    Backend backend;
  };

  static Opened& opened_at(void* self) {
    return *static_cast<Opened*>(static_cast<OpenedDevice*>(self));
  }

  static opgauge_status open(opgauge_device_info* info, const opgauge_message* message) {
    try {
      auto* opened = new Opened{{}, message, Backend(*info)};
      if constexpr (std::derived_from<Backend, Accelerator>) opened->accelerator = &opened->backend;
      info->self = static_cast<OpenedDevice*>(opened);
      return OPGAUGE_OK;
    } catch (const Declined& declined) {
      return opgauge_decline(message, declined.what());
    } catch (const std::exception& error) {
      return opgauge_fail(message, error.what());
    }
  }

  template <auto Method, class... Arguments>
  static opgauge_status call(void* self, Arguments... arguments) {
    Opened& opened = opened_at(self);
    try {
      (opened.backend.*Method)(arguments...);
      return OPGAUGE_OK;
    } catch (const std::exception& error) {
      return opgauge_fail(opened.message, error.what());
    }
  }
};

}  // namespace opgauge
