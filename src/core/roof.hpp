// The words in which the host and the devices are asked for their limits.
#pragma once

#include <string>
#include <string_view>

#include "core/problem.hpp"

namespace opgauge {

// The kinds of products that hardware has instructions for, from the slowest.
enum class ProductKind { float64, float32, tf32, float16, bfloat16, float8, int8 };

std::string_view name_of(ProductKind arithmetic);

// The fastest that its inputs' dtypes or its precision let a kernel use.
ProductKind product_kind_of(const Problem& problem);

struct Roof {
  double rate = 0;    // in GB/s or GFLOP/s; 0 if it cannot be measured
  std::string name;   // a level of memory, or the instructions
  std::string doubt;  // why it may be too low, or is missing
};

}  // namespace opgauge
