// The command that runs one case again.
#pragma once

#include "run/options.hpp"

namespace opgauge {

// It runs this case alone, in the same way.
std::string replay_line(const Case& the_case, const RunOptions& options,
                        const Parameters& parameters = {});

}  // namespace opgauge
