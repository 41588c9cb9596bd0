#include "ops/rounding.hpp"

#include <cmath>

#include "core/parallel.hpp"

namespace opgauge {
namespace {

// Arithmetic units commonly flush subnormal results to zero, but for float16.
double underflow_of(DType dtype) {
  return dtype == DType::float16 ? 0x1p-24 : dtype == DType::float64 ? 0x1p-1022 : 0x1p-126;
}

}  // namespace

Tensor with_final_rounding(Tensor error, const Tensor& output) {
  const double epsilon = epsilon_of(output.dtype());
  const double underflow = underflow_of(output.dtype());
  auto* allowed = error.data<double>();
  parallel_ranges(output.size(), 1 << 16, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t i = begin; i < end; ++i) {
      const double value = output.get(i);
      // Beside an infinite or NaN term, a finite result has no bound but its own rounding.
      const double inherited = std::isfinite(allowed[i]) ? allowed[i] : 0;
      allowed[i] = std::isfinite(value) ? inherited + epsilon * std::abs(value) + underflow : 0;
    }
  });
  return error;
}

}  // namespace opgauge
