// One case with a `sweep`, as many.
#pragma once

#include <functional>

#include "cases/json/document.hpp"

namespace opgauge {

struct SweepPoint {
  std::string ending;                                            // of the case's name
  std::vector<std::pair<std::string, std::string>> coordinates;  // each entry's key and label
};

// Calls visit with the case as each combination makes it. A case with no sweep is visited as it is.
// A bad sweep throws Error before any visit.
void expand_sweep(const Field& the_case,
                  const std::function<void(const Field&, const SweepPoint&)>& visit);

struct SweptAmount {
  std::size_t cases = 0;
  std::size_t bytes = 0;  // of those cases, if they were written out
};

// What the sweeps of a case file would give, found without giving it.
SweptAmount amount_swept_in(const Field& root);

}  // namespace opgauge
