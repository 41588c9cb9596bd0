// How large a tensor's values, or their parts, are. Both pass over NaN, and over values beyond
// `most`.
#pragma once

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "core/tensor.hpp"

namespace opgauge {

inline double largest_size_in(const Tensor& values, double most = DBL_MAX) {
  const Tensor parts = values.parts();
  double largest = 0;
  for (std::int64_t i = 0; i < parts.size(); ++i) {
    const double size = std::abs(parts.get(i));
    if (size > largest && size <= most) largest = size;
  }
  return largest;
}

inline double rms_of(const Tensor& values, double most = DBL_MAX) {
  const Tensor parts = values.parts();
  long double squares = 0;
  for (std::int64_t i = 0; i < parts.size(); ++i) {
    const long double value = parts.get(i);
    if (std::abs(value) <= most) squares += value * value;
  }
  return static_cast<double>(std::sqrt(squares / std::max<std::int64_t>(parts.size(), 1)));
}

}  // namespace opgauge
