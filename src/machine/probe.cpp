#include "machine/probe.hpp"

#include <fcntl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csetjmp>
#include <csignal>

#include "core/descriptor.hpp"

namespace opgauge {
namespace {

struct Probe {
  std::string_view name;
  void (*execute)();
};

// Each is called through a pointer, and touches only registers that a call may change.
#define OPGAUGE_EXECUTE(text) [] { __asm__ volatile(text); }

#if defined(__x86_64__)

void configure_tiles() {
  // Linux keeps the tile registers from a process until it asks for them.
  constexpr int request_permission = 0x1023;
  constexpr int tile_data = 18;
  ::syscall(SYS_arch_prctl, request_permission, tile_data);
  struct {
    unsigned char palette[16] = {1};
    unsigned short row_bytes[16] = {4, 4, 4};
    unsigned char rows[16] = {1, 1, 1};
  } const tiles;
  __asm__ volatile("ldtilecfg %0" : : "m"(tiles));
}

#define OPGAUGE_EXECUTE_ON_TILES(text) \
  [] {                                 \
    configure_tiles();                 \
    __asm__ volatile(text);            \
  }

// Bytes stand for instructions that assemblers still in use do not know.
constexpr Probe probes[] = {
    {"sse", OPGAUGE_EXECUTE("xorps %xmm0, %xmm0")},
    {"sse2", OPGAUGE_EXECUTE("paddq %xmm0, %xmm0")},
    {"sse3", OPGAUGE_EXECUTE("movddup %xmm0, %xmm0")},
    {"ssse3", OPGAUGE_EXECUTE("pshufb %xmm0, %xmm0")},
    {"sse4.1", OPGAUGE_EXECUTE("pmulld %xmm0, %xmm0")},
    {"sse4.2", OPGAUGE_EXECUTE("pcmpgtq %xmm0, %xmm0")},
    {"sse4a", OPGAUGE_EXECUTE("extrq %xmm0, %xmm0")},
    {"popcnt", OPGAUGE_EXECUTE("popcnt %eax, %eax")},
    // An older CPU runs lzcnt as bsr without trapping, so the result is checked.
    {"lzcnt", OPGAUGE_EXECUTE("mov $1, %eax; lzcnt %eax, %eax; cmp $31, %eax; je 1f; ud2; 1:")},
    {"bmi", OPGAUGE_EXECUTE("andn %eax, %eax, %eax")},
    {"bmi2", OPGAUGE_EXECUTE("pdep %eax, %eax, %eax")},
    {"adx", OPGAUGE_EXECUTE("adcx %eax, %eax")},
    {"movbe", OPGAUGE_EXECUTE("movbe (%rsp), %eax")},
    {"cx16", OPGAUGE_EXECUTE("lea -64(%rsp), %rsi; and $-16, %rsi; cmpxchg16b (%rsi)")},
    {"rdrnd", OPGAUGE_EXECUTE("rdrand %eax")},
    {"aes", OPGAUGE_EXECUTE("aesenc %xmm0, %xmm0")},
    {"pclmul", OPGAUGE_EXECUTE("pclmulqdq $0, %xmm0, %xmm0")},
    {"sha", OPGAUGE_EXECUTE("sha256msg1 %xmm0, %xmm0")},
    {"gfni", OPGAUGE_EXECUTE("gf2p8mulb %xmm0, %xmm0")},
    {"avx", OPGAUGE_EXECUTE("vxorps %ymm0, %ymm0, %ymm0")},
    {"f16c", OPGAUGE_EXECUTE("vcvtph2ps %xmm0, %ymm0")},
    {"fma", OPGAUGE_EXECUTE("vfmadd231ps %ymm0, %ymm0, %ymm0")},
    {"avx2", OPGAUGE_EXECUTE("vpermd %ymm0, %ymm0, %ymm0")},
    {"vaes", OPGAUGE_EXECUTE("vaesenc %ymm0, %ymm0, %ymm0")},
    {"vpclmulqdq", OPGAUGE_EXECUTE("vpclmulqdq $0, %ymm0, %ymm0, %ymm0")},
    {"avxvnni", OPGAUGE_EXECUTE(".byte 0xc4, 0xe2, 0x7d, 0x50, 0xc0")},       // vpdpbusd
    {"avxvnniint8", OPGAUGE_EXECUTE(".byte 0xc4, 0xe2, 0x7f, 0x50, 0xc0")},   // vpdpbssd
    {"avxifma", OPGAUGE_EXECUTE(".byte 0xc4, 0xe2, 0xfd, 0xb4, 0xc0")},       // vpmadd52luq
    {"avxneconvert", OPGAUGE_EXECUTE(".byte 0xc4, 0xe2, 0x7e, 0x72, 0xc0")},  // vcvtneps2bf16
    {"avx512f", OPGAUGE_EXECUTE("vpaddd %zmm0, %zmm0, %zmm0")},
    {"avx512cd", OPGAUGE_EXECUTE("vplzcntd %zmm0, %zmm0")},
    {"avx512dq", OPGAUGE_EXECUTE("vpmullq %zmm0, %zmm0, %zmm0")},
    {"avx512bw", OPGAUGE_EXECUTE("vpaddb %zmm0, %zmm0, %zmm0")},
    {"avx512vl", OPGAUGE_EXECUTE("vpabsq %xmm0, %xmm0")},
    {"avx512ifma", OPGAUGE_EXECUTE("vpmadd52luq %zmm0, %zmm0, %zmm0")},
    {"avx512vbmi", OPGAUGE_EXECUTE("vpermb %zmm0, %zmm0, %zmm0")},
    {"avx512vbmi2", OPGAUGE_EXECUTE("vpshldvw %zmm0, %zmm0, %zmm0")},
    {"avx512bitalg", OPGAUGE_EXECUTE("vpopcntb %zmm0, %zmm0")},
    {"avx512vpopcntdq", OPGAUGE_EXECUTE("vpopcntd %zmm0, %zmm0")},
    {"avx512vnni", OPGAUGE_EXECUTE("vpdpbusd %zmm0, %zmm0, %zmm0")},
    {"avx512bf16", OPGAUGE_EXECUTE("vdpbf16ps %zmm0, %zmm0, %zmm0")},
    {"avx512fp16", OPGAUGE_EXECUTE(".byte 0x62, 0xf5, 0x7c, 0x48, 0x58, 0xc0")},  // vaddph
    {"avx512vp2intersect", OPGAUGE_EXECUTE("vp2intersectd %zmm0, %zmm0, %k2")},
    {"amx-tile", OPGAUGE_EXECUTE_ON_TILES("tilezero %tmm0")},
    {"amx-int8", OPGAUGE_EXECUTE_ON_TILES("tdpbssd %tmm2, %tmm1, %tmm0")},
    {"amx-bf16", OPGAUGE_EXECUTE_ON_TILES("tdpbf16ps %tmm2, %tmm1, %tmm0")},
    {"amx-fp16", OPGAUGE_EXECUTE_ON_TILES(".byte 0xc4, 0xe2, 0x6b, 0x5c, 0xc1")},  // tdpfp16ps
    // No probe: prfchw, clflushopt and clwb run as other instructions where they are missing; some
    // CPUs run fma4, xop, rdseed and rtm although their makers have withdrawn them as faulty.
};

#elif defined(__aarch64__)

// Encoded, because an assembler refuses instructions beyond the architecture that it was given.
constexpr Probe probes[] = {
    {"neon", OPGAUGE_EXECUTE(".inst 0x4e208400")},          // add v0.16b
    {"crc", OPGAUGE_EXECUTE(".inst 0x1ac04000")},           // crc32b
    {"lse", OPGAUGE_EXECUTE(".inst 0xf83f03ff")},           // stadd xzr, [sp]
    {"rcpc", OPGAUGE_EXECUTE(".inst 0xf8bfc3e0")},          // ldapr x0, [sp]
    {"aes", OPGAUGE_EXECUTE(".inst 0x4e284800")},           // aese
    {"sha2", OPGAUGE_EXECUTE(".inst 0x5e004000")},          // sha256h
    {"sha3", OPGAUGE_EXECUTE(".inst 0xce000000")},          // eor3
    {"sm4", OPGAUGE_EXECUTE(".inst 0xcec08400")},           // sm4e
    {"rdm", OPGAUGE_EXECUTE(".inst 0x6e808400")},           // sqrdmlah
    {"fullfp16", OPGAUGE_EXECUTE(".inst 0x4e401400")},      // fadd v0.8h
    {"fp16fml", OPGAUGE_EXECUTE(".inst 0x4e20ec00")},       // fmlal
    {"dotprod", OPGAUGE_EXECUTE(".inst 0x4e809400")},       // sdot
    {"jsconv", OPGAUGE_EXECUTE(".inst 0x1e7e0000")},        // fjcvtzs
    {"complxnum", OPGAUGE_EXECUTE(".inst 0x6e80e400")},     // fcadd
    {"i8mm", OPGAUGE_EXECUTE(".inst 0x4e80a400")},          // smmla
    {"bf16", OPGAUGE_EXECUTE(".inst 0x6e40fc00")},          // bfdot
    {"sve", OPGAUGE_EXECUTE(".inst 0x04200000")},           // add z0.b
    {"svei8mm", OPGAUGE_EXECUTE(".inst 0x45009800")},       // smmla z0.s
    {"svebf16", OPGAUGE_EXECUTE(".inst 0x64608000")},       // bfdot z0.s
    {"f32mm", OPGAUGE_EXECUTE(".inst 0x64a0e400")},         // fmmla z0.s
    {"sve2", OPGAUGE_EXECUTE(".inst 0x45a0c000")},          // histcnt
    {"sve2-aes", OPGAUGE_EXECUTE(".inst 0x4522e000")},      // aese z0.b
    {"sve2-bitperm", OPGAUGE_EXECUTE(".inst 0x4500b400")},  // bdep
    {"sme", OPGAUGE_EXECUTE(".inst 0x04bf5820")},           // rdsvl x0, #1
    // smstart za; zero {zt0}; smstop za
    {"sme2", OPGAUGE_EXECUTE(".inst 0xd503457f, 0xc0480001, 0xd503447f")},
};

#else
constexpr Probe probes[1] = {};
#endif

sigjmp_buf after_trap;

bool runs_without_trap(const Probe& probe) {
  if (sigsetjmp(after_trap, 1) != 0) return false;
  probe.execute();
  return true;
}

// In the child of a threaded process, so it must not allocate.
[[noreturn]] void answer_and_exit(const std::vector<const Probe*>& wanted, int pipe) {
  struct sigaction action = {};
  action.sa_handler = [](int) { siglongjmp(after_trap, 1); };
  sigset_t blocked;
  sigfillset(&blocked);
  for (const int trap : {SIGILL, SIGSEGV, SIGBUS}) {
    sigaction(trap, &action, nullptr);
    sigdelset(&blocked, trap);
  }
  sigprocmask(SIG_SETMASK, &blocked, nullptr);
  for (const Probe* probe : wanted) {
    const bool ran = runs_without_trap(*probe);
    if (::write(pipe, &ran, 1) != 1) break;
  }
  ::_exit(0);
}

}  // namespace

std::vector<std::optional<bool>> probe_cpu_features(const std::vector<std::string_view>& names) {
  std::vector<std::optional<bool>> answers(names.size());
  std::vector<const Probe*> wanted;
  std::vector<std::size_t> places;
  for (std::size_t place = 0; place < names.size(); ++place) {
    for (const Probe& probe : probes) {
      if (probe.name != names[place]) continue;
      wanted.push_back(&probe);
      places.push_back(place);
    }
  }
  // A pipe carries the answers, since a program that ignores SIGCHLD never sees an exit status.
  int ends[2];
  if (wanted.empty() || ::pipe2(ends, O_CLOEXEC | O_NONBLOCK) != 0) return answers;
  const Descriptor reader(ends[0]);
  const Descriptor writer(ends[1]);
  const pid_t child = ::fork();
  if (child < 0) return answers;
  if (child == 0) answer_and_exit(wanted, writer.get());
  while (::waitpid(child, nullptr, 0) < 0 && errno == EINTR) {
  }
  for (const std::size_t place : places) {
    if (bool ran = false; ::read(reader.get(), &ran, 1) == 1) answers[place] = ran;
  }
  return answers;
}

}  // namespace opgauge
