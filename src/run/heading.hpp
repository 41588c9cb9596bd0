// What a result says of its run as a whole: settings, machine and engines.
#pragma once

#include "core/json.hpp"
#include "run/run_workers.hpp"

namespace opgauge {

RunHeading begin_run(const RunOptions& options, RunWorkers& workers, const std::string& vendor);

// What must be the same for the results of a stopped run to stand.
Json identity_of(const RunOptions& options, const std::vector<std::string>& inputs);

}  // namespace opgauge
