// The vector loops with which the roofs are measured.
#pragma once

#include <cstddef>

namespace opgauge {

// Addresses and sizes are multiples of this.
constexpr std::size_t traffic_block_bytes = 2048;

// Ways to write, each of which is the fastest somewhere.
enum class Stores {
  cached,
  streaming,  // past the caches, so that no line is read in order to be overwritten
  library,    // memcpy and memset, which may use instructions made for the purpose
};

struct Traffic {
  const std::byte* read = nullptr;
  std::size_t read_bytes = 0;
  std::byte* written = nullptr;
  std::size_t written_bytes = 0;
};

// Reads and writes every byte once per pass.
void move_traffic(const Traffic& traffic, Stores stores, std::size_t passes);

// Returns the number of floating-point operations done.
double multiply_and_add(std::size_t element_bytes, std::size_t steps);

}  // namespace opgauge
