// Loops of a CPU's multiplying instructions, from registers to registers.
#pragma once

#include <string_view>
#include <vector>

#include "core/roof.hpp"

namespace opgauge {

struct ProductLoop {
  std::string_view feature;  // empty for plain multiply-adds on the widest vectors
  ProductKind arithmetic;
  double (*burst)();  // takes some microseconds, and gives the number of operations done
};

// Those that this CPU has, and that a kernel can use on values of this kind, widened if need be.
std::vector<ProductLoop> product_loops_for(ProductKind arithmetic);

}  // namespace opgauge
