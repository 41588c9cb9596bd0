// One case with a `sweep`, as many.
#pragma once

#include <functional>

#include "cases/json/document.hpp"

namespace opgauge {

// Calls visit(the case with one combination applied, the end of its name) for each combination.
// A case with no sweep is visited as it is. A bad sweep throws Error before any visit.
void expand_sweep(const Field& the_case,
                  const std::function<void(const Field&, const std::string&)>& visit);

}  // namespace opgauge
