// The kernels' parallel loop, on oneTBB. docs/unique.md says why on that pool.
#pragma once

#include <cstdint>

namespace opgauge::kernels {

// A caller's thread limit as a count: 0 means every CPU that the process may use.
int resolve_threads(int limit);

using TaskFunction = void (*)(const void* context, std::int64_t task, int worker);
void run_tasks(std::int64_t tasks, int threads, TaskFunction function, const void* context);

// Calls body(task, worker) for each task in [0, tasks), on at most `threads` (at least 1) threads,
// the caller's among them. `worker` is below `threads`, and calls that overlap never share one.
// Each thread prefers an equal stretch of the tasks, but may take any, so none may wait for
// another. The caller works alone while another loop holds the pool, and in a child forked after
// its use. Rethrows the first exception. Costs about 2 us, or 30 us if the workers have gone to
// sleep.
template <class Body>
void parallel_for(std::int64_t tasks, int threads, const Body& body) {
  run_tasks(
      tasks, threads,
      [](const void* context, std::int64_t task, int worker) {
        (*static_cast<const Body*>(context))(task, worker);
      },
      &body);
}

}  // namespace opgauge::kernels
