// Cases made from a YAML or JSON file that only lists shapes for ops, as FlagGems' benchmark has.
#pragma once

#include "cases/suite.hpp"

namespace opgauge {

// Reads options.shape_file, once for each of options.dtypes. A bad shape gives an invalid case.
// Throws Error if the fault is the whole file's.
Suite read_shape_file(const SuiteOptions& options);

}  // namespace opgauge
