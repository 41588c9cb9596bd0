#include "ops/rounding.hpp"

#include <algorithm>
#include <cmath>

#include "ops/tabulate.hpp"

namespace opgauge {

double storage_roundoff(DType dtype) {
  return epsilon_of(dtype) / 2;
}

double working_roundoff(DType dtype) {
  // In float64 the reference errs as much as the engine does.
  return dtype == DType::float64 ? 0x1p-52 : 0x1p-24;
}

double underflow_of(DType dtype) {
  // Arithmetic units commonly flush subnormal results to zero, but for float16.
  return dtype == DType::float16 ? 0x1p-24 : dtype == DType::float64 ? 0x1p-1022 : 0x1p-126;
}

SumError::SumError(DType dtype, std::int64_t count) {
  // Independent roundings grow with the root of their number. Equal terms all round the same way,
  // and tiny ones are all lost, so that error grows with the length of one accumulator's run.
  // Long sums are expected to be spread over several accumulators.
  const auto terms = static_cast<double>(count);
  const double root = std::sqrt(terms);
  const double run = std::min(terms, 4096.0) + terms / 8;
  // Partial sums may also pass the final one. Without a limit on that allowance, a long float32 sum
  // could take its terms from float16.
  per_magnitude_ = working_roundoff(dtype) * (8 + std::min(root, 32.0));
  per_sum_ = working_roundoff(dtype) * (2 * root + run / 4);
}

Tensor with_final_rounding(Tensor error, const Tensor& output) {
  const double epsilon = epsilon_of(output.dtype());
  const double underflow = underflow_of(output.dtype());
  auto* allowed = error.data<double>();
  parallel_ranges(output.size(), grain_for(0), [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t i = begin; i < end; ++i) {
      const double value = output.get(i);
      // NaN comes of an infinite term with no weight, which adds no error.
      const double inherited = std::isnan(allowed[i]) ? 0 : allowed[i];
      allowed[i] = std::isfinite(value) ? inherited + epsilon * std::abs(value) + underflow : 0;
    }
  });
  return error;
}

}  // namespace opgauge
