// The formulas under a case's `bench`, and the scalars that they read.
#pragma once

#include "cases/case.hpp"
#include "cases/json/document.hpp"

namespace opgauge {

// After the case's dims and problem. Throws Error for a formula that cannot be evaluated.
void read_metrics(Case& the_case, const Field& field);

}  // namespace opgauge
