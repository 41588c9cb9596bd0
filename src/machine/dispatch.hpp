// Makes Highway's run-time dispatch obey the mask of CPU features.
#pragma once

#include <string_view>

namespace opgauge {

// Keeps every later HWY_DYNAMIC_DISPATCH, vqsort's too, from the targets that need a masked
// feature. Call it before dispatching. Only the first call does anything, and with no mask
// nothing. Throws Error if the mask names an unknown feature.
void apply_cpu_mask_to_dispatch();

// Those that HWY_DYNAMIC_DISPATCH chooses: "avx512", "avx2", "sse4", "neon", "sve"...
std::string_view vector_instructions();

}  // namespace opgauge
