// The model of rounding error that the ops' budgets are built from; docs/budgets.md explains it.
#pragma once

#include "core/precision.hpp"
#include "core/tensor.hpp"

namespace opgauge {

// ONNX keeps real attributes as float32, so an engine may see either value.
inline constexpr double attribute_roundoff = 0x1p-24;

// How hard the values are on an honest kernel.
enum class Strain {
  none,
  extreme,   // a probe's: even one rounding of an input may show in the result
  coherent,  // and so alike that a sum's roundings all agree
};

// How a kernel may compute on tensors of `dtype`.
struct Arithmetic {
  Arithmetic(DType dtype, std::optional<Precision> precision = {}, Strain strain = Strain::none)
      : dtype(dtype), precision(precision), strain(strain) {}

  // Whether the precision loses some of the dtype's values.
  bool narrows() const;
  // Whether sums, too, may be kept in 16 bits.
  bool has_narrow_sums() const;

  DType dtype;
  std::optional<Precision> precision;
  Strain strain;
};

// The largest relative error of storing a value, between two stages or at the end.
double storage_roundoff(Arithmetic arithmetic);
// The same for one step of arithmetic. 16-bit types are expected to work in float32.
double working_roundoff(Arithmetic arithmetic);
// The absolute error of a result that is too small to be stored.
double underflow_of(Arithmetic arithmetic);

// The allowed error of a sum of `count` terms, taken in any order.
class SumError {
 public:
  SumError(Arithmetic arithmetic, std::int64_t count);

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
Tensor with_final_rounding(Tensor error, const Tensor& output,
                           std::optional<Precision> precision = {});

}  // namespace opgauge
