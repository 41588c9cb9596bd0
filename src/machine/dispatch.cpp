#include "machine/dispatch.hpp"

#include <hwy/targets.h>

#include <cstdint>
#include <string>

#include "core/text.hpp"
#include "machine/features.hpp"

namespace opgauge {
namespace {

struct TargetNeeds {
  std::int64_t target;
  const char* features;  // beyond those that these imply
};

// On x86 a target also needs all that the ones above it here need.
constexpr TargetNeeds target_needs[] = {
#if HWY_ARCH_X86
#ifdef HWY_SSE2
    {HWY_SSE2, "sse2"},
#endif
    {HWY_SSSE3, "ssse3"},
    {HWY_SSE4, "sse4.2,popcnt,aes,pclmul"},
    {HWY_AVX2, "avx2,fma,f16c,bmi,bmi2,lzcnt"},
    {HWY_AVX3, "avx512vl,avx512dq,avx512bw,avx512cd"},
    {HWY_AVX3_DL,
     "avx512vnni,avx512vbmi,avx512vbmi2,avx512vpopcntdq,avx512bitalg,vaes,vpclmulqdq,gfni"},
#ifdef HWY_AVX3_ZEN4
    {HWY_AVX3_ZEN4, "avx512bf16"},
#endif
#ifdef HWY_AVX3_SPR
    {HWY_AVX3_SPR, "avx512fp16"},
#endif
#else
#ifdef HWY_NEON_WITHOUT_AES
    {HWY_NEON_WITHOUT_AES, "neon"},
#endif
    {HWY_NEON, "aes"},
#ifdef HWY_NEON_BF16
    {HWY_NEON_BF16, "aes,fullfp16,dotprod,bf16,i8mm"},
#endif
    {HWY_SVE | HWY_SVE_256, "sve"},
    {HWY_SVE2 | HWY_SVE2_128, "sve2-aes"},
#endif
};

std::int64_t masked_targets() {
  std::int64_t masked = 0;
  for (const auto& [target, features] : target_needs) {
    for (const std::string& feature : split(features, ',')) {
      // Better targets have lower bits, which covers those newer than this table.
      if (is_cpu_feature_masked(feature)) masked |= HWY_ARCH_X86 ? target | (target - 1) : target;
    }
  }
  return masked;
}

}  // namespace

void apply_cpu_mask_to_dispatch() {
  [[maybe_unused]] static const bool applied = [] {
    const std::int64_t masked = masked_targets();
    if (masked == 0) return false;
    // Not DisableTargets: in some versions any later call of SupportedTargets undoes it.
    const std::int64_t allowed = (hwy::SupportedTargets() & ~masked) | HWY_STATIC_TARGET;
    hwy::SetSupportedTargetsForTest(allowed);
    hwy::GetChosenTarget().Update(allowed);
    return true;
  }();
}

std::string_view vector_instructions() {
  static const std::string name = [] {
    apply_cpu_mask_to_dispatch();
    const std::string best =
        lower_case(hwy::TargetName(hwy::SupportedAndGeneratedTargets().front()));
    return best.starts_with("avx3") ? "avx512" : best.substr(0, best.find('_'));
  }();
  return name;
}

}  // namespace opgauge
