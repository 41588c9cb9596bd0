#include "worker/timing/cpu_waits.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <ctime>
#include <filesystem>
#include <fstream>

#include "core/parallel.hpp"

namespace opgauge {
namespace {

double run_queue_ms_of(const std::filesystem::path& thread) {
  double running_ns = 0;
  double queued_ns = 0;
  std::ifstream(thread / "schedstat") >> running_ns >> queued_ns;
  return 1e-6 * queued_ns;
}

// Summed over the threads that live now.
double run_queue_ms(bool of_all_threads) {
  if (!of_all_threads) return run_queue_ms_of("/proc/thread-self");
  double total_ms = 0;
  std::error_code unknown;
  for (std::filesystem::directory_iterator task("/proc/self/task", unknown), end; task != end;
       task.increment(unknown)) {
    total_ms += run_queue_ms_of(task->path());
  }
  return total_ms;
}

double cpu_ms(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return 1e3 * static_cast<double>(time.tv_sec) + 1e-6 * static_cast<double>(time.tv_nsec);
}

struct ThreadUsage {
  double cpu_ms;
  long sleeps;
  long preemptions;
};

ThreadUsage thread_usage() {
  rusage usage{};
  getrusage(RUSAGE_THREAD, &usage);
  return {cpu_ms(CLOCK_THREAD_CPUTIME_ID), usage.ru_nvcsw, usage.ru_nivcsw};
}

}  // namespace

double without_preemption(const std::function<double()>& time_call) {
  const ThreadUsage before = thread_usage();
  const double milliseconds = time_call();
  const ThreadUsage after = thread_usage();
  const bool only_waited = after.sleeps == before.sleeps && after.preemptions > before.preemptions;
  return only_waited ? std::min(milliseconds, after.cpu_ms - before.cpu_ms) : milliseconds;
}

WaitMeter::WaitMeter(bool of_all_threads)
    : of_all_threads_(of_all_threads),
      queued_ms_(run_queue_ms(of_all_threads)),
      used_ms_(cpu_ms(CLOCK_PROCESS_CPUTIME_ID)) {}

WaitMeter::Reading WaitMeter::read() const {
  const double elapsed_ms = watch_.milliseconds();
  const double left_to_others_ms =
      available_threads() * elapsed_ms - (cpu_ms(CLOCK_PROCESS_CPUTIME_ID) - used_ms_);
  const double waited_ms = std::min(run_queue_ms(of_all_threads_) - queued_ms_, left_to_others_ms);
  return {elapsed_ms, std::clamp(waited_ms, 0.0, elapsed_ms)};
}

}  // namespace opgauge
