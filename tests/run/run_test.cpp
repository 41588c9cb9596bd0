// Whole runs in one process, so that the sanitizers see the worker's code too.
#include "run/run.hpp"

#include <gtest/gtest.h>
#include <unistd.h>

#include <nlohmann/json.hpp>

#include "results/document.hpp"
#include "run/journal.hpp"
#include "run/result.hpp"

namespace opgauge {
namespace {

TEST(Run, VerifiesAndTimesTheTunedEngineInEachMode) {
  for (const TimingMode mode : {TimingMode::kernel, TimingMode::operation}) {
    RunOptions options;
    options.suite.paths = {OPGAUGE_SOURCE_DIR "/cases/ai.onnx.Unique/test.json"};
    options.benchmark = true;
    options.baselines = {"none"};
    options.max_time_s = 0.001;
    options.worker.in_process = true;
    options.worker.timing.mode = mode;
    const auto ignore = [](const auto&...) {};
    const RunResult results = run_suite(options, {ignore, ignore, ignore});
    EXPECT_TRUE(run_succeeded(results)) << run_to_json(results).dump(1);
    for (const CaseResult& the_case : results.cases) {
      if (the_case.reference == "expectError") continue;
      EXPECT_GT(the_case.latency_ms, 0);
    }
  }
}

TEST(Run, DerivesTheFiguresFromTheSamples) {
  CaseResult measured;
  measured.samples_ms.assign(6, 3);
  measured.baselines = {
      {.engine = "slow", .samples_ms = std::vector(6, 12.0)},
      {.engine = "fast", .samples_ms = std::vector(6, 4.0), .prepare_ms = 2.0 / 3},
      {.engine = "absent", .status = Status::declined}};
  measured.roof_gb_per_s = 8;
  measured.bytes = 6e6;
  measured.flops = 0;
  const CaseResult result = completed_result({}, measured);
  EXPECT_EQ(result.fastest_baseline, "fast");
  EXPECT_EQ(result.speedup, 1.33333);
  EXPECT_EQ(result.verdict, "faster");
  EXPECT_EQ(result.native_gb_per_s, 1.5);
  EXPECT_EQ(result.roof_share, 0.25);
  EXPECT_EQ(result.flops, 0);
  EXPECT_FALSE(result.gflops);
  EXPECT_EQ(result.baselines[0].speedup, 4);
  EXPECT_EQ(result.baselines[1].prepare_ms, 0.666667);
}

TEST(Run, ResumingKeepsUnknownKeys) {
  const std::filesystem::path path = testing::TempDir() + fmt::format("journal-{}", getpid());
  const Json the_case = {{"name", "a"}, {"full_name", "Op.a"}, {"status", "passed"}, {"later", 7}};
  Journal(path, "identity", false).append(case_from_json(the_case));
  const Journal resumed(path, "identity", true);
  std::filesystem::remove(path);
  ASSERT_NE(resumed.find("Op.a"), nullptr);
  EXPECT_EQ(case_to_json(*resumed.find("Op.a"))["later"], 7);
}

}  // namespace
}  // namespace opgauge
