// Tables that convert the floats of 8 bits. Each is made when it is first needed.
#pragma once

#include "opgauge/dtype.hpp"

namespace opgauge::kernels {

// The value of each of the 256 codes.
const float* values_of_byte_float(DType dtype);
// The code nearest to each of the 65,536 values of bfloat16.
const std::uint8_t* codes_of_byte_float(DType dtype);

}  // namespace opgauge::kernels
