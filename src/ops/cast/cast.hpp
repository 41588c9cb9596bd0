// Rounding to a dtype as ONNX's Cast does it, which QuantizeLinear shares.
#pragma once

#include "core/tensor.hpp"

namespace opgauge {

// The value that `dtype` holds after a store. With `saturates`, a narrow float takes its largest
// value in place of an infinity or NaN.
double stored_value(DType dtype, double value, bool saturates);

// Empty if every element is 0, so that an exact result stays one.
std::optional<Tensor> unless_all_zero(const Tensor& errors);

}  // namespace opgauge
