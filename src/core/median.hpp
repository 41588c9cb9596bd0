// The middle one of some values.
#pragma once

#include <algorithm>
#include <vector>

namespace opgauge {

// Of an even count, the larger of the two in the middle; 0 if there are none.
inline double median_or_zero(std::vector<double> values) {
  if (values.empty()) return 0;
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

// Of an even count, the smaller of the two, as suits times: noise only adds to them.
inline double lower_median(std::vector<double> values) {
  const auto middle = values.begin() + (std::ssize(values) - 1) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

}  // namespace opgauge
