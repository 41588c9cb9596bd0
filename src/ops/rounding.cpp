#include "ops/rounding.hpp"

#include <algorithm>
#include <cmath>

#include "ops/tabulate.hpp"

namespace opgauge {

bool Arithmetic::narrows() const {
  return storage_roundoff(*this) > storage_roundoff(dtype) ||
         underflow_of(*this) > underflow_of(dtype);
}

bool Arithmetic::has_narrow_sums() const {
  if (!precision || *precision == Precision::float32) return false;
  // For tensors that have the type already, the precision can mean nothing else.
  return info_of(*precision).sums || info_of(*precision).name == name_of(dtype);
}

double storage_roundoff(Arithmetic arithmetic) {
  const auto& [dtype, precision, strain] = arithmetic;
  return std::max(epsilon_of(dtype) / 2, precision ? info_of(*precision).roundoff : 0);
}

double working_roundoff(Arithmetic arithmetic) {
  // In float64 the reference errs as much as the engine does.
  return arithmetic.dtype == DType::float64 && !arithmetic.precision ? 0x1p-52 : 0x1p-24;
}

double underflow_of(Arithmetic arithmetic) {
  const auto& [dtype, precision, strain] = arithmetic;
  // Arithmetic units commonly flush subnormal results to zero, but not those of the types whose
  // subnormals are normal in float32.
  const bool is_flushed = info_of(dtype).exponent_bits >= 8;
  const double own = least_normal_of(dtype) * (is_flushed ? 1 : epsilon_of(dtype));
  return precision ? std::max(own, underflow_of(info_of(*precision).range)) : own;
}

SumError::SumError(Arithmetic arithmetic, std::int64_t count) {
  // Independent roundings grow with the root of their number. Equal terms all round the same way,
  // and tiny ones are all lost, so that error grows with the length of one accumulator's run.
  // Long sums are expected to be spread over several accumulators.
  const auto terms = static_cast<double>(count);
  const double root = std::sqrt(terms);
  const double run = std::min(terms, 4096.0) + terms / 8;
  // Partial sums may also pass the final one. Without a limit on that allowance, a long float32 sum
  // could take its terms from float16.
  per_magnitude_ = working_roundoff(arithmetic) * (8 + std::min(root, 32.0));
  per_sum_ = working_roundoff(arithmetic) * (2 * root + run / 4);
  const bool is_coherent = arithmetic.strain == Strain::coherent;
  if (is_coherent) per_magnitude_ += working_roundoff(arithmetic) * terms;
  if (!arithmetic.has_narrow_sums()) return;
  // The allowances above, in 16 bits, would exceed the sum itself. These are for random roundings.
  const double roundoff = info_of(arithmetic.precision.value()).roundoff;
  per_magnitude_ += (is_coherent ? 4 + terms : 4) * roundoff;
  per_sum_ += 2 * root * roundoff;
}

Tensor with_final_rounding(Tensor error, const Tensor& output, std::optional<Precision> precision) {
  const double epsilon = 2 * storage_roundoff({output.dtype(), precision});
  const double underflow = underflow_of({output.dtype(), precision});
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
