// The model of rounding error that the ops' budgets are built from.
#pragma once

#include "core/tensor.hpp"

namespace opgauge {

// Adds to `error`, in place, the spacing of `output`'s dtype at each of its values: the engine and
// the reference each round once, and may land on either side.
Tensor with_final_rounding(Tensor error, const Tensor& output);

}  // namespace opgauge
