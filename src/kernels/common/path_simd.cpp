#include "kernels/common/path.hpp"
#include "kernels/common/targets.hpp"
#include "machine/dispatch.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/common/path_simd.cpp"
#include <hwy/foreach_target.h>
// After foreach_target.h, which must come first.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace opgauge::kernels::HWY_NAMESPACE {

const char* name_of_path() {
  if (HWY_TARGET == HWY_AVX3) return "avx512";
  if (HWY_TARGET == HWY_AVX2) return "avx2";
  if (HWY_TARGET == HWY_SSE4) return "sse4";
  return HWY_ARCH_ARM && HWY_TARGET < HWY_EMU128 ? "neon" : "plain";
}

}  // namespace opgauge::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace opgauge::kernels {

HWY_EXPORT(name_of_path);

const char* simd_path() {
  apply_cpu_mask_to_dispatch();
  return HWY_DYNAMIC_DISPATCH(name_of_path)();
}

}  // namespace opgauge::kernels
#endif
