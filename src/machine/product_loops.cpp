#include "machine/product_loops.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include "machine/features.hpp"
#include "machine/roof_loops.hpp"

namespace opgauge {
namespace {

constexpr int steps_in_burst = 4000;

// Each step gives the instruction once to each accumulator \r, of which there are enough to hide
// its latency. Numbers stand for instructions that assemblers still in use do not know.
#if defined(__x86_64__)

#define OPGAUGE_VECTOR_LOOP(instruction, products)                                            \
  [] {                                                                                        \
    int steps = steps_in_burst;                                                               \
    __asm__ volatile("vzeroall\n1:\n.irp r,1,2,3,4,5,6,7,8,9,10,11,12,13,14\n" instruction    \
                     "\n.endr\ndec %0\njnz 1b\nvzeroupper"                                    \
                     : "+r"(steps)                                                            \
                     :                                                                        \
                     : "cc", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7",  \
                       "xmm8", "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15"); \
    return 2.0 * (products)*14 * steps_in_burst;                                              \
  }

// All eight tiles at their largest.
struct alignas(64) TileShapes {
  unsigned char palette[16] = {1};
  unsigned short row_bytes[16] = {64, 64, 64, 64, 64, 64, 64, 64};
  unsigned char rows[16] = {16, 16, 16, 16, 16, 16, 16, 16};
};

#define OPGAUGE_TILE_LOOP(instruction, products)                          \
  [] {                                                                    \
    static constexpr TileShapes shapes;                                   \
    int steps = steps_in_burst / 10;                                      \
    __asm__ volatile("ldtilecfg %1\n1:\n.irp r,0,1,2,3,4,5\n" instruction \
                     "\n.endr\ndec %0\njnz 1b\ntilerelease"               \
                     : "+r"(steps)                                        \
                     : "m"(shapes)                                        \
                     : "cc");                                             \
    return 2.0 * (products)*6 * steps_in_burst / 10;                      \
  }

constexpr ProductLoop narrow_loops[] = {
    {"avx2", ProductKind::int8,
     OPGAUGE_VECTOR_LOOP("vpmaddubsw %%ymm0, %%ymm0, %%ymm15\nvpaddw %%ymm15, %%ymm\\r, %%ymm\\r",
                         32)},
    {"avx512bw", ProductKind::int8,
     OPGAUGE_VECTOR_LOOP("vpmaddubsw %%zmm0, %%zmm0, %%zmm15\nvpaddw %%zmm15, %%zmm\\r, %%zmm\\r",
                         64)},
    {"avxvnni", ProductKind::int8,  // vpdpbusd
     OPGAUGE_VECTOR_LOOP(".byte 0xc4, 0xe2 - \\r / 8 * 128, 0x7d, 0x50, 0xc0 + (\\r & 7) * 8", 32)},
    {"avx512vnni", ProductKind::int8, OPGAUGE_VECTOR_LOOP("vpdpbusd %%zmm0, %%zmm0, %%zmm\\r", 64)},
    {"avx512bf16", ProductKind::bfloat16,
     OPGAUGE_VECTOR_LOOP("vdpbf16ps %%zmm0, %%zmm0, %%zmm\\r", 32)},
    {"avx512fp16", ProductKind::float16,  // vfmadd231ph
     OPGAUGE_VECTOR_LOOP(".byte 0x62, 0xf6 - \\r / 8 * 128, 0x7d, 0x48, 0xb8, 0xc0 + (\\r & 7) * 8",
                         32)},
    {"amx-int8", ProductKind::int8,
     OPGAUGE_TILE_LOOP("tdpbssd %%tmm7, %%tmm6, %%tmm\\r", 16 * 16 * 64)},
    {"amx-bf16", ProductKind::bfloat16,
     OPGAUGE_TILE_LOOP("tdpbf16ps %%tmm7, %%tmm6, %%tmm\\r", 16 * 16 * 32)},
    {"amx-fp16", ProductKind::float16,  // tdpfp16ps
     OPGAUGE_TILE_LOOP(".byte 0xc4, 0xe2, 0x43, 0x5c, 0xc6 + \\r * 8", 16 * 16 * 32)},
};

// Linux keeps the tile registers from a process until it asks for them.
bool is_permitted(const ProductLoop& loop) {
  constexpr int request_permission = 0x1023;
  constexpr int tile_data = 18;
  return !loop.feature.starts_with("amx") ||
         ::syscall(SYS_arch_prctl, request_permission, tile_data) == 0;
}

#elif defined(__aarch64__)

#define OPGAUGE_ACCUMULATORS ".irp r,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"
#define OPGAUGE_VECTOR_LOOP(encoding, products)                                                   \
  [] {                                                                                            \
    int steps = steps_in_burst;                                                                   \
    __asm__ volatile("movi v0.16b, 0\n" OPGAUGE_ACCUMULATORS                                      \
                     "movi v\\r\\().16b, 0\n.endr\n"                                              \
                     "1:\n" OPGAUGE_ACCUMULATORS ".inst " #encoding                               \
                     " + \\r\n.endr\n"                                                            \
                     "subs %w0, %w0, 1\nb.ne 1b"                                                  \
                     : "+r"(steps)                                                                \
                     :                                                                            \
                     : "cc", "v0", "v16", "v17", "v18", "v19", "v20", "v21", "v22", "v23", "v24", \
                       "v25", "v26", "v27", "v28", "v29", "v30", "v31");                          \
    return 2.0 * (products)*16 * steps_in_burst;                                                  \
  }

constexpr ProductLoop narrow_loops[] = {
    {"dotprod", ProductKind::int8, OPGAUGE_VECTOR_LOOP(0x4e809400, 16)},     // sdot
    {"i8mm", ProductKind::int8, OPGAUGE_VECTOR_LOOP(0x4e80a400, 32)},        // smmla
    {"bf16", ProductKind::bfloat16, OPGAUGE_VECTOR_LOOP(0x6e40fc00, 8)},     // bfdot
    {"bf16", ProductKind::bfloat16, OPGAUGE_VECTOR_LOOP(0x6e40ec00, 16)},    // bfmmla
    {"fullfp16", ProductKind::float16, OPGAUGE_VECTOR_LOOP(0x4e400c00, 8)},  // fmla
};

#else
constexpr std::array<ProductLoop, 0> narrow_loops{};
#endif

#if !defined(__x86_64__)
bool is_permitted(const ProductLoop& /*loop*/) {
  return true;
}
#endif

}  // namespace

std::vector<ProductLoop> product_loops_for(ProductKind arithmetic) {
  if (arithmetic == ProductKind::float64) {
    return {{"", arithmetic, [] { return multiply_and_add(8, steps_in_burst); }}};
  }
  std::vector<ProductLoop> loops = {
      {"", ProductKind::float32, [] { return multiply_and_add(4, steps_in_burst); }}};
  for (const ProductLoop& loop : narrow_loops) {
    // Both 16-bit floats hold every 8-bit value.
    const bool widens = arithmetic >= ProductKind::float8 && loop.arithmetic < ProductKind::float8;
    const bool suits = loop.arithmetic == arithmetic || widens;
    if (suits && has_cpu_feature(loop.feature) && is_permitted(loop)) loops.push_back(loop);
  }
  return loops;
}

}  // namespace opgauge
