// Abs, Relu, Add and Mul. Integers wrap round, and Relu keeps NaN.
// The strides with which Add and Mul read their inputs come from ops/broadcast.hpp.
#pragma once

#include "ops/definition.hpp"

namespace opgauge {

Definition abs_definition();
Definition relu_definition();
Definition add_definition();
Definition mul_definition();

}  // namespace opgauge
