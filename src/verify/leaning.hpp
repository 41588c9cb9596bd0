// Errors that each lie within the budget, and are too many or too alike to be roundings.
#pragma once

#include "verify/compare.hpp"

namespace opgauge {

// Why the output is wrong as a whole, or empty. It looks at 16-bit outputs alone, where the budget
// of one element must exceed the size of a real fault. `is_well_conditioned` vouches that no one
// rounding can scale the whole output by more than its own size.
std::string find_leaning(const Tensor& got, const Tensor& want, const Criterion& criterion,
                         bool is_well_conditioned);

// Why the errors are too large on average, for a budget that was sized for the worst element.
std::string find_excess_noise(const Tensor& got, const Tensor& want, const Criterion& criterion);

// True if a 16-bit output was cut towards zero, in place of being rounded.
bool is_truncated(const Tensor& got, const Tensor& want);

}  // namespace opgauge
