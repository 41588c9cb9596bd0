#include "kernels/thread_pool.hpp"

#include <gtest/gtest.h>

#include <atomic>
#include <stdexcept>
#include <thread>
#include <vector>

namespace opgauge::kernels {
namespace {

TEST(ThreadPool, RunsEachTaskOnceAndSharesNoWorker) {
  for (const int threads : {1, 2, 5}) {
    std::vector<int> runs(20000);
    std::vector<std::atomic_flag> busy(threads);
    parallel_for(runs.size(), threads, [&](std::int64_t task, int worker) {
      ASSERT_FALSE(busy.at(worker).test_and_set());
      ++runs[task];
      busy[worker].clear();
    });
    EXPECT_EQ(runs, std::vector<int>(runs.size(), 1));
  }
}

TEST(ThreadPool, OneThreadMeansTheCaller) {
  const auto caller = std::this_thread::get_id();
  parallel_for(1000, 1, [&](std::int64_t, int) { ASSERT_EQ(std::this_thread::get_id(), caller); });
}

TEST(ThreadPool, LoopsNest) {
  std::atomic<int> total = 0;
  parallel_for(8, 2,
               [&](std::int64_t, int) { parallel_for(8, 2, [&](std::int64_t, int) { ++total; }); });
  EXPECT_EQ(total, 64);
}

TEST(ThreadPool, AnExceptionReachesTheCaller) {
  const auto body = [](std::int64_t task, int) {
    if (task % 100 == 99) throw std::length_error("task");
  };
  for (int i = 0; i < 3; ++i) EXPECT_THROW(parallel_for(1000, 2, body), std::length_error);
}

}  // namespace
}  // namespace opgauge::kernels
