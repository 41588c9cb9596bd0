// Threads for the harness's own loops (generators, references, comparison). They start and end
// with the loop, so none is left spinning beside a timed engine.
#pragma once

#include <cstdint>
#include <functional>

namespace opgauge {

// The CPUs that this process may run on.
int available_threads();

// Calls body(begin, end) on ranges that cover [0, count), none shorter than `grain` but the last.
// Rethrows the first exception.
void parallel_ranges(std::int64_t count, std::int64_t grain,
                     const std::function<void(std::int64_t, std::int64_t)>& body);

}  // namespace opgauge
