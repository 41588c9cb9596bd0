// A run on a Dask cluster. python/opgauge/_fleet hands out the cases; the results are joined here.
#pragma once

#include "run/run.hpp"

namespace opgauge {

struct FleetOptions {
  std::string scheduler;
  double timeout_s = 300;  // for a cluster that has no worker
  // The flags and values for each worker's own command; a path has no flag.
  std::vector<std::pair<std::string, std::string>> arguments;
};

// As run_suite. The observer sees the cases in the suite's order.
RunResult run_on_fleet(const RunOptions& options, const FleetOptions& fleet,
                       const RunObserver& observer);

}  // namespace opgauge
