// The NDDMA formula, once, for doubles and for expressions. The names are the published ones.
#pragma once

#include "opgauge/model.hpp"

namespace opgauge::model {

// 1, 2, 4 or 8; 0 for a type that the accelerator lacks.
int nddma_width_of(std::string_view dtype);

inline constexpr std::int64_t most_cores_in_first_branch = 2;

template <class Real>
Real transfer_cycles(const Coefficients& k, bool many_cores, const Real& bytes) {
  return bytes / (many_cores ? k.t2 : k.t1);
}

inline double startup_cycles(const Coefficients& k, bool many_cores) {
  return many_cores ? k.h2 : k.h1;
}

template <class Real>
Real level_cycles(const Coefficients& k, bool many_cores, const Real& bytes, const Real& s,
                  const Real& g) {
  const Real r = (k.a1 + k.a2 * bytes) * s + g * (k.b1 + k.b2 * s + (k.b3 + k.b4 * s) * bytes);
  return many_cores ? r * (k.c1 + k.c2 * s + g * (k.c3 + k.c4 * s)) : r;
}

}  // namespace opgauge::model
