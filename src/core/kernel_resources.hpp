// What a compiled kernel takes of a GPU.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>

namespace opgauge {

// Each is empty where the compiler or the driver does not tell.
struct KernelResources {
  std::string name;
  std::optional<std::uint64_t> registers;     // of a thread, as the next two
  std::optional<std::uint64_t> spill_bytes;   // stored
  std::optional<std::uint64_t> local_bytes;   // its stack, spills included
  std::optional<std::uint64_t> shared_bytes;  // of a group, without what a CUDA launch adds
};

inline constexpr std::array kernel_resource_keys = {
    std::pair{"registers", &KernelResources::registers},
    std::pair{"spill_bytes", &KernelResources::spill_bytes},
    std::pair{"local_bytes", &KernelResources::local_bytes},
    std::pair{"shared_bytes", &KernelResources::shared_bytes}};

}  // namespace opgauge
