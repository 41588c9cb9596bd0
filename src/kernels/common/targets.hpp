// The instruction sets that the kernels are built for. Comes before Highway's own headers.
//
// They are AVX-512, AVX2, SSE4, NEON and plain C++. Blocks are arrays of vectors, which those of
// unknown length cannot be, so a CPU with SVE runs NEON. Better targets have lower bits: the first
// term is the later kinds of AVX-512, which would only add to the build.
#pragma once

#define HWY_DISABLED_TARGETS \
  ((HWY_AVX3 - 1) | HWY_SSSE3 | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
