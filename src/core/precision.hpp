// The narrowest arithmetic that a kernel may use inside, whatever its tensors' dtypes.
#pragma once

#include <string_view>

#include "opgauge/dtype.hpp"

namespace opgauge {

enum class Precision { float32, tf32, float16, bfloat16 };

struct PrecisionInfo {
  std::string_view name;
  double roundoff;  // the largest relative error of one value
  DType range;      // the dtype whose exponents it has
  bool sums;        // whether hardware also keeps sums in it
};

const PrecisionInfo& info_of(Precision precision);

// Takes the dtypes' spellings too. Throws Error with the nearest known one.
Precision parse_precision(std::string_view spelling);

}  // namespace opgauge
