#include "kernels/thread_pool.hpp"

#include <oneapi/tbb/info.h>
#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_group.h>
#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <map>

#ifdef OPGAUGE_THREAD_SANITIZER
#include <sanitizer/tsan_interface.h>
#endif

namespace opgauge::kernels {
namespace {

// ThreadSanitizer cannot see the synchronisation inside oneTBB, so this file is built without it
// and states the two orderings that a loop gives: start before tasks, and tasks before return.
#ifdef OPGAUGE_THREAD_SANITIZER
void happens_before(void* tag) {
  __tsan_release(tag);
}
void happens_after(void* tag) {
  __tsan_acquire(tag);
}
#else
void happens_before(void*) {}
void happens_after(void*) {}
#endif

// Held for the length of a loop, and for ever in a forked child, which has none of the workers.
std::atomic_flag pool_taken;

int usable_cpus() {
  static const int count = tbb::info::default_concurrency();
  return count;
}

// One arena for each limit, because an arena wakes all the workers that it has room for.
// Needs pool_taken. Never destroyed, so that exit does not wait for workers.
tbb::task_arena& arena_for(int threads) {
  static auto* const arenas = [] {
    pthread_atfork(nullptr, nullptr, [] { pool_taken.test_and_set(); });
    return new std::map<int, tbb::task_arena>;
  }();
  return arenas->try_emplace(threads, threads).first->second;
}

// In a virtual machine Linux tends to wake a thread on its waker's CPU, since a halted virtual CPU
// looks busy, and to leave it there for tens of milliseconds. The thread's affinity ends as it was.
void leave_cpu(int cpu) {
  cpu_set_t allowed;
  if (cpu < 0 || sched_getcpu() != cpu || sched_getaffinity(0, sizeof allowed, &allowed) != 0)
    return;
  cpu_set_t others = allowed;
  CPU_CLR(cpu, &others);
  if (sched_setaffinity(0, sizeof others, &others) == 0)
    sched_setaffinity(0, sizeof allowed, &allowed);
}

struct PoolLoop {
  std::int64_t tasks;
  TaskFunction function;
  const void* context;
  std::atomic<std::int64_t> next = 0;
  std::atomic_flag failed;
  std::exception_ptr failure;

  void fail() noexcept {
    next = tasks;
    if (!failed.test_and_set()) failure = std::current_exception();
  }

  void work(int worker) noexcept {
    happens_after(&tasks);
    try {
      for (std::int64_t task = 0; (task = next.fetch_add(1)) < tasks;) {
        function(context, task, worker);
      }
    } catch (...) {
      fail();
    }
    happens_before(&next);
  }
};

}  // namespace

int resolve_threads(int limit) {
  return limit > 0 ? limit : usable_cpus();
}

void run_tasks(std::int64_t tasks, int threads, TaskFunction function, const void* context) {
  if (tasks < 2 || threads < 2 || usable_cpus() < 2 || pool_taken.test_and_set()) {
    for (std::int64_t task = 0; task < tasks; ++task) function(context, task, 0);
    return;
  }
  threads = std::min(threads, usable_cpus());
  PoolLoop loop{tasks, function, context};
  happens_before(&loop.tasks);
  try {
    arena_for(threads).execute([&] {
      tbb::task_group group;
      const pthread_t caller = pthread_self();
      const int callers_cpu = sched_getcpu();
      for (int worker = 1; worker < std::min<std::int64_t>(threads, tasks); ++worker) {
        group.run([&loop, worker, caller, callers_cpu] {
          if (pthread_equal(pthread_self(), caller) == 0) leave_cpu(callers_cpu);
          loop.work(worker);
        });
      }
      loop.work(0);
      group.wait();
    });
  } catch (...) {
    loop.fail();
  }
  happens_after(&loop.next);
  pool_taken.clear();
  if (loop.failure) std::rethrow_exception(loop.failure);
}

}  // namespace opgauge::kernels
