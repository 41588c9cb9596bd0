#include "report/text.hpp"

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "core/files.hpp"
#include "report/csv.hpp"
#include "report/gtest_json.hpp"
#include "report/junit.hpp"
#include "report/wording.hpp"
#include "results/document.hpp"

namespace opgauge {
namespace {

using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

Json sample_results() {
  return Json::parse(read_file(OPGAUGE_SOURCE_DIR "/tests/report/results.json", 1 << 20));
}

TEST(TextReport, FitsAHundredColumns) {
  EXPECT_EQ(text_report(sample_results(), {}), R"(tuned 0.1.0 against numpy 2.0, onnxruntime 1.20
Test CPU, 2 threads, kernel mode, warm cache, seed 7

ai.onnx.Unique                               status    time fastest baseline      speed-up GB/s roof
ids                                          passed 80.0 us numpy       1.28 ms 16.0x  ±2% 3.28   4%
    own hash traffic: 12.3 GB/s; onnxruntime declined
rows                                         wrong
    Y: 2 of 9 elements differ
      at [3]: got 1, want 2
    replay: opgauge test --filter ai.onnx.Unique.rows --seed 7

ai.onnx.Abs                                  status    time fastest baseline      speed-up GB/s roof
a-name-that-is-much-too-long-for-its-column-to-hold
                                             passed 4.00 ms onnxruntime 1.00 ms 0.25x  ±1% 22.0 110%
    above the roof; predicted 4.50 ms
half                                         declined
    no float16

4 cases: 2 passed, 1 wrong, 1 declined in 2.5 s
  wrong ai.onnx.Unique.rows
Speed-up over the fastest correct baseline: 2.00x (geometric mean of 2 cases)
Worst: 0.25x on ai.onnx.Abs.a-name-that-is-much-too-long-for-its-column-to-hold
Best: 16.0x on ai.onnx.Unique.ids
Above the roof: 1 case; the work is miscounted or left undone, or the machine was busy
An empty call takes: tuned 2.00 ns, numpy 200 ns, onnxruntime 200 ns
torch is unavailable: pip install torch
onnxruntime declined (1 case): no int32 kernel
)");
}

TEST(TextReport, StreamsTheSameText) {
  const RunResult whole = run_from_json(sample_results());
  const TextStyle style{.colour = true, .width = 120};
  RunResult so_far = whole;
  so_far.cases.clear();
  std::string streamed = text_heading(so_far, style);
  for (const CaseResult& one : whole.cases) {
    const std::string before_adding = text_case(so_far, one, style);
    so_far.cases.push_back(one);
    EXPECT_EQ(text_case(so_far, one, style), before_adding);
    streamed += before_adding;
  }
  EXPECT_EQ(streamed + text_summary(so_far, style), text_report(whole, style));
}

TEST(TextReport, ARunWithoutTimingHasNoTable) {
  const Json results = Json::parse(R"({"cases": [{"name": "a", "op": "Abs", "status": "passed",
                                       "reference": "cpu", "budget_used": 0.25}]})");
  EXPECT_EQ(text_report(results, {}), "\nAbs\npassed   a" + std::string(48, ' ') +
                                          "reference cpu, 25% of the error budget\n\n"
                                          "1 case: 1 passed\n");
}

TEST(TextReport, LeavesASkippedNativeBaselineOutOfTheMean) {
  Json results = sample_results();
  results["cases"][0]["native_baseline_skip_reason"] = "falls back";
  const std::string text = text_report(results, {});
  EXPECT_THAT(text, HasSubstr("80.0 us N/A             N/A   N/A      3.28"));
  EXPECT_THAT(text, HasSubstr("Native baseline: N/A (falls back)\n"));
  EXPECT_THAT(text, HasSubstr("0.25x (geometric mean of 1 case)\nLeft out of the mean: 1 case"));
}

TEST(TextReport, CountsAnInconclusiveCaseApartAndGivesItsRange) {
  Json results = sample_results();
  results["cases"][0].update(Json::parse(
      R"({"speedup": 1782, "speedup_interval": [0.5, 9000], "verdict": "inconclusive"})"));
  const std::string text = text_report(results, {});
  EXPECT_THAT(text, HasSubstr("1782x      3.28"));
  EXPECT_THAT(text, HasSubstr("speed-up 0.50x to 9000x; inconclusive"));
  EXPECT_THAT(text, HasSubstr("0.25x (geometric mean of 1 case)\n"
                              "Left out of the mean: 1 case whose speed-up is inconclusive"));
  EXPECT_THAT(text, Not(HasSubstr("Best")));
}

TEST(TextReport, GivesAWideTimeAsARangeWithNoBaseline) {
  const Json results = Json::parse(R"({"settings": {"benchmark": true}, "cases": [{"name": "a",
      "status": "passed", "latency_ms": 2, "latency_interval_ms": [1, 30], "calls_checked": 250}]})");
  EXPECT_THAT(text_report(results, {}), HasSubstr("    time 1.00 ms to 30.0 ms\n"));
  EXPECT_THAT(text_report(results, {}), HasSubstr("Calls checked in each case that passed: 250\n"));
}

TEST(TextReport, AllowsMatrixUnitsMoreOfTheRoof) {
  Json results = sample_results();
  results["cases"][2].update({{"gflops", 2000}, {"roof_share", 20}});
  EXPECT_THAT(text_report(results, {}), HasSubstr("16.0x (geometric mean of 1 case)"));
  EXPECT_THAT(text_report(results, {}), HasSubstr("mean: 1 case far above the roof"));
  results["cases"][2]["inputs"] = Json::parse(R"([{"name": "a", "dtype": "int8", "shape": [4]}])");
  EXPECT_THAT(text_report(results, {}), HasSubstr("2.00x (geometric mean of 2 cases)"));
}

TEST(TextReport, MakesLiveNamesPrintable) {
  RunResult run;
  run.engine.name = "mine\x1b[2J";
  CaseResult& one = run.cases.emplace_back();
  one.name = "bell\a\xff";
  one.end_with(Error("first\r\nsecond\n"));
  run.warnings = {"\x1b[H"};
  EXPECT_EQ(text_heading(run, {}), "mine\\x1b[2J\n");
  EXPECT_THAT(text_case(run, one, {}), HasSubstr("bell\\x07\\xff\n    first\\x0d\n      second\n"));
  EXPECT_THAT(text_summary(run, {}), HasSubstr("Warning: \\x1b[H"));
  EXPECT_THAT(junit_report(run), HasSubstr(R"(name="bell\x07\xff")"));
  EXPECT_THAT(gtest_json_report(run), HasSubstr(R"("bell\\x07\\xff")"));
}

TEST(Remarks, GiveThePrepareTimeOfATimedCaseWithAConstantInput) {
  CaseResult one;
  one.verified = true;
  one.precision = "tf32";
  one.prepare_ms = 1.2;
  one.inputs = {{.name = "x"}, {.name = "w", .constant = true}};
  EXPECT_THAT(report::remarks_of(one), ElementsAre("precision tf32"));
  one.latency_ms = 3;
  EXPECT_THAT(report::remarks_of(one), ElementsAre("precision tf32", "prepared in 1.20 ms"));
  one.inputs[1].constant = false;
  EXPECT_THAT(report::remarks_of(one), ElementsAre("precision tf32"));
}

TEST(Figures, EachIsATestPropertyAndACsvColumn) {
  RunResult run;
  CaseResult& one = run.cases.emplace_back();
  for (const FigureRow& row : figure_rows()) {
    row.in(one) = 12.75;
    EXPECT_THAT(junit_report(run), HasSubstr(fmt::format(R"(name="{}" value="12.75")", row.key)));
    EXPECT_THAT(report::csv({&run, 1}),
                ContainsRegex(fmt::format(",{}[,\n].*,12.75[,\n]", row.key)));
    row.in(one).reset();
  }
}

TEST(Wording, GivesAFigureItsUnit) {
  EXPECT_EQ(report::figure_text(0.5, FigureUnit::milliseconds), "500 us");
  EXPECT_EQ(report::figure_text(0.5, FigureUnit::ratio), "0.50x");
  EXPECT_EQ(report::figure_text(0.5, FigureUnit::share), "50%");
  EXPECT_EQ(report::figure_text(512, FigureUnit::bytes), "512 B");
  EXPECT_EQ(report::figure_text(12, FigureUnit::count), "12");
  EXPECT_EQ(report::figure_text(12, FigureUnit::gb_per_s), "12.0 GB/s");
  EXPECT_EQ(report::figure_text(12, FigureUnit::gflops), "12.0 GFLOP/s");
}

TEST(ReferenceBenchmarkReport, TotalsVerifiedAttemptsOnly) {
  Json results = sample_results();
  EXPECT_THAT(text_report(results, {}), Not(HasSubstr("REFERENCE")));
  results["settings"]["benchmark_reference"] = true;
  EXPECT_THAT(text_report(results, {}), HasSubstr("[ REFERENCE BENCHMARK SUMMARY ] measured=0\n"));
  for (const int i : {0, 1, 2}) {
    results["cases"][i]["reference_benchmark"] = Json::parse(R"([
      {"reference": "gpu", "status": "declined"},
      {"reference": "cpu", "status": "verified", "prepare_ms": 1, "execute_ms": 2.5}])");
  }
  results["cases"][1]["reference_benchmark"][1]["status"] = "mismatch";
  const std::string text = text_report(results, {});
  EXPECT_THAT(text, HasSubstr("BENCHMARK ] ai.onnx.Unique.ids reference=gpu status=declined\n"));
  EXPECT_THAT(text, testing::EndsWith("kernel\n[ REFERENCE BENCHMARK SUMMARY ] reference=cpu "
                                      "measured=2 prepare_ms=2.000 execute_ms=5.000\n"));
  EXPECT_THAT(junit_report(run_from_json(results)),
              HasSubstr(R"(name="reference_benchmark_cpu_execute_ms" value="2.5")"));
  const Json test =
      Json::parse(gtest_json_report(run_from_json(results)))["testsuites"][0]["testsuite"][0];
  EXPECT_EQ(test["reference_benchmark_cpu_execute_ms"], "2.5");
  EXPECT_EQ(test["reference_benchmark_gpu_status"], "declined");
  EXPECT_FALSE(test.contains("reference_benchmark_gpu_execute_ms"));
}

TEST(GtestJsonReport, CountsFailuresAndSkips) {
  const Json all = Json::parse(gtest_json_report(run_from_json(sample_results())));
  EXPECT_EQ(all["tests"], 4);
  EXPECT_EQ(all["failures"], 1);
  EXPECT_EQ(all["testsuites"][0]["testsuite"][1]["failures"][0]["type"], "wrong");
  EXPECT_EQ(all["testsuites"][1]["testsuite"][1]["result"], "SKIPPED");
}

TEST(Wording, RoundingNeverAddsADigit) {
  EXPECT_EQ(report::duration_text(0.9996), "1.00 ms");
  EXPECT_EQ(report::duration_text(99.96), "100 ms");
  EXPECT_EQ(report::duration_text(9.996e3), "10.0 s");
  EXPECT_EQ(report::speedup_text(0.002), "0.002x");
}

TEST(Wording, EscapesWhatATerminalOrAParserWouldActOn) {
  EXPECT_EQ(report::printable("\x1b[2Jé\n\xff\xc2\x9b\xed\xa0\x80日\xe6"),
            R"(\x1b[2Jé\n\xff\xc2\x9b\xed\xa0\x80日\xe6)");
}

}  // namespace
}  // namespace opgauge
