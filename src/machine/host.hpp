// What machine this is.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

namespace opgauge {

inline constexpr std::int64_t line_bytes = 64;  // of the caches

struct Host {
  std::string vendor;        // intel, amd, arm, apple, nvidia, or unknown
  std::string cpu;           // the model's name
  std::string architecture;  // x86_64, aarch64
  int threads = 1;
  // Hints: a usual size stands in for one that the system does not give.
  std::size_t l1_bytes = 0;
  std::size_t l2_bytes = 0;
  std::size_t last_level_bytes = 0;
};

// Found once, and cheaply: it starts no process.
const Host& host();

// What can be allocated now without swapping, within any container limit.
std::size_t available_memory_bytes();

}  // namespace opgauge
