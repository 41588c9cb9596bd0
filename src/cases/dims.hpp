// A case's named extents.
#pragma once

#include "core/problem.hpp"

namespace opgauge {

struct Dim {
  std::string name;
  std::int64_t value = 0;
  bool is_free = true;  // false for a formula of the others
  // What --fuzz may choose.
  std::int64_t multiple_of = 1;
  std::int64_t least = 1;
  std::int64_t most = INT64_MAX;
};

}  // namespace opgauge
