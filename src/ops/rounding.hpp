// The model of rounding error that the ops' budgets are built from; docs/ops.md explains it.
#pragma once

#include "core/tensor.hpp"

namespace opgauge {

// ONNX keeps real attributes as float32, so an engine may see either value.
inline constexpr double attribute_roundoff = 0x1p-24;

// The largest relative error of storing a value in `dtype`.
double storage_roundoff(DType dtype);
// The same for one step of arithmetic on `dtype`. 16-bit types are expected to work in float32.
double working_roundoff(DType dtype);
// The absolute error of a result too small for `dtype`.
double underflow_of(DType dtype);

// The allowed error of a sum of `count` terms, taken in any order.
class SumError {
 public:
  SumError(DType dtype, std::int64_t count);

  // `magnitudes` is the sum of the terms' absolute values.
  double operator()(double magnitudes, double sum) const {
    return per_magnitude_ * magnitudes + per_sum_ * (sum < 0 ? -sum : sum);
  }

 private:
  double per_magnitude_;
  double per_sum_;
};

// Adds to `error`, in place, the spacing of `output`'s dtype at each of its values: the engine and
// the reference each round once, and may land on either side.
Tensor with_final_rounding(Tensor error, const Tensor& output);

}  // namespace opgauge
