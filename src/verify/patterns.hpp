// What the wrong elements of an output have in common. Each text is empty if chance explains them.
#pragma once

#include "verify/wrong_output.hpp"

namespace opgauge {

// Where they lie: "only the last 3 columns", "wrong where row % 6 == 5".
std::string place_pattern(const WrongMask& mask, const Shape& shape);

// Which values of an input they have beside them: "wrong exactly where x >= 88.75".
std::string input_pattern(const WrongOutput& output, const std::string& name, const Tensor& input);

struct ValuePattern {
  std::string text;
  bool may_be_rounding = false;  // a factor that cutting off TF32's low bits would give
};

// What they hold: "all NaN", "always 1.0156 times the answer".
ValuePattern value_pattern(const WrongOutput& output);

}  // namespace opgauge
