#include "machine/second_opinion.hpp"

#if defined(OPGAUGE_HAS_CPUINFO) && (defined(__x86_64__) || defined(__aarch64__))

#include <cpuinfo.h>

namespace opgauge {
namespace {

// A template, so that a member which this version of cpuinfo lacks is passed over.
template <class Isa>
std::optional<bool> read_isa(const Isa& isa, std::string_view name) {
#define OPGAUGE_OPINION(feature, member)    \
  if constexpr (requires { isa.member; }) { \
    if (name == feature) return isa.member; \
  }
#if defined(__x86_64__)
  if (name == "sse") return cpuinfo_has_x86_sse();
  if (name == "sse2") return cpuinfo_has_x86_sse2();
  OPGAUGE_OPINION("sse3", sse3)
  OPGAUGE_OPINION("ssse3", ssse3)
  OPGAUGE_OPINION("sse4.1", sse4_1)
  OPGAUGE_OPINION("sse4.2", sse4_2)
  OPGAUGE_OPINION("sse4a", sse4a)
  OPGAUGE_OPINION("popcnt", popcnt)
  OPGAUGE_OPINION("lzcnt", lzcnt)
  OPGAUGE_OPINION("bmi", bmi)
  OPGAUGE_OPINION("bmi2", bmi2)
  OPGAUGE_OPINION("adx", adx)
  OPGAUGE_OPINION("movbe", movbe)
  OPGAUGE_OPINION("cx16", cmpxchg16b)
  OPGAUGE_OPINION("rdrnd", rdrand)
  OPGAUGE_OPINION("rdseed", rdseed)
  OPGAUGE_OPINION("aes", aes)
  OPGAUGE_OPINION("pclmul", pclmulqdq)
  OPGAUGE_OPINION("sha", sha)
  OPGAUGE_OPINION("gfni", gfni)
  OPGAUGE_OPINION("avx", avx)
  OPGAUGE_OPINION("f16c", f16c)
  OPGAUGE_OPINION("fma", fma3)
  OPGAUGE_OPINION("fma4", fma4)
  OPGAUGE_OPINION("xop", xop)
  OPGAUGE_OPINION("avx2", avx2)
  OPGAUGE_OPINION("vaes", vaes)
  OPGAUGE_OPINION("vpclmulqdq", vpclmulqdq)
  OPGAUGE_OPINION("avxvnni", avxvnni)
  OPGAUGE_OPINION("avxvnniint8", avx_vnni_int8)
  OPGAUGE_OPINION("avxneconvert", avx_ne_convert)
  OPGAUGE_OPINION("avx512f", avx512f)
  OPGAUGE_OPINION("avx512cd", avx512cd)
  OPGAUGE_OPINION("avx512dq", avx512dq)
  OPGAUGE_OPINION("avx512bw", avx512bw)
  OPGAUGE_OPINION("avx512vl", avx512vl)
  OPGAUGE_OPINION("avx512ifma", avx512ifma)
  OPGAUGE_OPINION("avx512vbmi", avx512vbmi)
  OPGAUGE_OPINION("avx512vbmi2", avx512vbmi2)
  OPGAUGE_OPINION("avx512bitalg", avx512bitalg)
  OPGAUGE_OPINION("avx512vpopcntdq", avx512vpopcntdq)
  OPGAUGE_OPINION("avx512vnni", avx512vnni)
  OPGAUGE_OPINION("avx512bf16", avx512bf16)
  OPGAUGE_OPINION("avx512fp16", avx512fp16)
  OPGAUGE_OPINION("avx512vp2intersect", avx512vp2intersect)
  OPGAUGE_OPINION("amx-tile", amx_tile)
  OPGAUGE_OPINION("amx-int8", amx_int8)
  OPGAUGE_OPINION("amx-bf16", amx_bf16)
  OPGAUGE_OPINION("amx-fp16", amx_fp16)
  OPGAUGE_OPINION("prfchw", prefetchw)
  OPGAUGE_OPINION("clflushopt", clflushopt)
  OPGAUGE_OPINION("clwb", clwb)
  OPGAUGE_OPINION("rtm", rtm)
#else
  if (name == "neon") return cpuinfo_has_arm_neon();
  OPGAUGE_OPINION("crc", crc32)
  OPGAUGE_OPINION("lse", atomics)
  OPGAUGE_OPINION("aes", aes)
  OPGAUGE_OPINION("sha2", sha2)
  OPGAUGE_OPINION("rdm", rdm)
  OPGAUGE_OPINION("fullfp16", fp16arith)
  OPGAUGE_OPINION("fp16fml", fhm)
  OPGAUGE_OPINION("dotprod", dot)
  OPGAUGE_OPINION("jsconv", jscvt)
  OPGAUGE_OPINION("complxnum", fcma)
  OPGAUGE_OPINION("i8mm", i8mm)
  OPGAUGE_OPINION("bf16", bf16)
  OPGAUGE_OPINION("sve", sve)
  OPGAUGE_OPINION("svebf16", svebf16)
  OPGAUGE_OPINION("sve2", sve2)
  OPGAUGE_OPINION("sme", sme)
  OPGAUGE_OPINION("sme2", sme2)
#endif
  return std::nullopt;
}

}  // namespace

std::optional<bool> cpuinfo_opinion(std::string_view name) {
  static const bool started = cpuinfo_initialize();
  return started ? read_isa(cpuinfo_isa, name) : std::nullopt;
}

}  // namespace opgauge

#else

std::optional<bool> opgauge::cpuinfo_opinion(std::string_view /*name*/) {
  return std::nullopt;
}

#endif
