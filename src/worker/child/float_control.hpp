// The floating-point control word: rounding, flush-to-zero and traps.
#pragma once

#include <cfenv>
#include <cstdint>

namespace opgauge {

class FloatControl {
 public:
  // Remembers the present state.
  FloatControl();

  // If the state differs from the remembered one, restores that and throws Failure.
  void check() const;

 private:
  std::fenv_t environment_{};
  int rounding_;
  std::uint64_t word_;
};

}  // namespace opgauge
