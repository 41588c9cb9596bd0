// How long this process was ready to run, and had no CPU.
#pragma once

#include "worker/timing/timing.hpp"

namespace opgauge {

// The time that `time_call` gives, or this thread's CPU time if it was put off its core and never
// slept: the rest then went to other programs.
double without_preemption(const std::function<double()>& time_call);

class WaitMeter {
 public:
  // Else of this thread alone, as when the work is on a GPU and the others are its driver's.
  explicit WaitMeter(bool of_all_threads);

  struct Reading {
    double elapsed_ms = 0;
    double waited_ms = 0;  // at most the above; 0 where the system does not tell
  };
  // Since it was made. Threads that waited only for each other's CPUs do not count.
  Reading read() const;

 private:
  bool of_all_threads_;
  double queued_ms_;
  double used_ms_;
  Stopwatch watch_;
};

}  // namespace opgauge
