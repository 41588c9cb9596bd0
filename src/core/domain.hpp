// A closed range of values. For a complex tensor it bounds each part.
#pragma once

#include "core/tensor.hpp"

namespace opgauge {

struct Domain {
  double low = 0;
  double high = 0;

  bool holds(double value) const { return value >= low && value <= high; }
  bool operator==(const Domain&) const = default;
};

// Where floating-point values are drawn, if nothing says otherwise.
Domain usual_values_of(DType dtype);

// With each end moved inward to a value of the dtype. Throws Error if none lies between.
Domain fitted_to(DType dtype, Domain domain);

// Moves each value outside a fitted domain to its nearer end, and counts those.
std::int64_t clamp_values(Tensor& values, Domain domain);

}  // namespace opgauge
