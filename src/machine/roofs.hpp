// The limits of this machine, measured when asked.
#pragma once

#include <cstddef>

namespace opgauge {

// The best rate, in GB/s, at which up to `threads` threads move a working set of this size, of
// which the share `written` (0 to 1) is written and the rest read. Takes some milliseconds for
// small sets, and leaves no thread behind.
double measure_bandwidth_roof(std::size_t working_set_bytes, double written, int threads);

// Peak GFLOP/s of fused multiply-adds on elements of 4 or 8 bytes.
double measure_flops_roof(std::size_t element_bytes, int threads);

}  // namespace opgauge
