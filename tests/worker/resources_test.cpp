#include <gmock/gmock.h>

#include <thread>

#include "worker/building/ptxas_report.hpp"
#include "worker/timing/counters.hpp"

namespace opgauge {
namespace {

TEST(PtxasReport, GivesEachKernelsResourcesAndLeavesTheWarnings) {
  const std::string said =
      R"(k.cu(3): warning #177-D: variable "unused" was declared but never referenced
ptxas info    : 0 bytes gmem
ptxas info    : Compiling entry function '_Z4tilePf' for 'sm_90a'
ptxas info    : Function properties for _Z4tilePf
    136 bytes stack frame, 128 bytes spill stores, 144 bytes spill loads
ptxas info    : Used 32 registers, used 1 barriers, 136 bytes cumulative stack size, 1024 bytes smem
ptxas info    : Compiling entry function 'plain' for 'sm_90a'
ptxas info    : Function properties for plain
    0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads
ptxas info    : Used 8 registers, used 0 barriers
)";
  EXPECT_THAT(kernels_in_ptxas_report(said),
              testing::ElementsAre(testing::FieldsAre("tile(float*)", 32, 128, 136, 1024),
                                   testing::FieldsAre("plain", 8, 0, 0, 0)));
  EXPECT_EQ(without_ptxas_report(said), said.substr(0, said.find("ptxas")));
}

// The system's own counter stands in for the processor's, which virtual machines often lack.
TEST(EventCounter, CountsOnThreadsThatStartLater) {
  const EventCounter nanoseconds({PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK});
  if (nanoseconds.read() == 0) GTEST_SKIP() << "perf_event_open is not allowed here";
  std::thread([] {
    timespec used{};
    while (used.tv_nsec < 20'000'000) clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
  }).join();
  EXPECT_GT(nanoseconds.read(), 15e6);
  EXPECT_EQ(EventCounter({PERF_TYPE_HARDWARE, PERF_COUNT_HW_MAX}).read(), 0);
}

}  // namespace
}  // namespace opgauge
