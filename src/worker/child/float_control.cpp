#include "worker/child/float_control.hpp"

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

#include "worker/link/failure.hpp"

namespace opgauge {
namespace {

std::uint64_t float_control_word() {
#if defined(__x86_64__)
  constexpr unsigned status_flags = 0x3f;
  return _mm_getcsr() & ~status_flags;
#elif defined(__aarch64__)
  std::uint64_t word = 0;
  asm volatile("mrs %0, fpcr" : "=r"(word));
  return word;
#else
  return 0;
#endif
}

}  // namespace

FloatControl::FloatControl() : rounding_(std::fegetround()), word_(float_control_word()) {
  std::fegetenv(&environment_);
}

void FloatControl::check() const {
  const int rounding = std::fegetround();
  const std::uint64_t word = float_control_word();
  if (rounding == rounding_ && word == word_) return;
  std::fesetenv(&environment_);
  fail_as(Status::wrong, "left {} set: the floating-point control word went from {:#x} to {:#x}",
          rounding != rounding_ ? "another rounding mode" : "flush-to-zero or another mode", word_,
          word);
}

}  // namespace opgauge
