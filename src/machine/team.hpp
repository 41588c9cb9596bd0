// How fast threads can work together, on a machine that other programs may disturb.
#pragma once

#include <cstddef>
#include <functional>

namespace opgauge {

// In bursts per second.
struct TeamRate {
  double together = 0;    // of all threads, in the one stretch of time where that was highest
  double alone = 0;       // of any one thread
  bool is_whole = false;  // no thread was stalled in the former
};

struct TeamWork {
  int threads = 1;
  std::size_t bursts = 1;             // that each thread makes at least
  std::size_t bursts_in_stretch = 1;  // of one thread; no more than the above
  std::function<void(int thread, std::size_t number)> burst;
};

// The threads never wait for each other. A burst takes microseconds, so that a stretch in which all
// of them ran is found even if each has its core only now and then. Leaves no thread behind.
TeamRate measure_team(const TeamWork& work);

// Among the CPUs that this process may use, those that share a core counted once.
int available_cores();

}  // namespace opgauge
