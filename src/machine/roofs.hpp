// The limits of this machine, measured when asked.
#pragma once

#include <cstddef>

#include "core/roof.hpp"

namespace opgauge {

// The best rate at which up to `threads` threads move a working set of this size, of which the
// share `written` (0 to 1) is written and the rest read. Takes some milliseconds for small sets.
Roof measure_bandwidth_roof(std::size_t working_set_bytes, double written, int threads);

// With the best instructions that the CPU has for it. Takes longer while the machine is busy.
Roof measure_flops_roof(ProductKind arithmetic, int threads);

}  // namespace opgauge
