// Which of the kernels' instruction sets runs here.
#pragma once

namespace opgauge::kernels {

// "avx512", "avx2", "sse4", "neon" or "plain". It follows the mask of CPU features.
const char* simd_path();

}  // namespace opgauge::kernels
