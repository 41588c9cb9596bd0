// Seeded random copies of the kinds that programs make.
#pragma once

#include <cstdint>

#include "core/layout.hpp"

namespace opgauge::calibration {

struct RandomCopy {
  Layout source;
  Layout destination;
};

// A transpose, slice, broadcast or padding, or a mix of them, whose size is spread evenly on a
// logarithmic scale. Neither side spans more than twice `most_bytes`.
RandomCopy random_copy(std::uint64_t seed, std::int64_t least_bytes, std::int64_t most_bytes);

}  // namespace opgauge::calibration
