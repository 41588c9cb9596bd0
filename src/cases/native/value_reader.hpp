// Numbers in a case file, as the elements of a dtype.
#pragma once

#include "cases/json/document.hpp"
#include "core/tensor.hpp"

namespace opgauge {

// The lowest and the highest value.
std::pair<__int128_t, __int128_t> integer_limits(DType dtype);

// These throw Error for a value that the dtype cannot hold.
__int128_t read_integer_element(const Field& field, DType dtype);
// A list, or one value.
Tensor read_values(const Field& field, DType dtype);

}  // namespace opgauge
