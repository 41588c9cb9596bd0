// An output's `alias`: the input that the kernel updates in place.
#pragma once

#include "cases/case.hpp"
#include "cases/json/document.hpp"

namespace opgauge {

// After the inputs are read. What the output does not declare becomes the input's, unless the op
// decides it. Throws Error if that input cannot be updated in place.
void read_alias(Case& the_case, std::size_t slot, const Field& alias);

// Once the output's layout is known. Throws Error if it is not the input's.
void check_alias(Case& the_case, std::size_t slot, const Field& alias);

}  // namespace opgauge
