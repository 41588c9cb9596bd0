// `tunables` and `tunableSpace`, of a file or of a case.
#pragma once

#include "cases/case.hpp"
#include "cases/json/document.hpp"

namespace opgauge {

// Adds to what the case has, name by name. Most engines ignore these keys, so an entry that makes
// no sense is left out with a warning.
void read_tunables(Case& the_case, const Field& owner);

}  // namespace opgauge
