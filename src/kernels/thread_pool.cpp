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
#include <optional>
#include <vector>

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

// Each worker starts on its own share of the tasks, whose data its caches may still hold from the
// last loop or call, and then helps the others.
class PoolLoop {
 public:
  PoolLoop(std::int64_t tasks, int workers, TaskFunction function, const void* context)
      : function_(function), context_(context), shares_(workers) {
    for (int i = 0; i < workers; ++i) {
      shares_[i].next.store(i > 0 ? shares_[i - 1].end : 0, std::memory_order_relaxed);
      shares_[i].end = tasks / workers * (i + 1) + tasks % workers * (i + 1) / workers;
    }
    happens_before(&function_);
  }

  void fail() noexcept {
    for (Share& share : shares_) share.next = share.end;
    if (!failed_.test_and_set()) failure_ = std::current_exception();
  }

  void work(int worker) noexcept {
    happens_after(&function_);
    try {
      for (std::size_t turn = 0; turn < shares_.size(); ++turn) {
        Share& share = shares_[(worker + turn) % shares_.size()];
        for (std::int64_t task = 0; share.next.load(std::memory_order_relaxed) < share.end &&
                                    (task = share.next.fetch_add(1)) < share.end;) {
          function_(context_, task, worker);
        }
      }
    } catch (...) {
      fail();
    }
    happens_before(&context_);
  }

  void finish() {
    happens_after(&context_);
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  struct alignas(64) Share {
    std::atomic<std::int64_t> next;
    std::int64_t end;
  };

  TaskFunction function_;
  const void* context_;
  std::vector<Share> shares_;
  std::atomic_flag failed_;
  std::exception_ptr failure_;
};

}  // namespace

int resolve_threads(int limit) {
  return limit > 0 ? limit : usable_cpus();
}

void run_tasks(std::int64_t tasks, int threads, TaskFunction function, const void* context) {
  threads = tasks < 2 || threads < 2 ? 1 : std::min(threads, usable_cpus());
  const auto workers = static_cast<int>(std::min<std::int64_t>(threads, tasks));
  std::optional<PoolLoop> shared;
  if (workers > 1) shared.emplace(tasks, workers, function, context);
  if (!shared || pool_taken.test_and_set()) {
    for (std::int64_t task = 0; task < tasks; ++task) function(context, task, 0);
    return;
  }
  PoolLoop& loop = *shared;
  try {
    arena_for(threads).execute([&] {
      tbb::task_group group;
      const pthread_t caller = pthread_self();
      const int callers_cpu = sched_getcpu();
      for (int worker = 1; worker < workers; ++worker) {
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
  pool_taken.clear();
  loop.finish();
}

}  // namespace opgauge::kernels
