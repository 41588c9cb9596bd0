// What a set of input values means for judging the answer to them.
#pragma once

#include "ops/rounding.hpp"

namespace opgauge {

struct Conditions {
  // How inputs are moved to measure a budget.
  enum class Noise {
    independent,
    by_value,  // equal values stay equal, so that a tie keeps its winner
    none,      // the values lie on the op's steps on purpose
  };
  // On other ops the values have no agreed meaning.
  enum class Scope { any, elementwise, reductions };

  bool is_probe = false;  // then it is void where the reference cannot judge
  Strain strain = Strain::none;
  Noise noise = Noise::independent;
  Scope scope = Scope::any;
  bool has_extreme_integers = false;
  bool masks = false;  // positions are masked, or hold -inf
  // An algorithm such as an FFT may spread the rounding of the largest result over all others.
  bool spills = true;
};

}  // namespace opgauge
