// Whole runs in one process, so that the sanitizers see the worker's code too.
#include "run/run.hpp"

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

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
    const Json results = run_suite(options, {ignore, ignore, ignore});
    EXPECT_TRUE(run_succeeded(results)) << results.dump(1);
    for (const Json& the_case : results["cases"]) {
      if (the_case["reference"] == "expectError") continue;
      EXPECT_GT(the_case["latency_ms"], 0);
    }
  }
}

}  // namespace
}  // namespace opgauge
