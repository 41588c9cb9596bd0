// What the wrong elements of an output have in common. Each text is empty if chance explains them.
#pragma once

#include "verify/wrong_output.hpp"

namespace opgauge {

struct Pattern {
  std::string text;
  // Rounding has two patterns of its own: cutting off TF32's low bits makes all values a little
  // smaller, and a Winograd tile errs most, but seldom by too much, in one corner.
  bool may_be_rounding = text.empty();
};

// Where they lie: "only the last 3 columns", "wrong where row % 6 == 5".
Pattern place_pattern(const WrongMask& mask, const Shape& shape);

// Which values of an input they have beside them: "wrong exactly where x >= 88.75".
Pattern input_pattern(const WrongOutput& output, const std::string& name, const Tensor& input);

// What they hold: "all NaN", "always 1.0156 times the answer".
Pattern value_pattern(const WrongOutput& output);

}  // namespace opgauge
