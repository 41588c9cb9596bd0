#include "results/document.hpp"

#include <gmock/gmock.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "core/files.hpp"
#include "results/figures.hpp"

namespace opgauge {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;

CaseResult full_case() {
  CaseResult result;
  result.name = "line\nbreak";
  result.op = "Op";
  result.full_name = "Op.line\nbreak";
  result.file = "cases.json";
  result.preset = "smoke";
  result.tags = {"quick"};
  result.inputs = {{"x", "float32", {8, 512}}, {"w", "float32", {512}, true}};
  result.dims = {{"M", 8}, {"K", 512}};
  result.sweep = {{"dtype", "float32"}};
  result.precision = "tf32";
  result.variant = "avx2";
  result.verified = true;
  result.outputs_guarded = true;
  result.reference = "cpu";
  result.reference_attempts = {{{"gpu", "declined"}, {"cpu", "verified", 1, 2, 0}}};
  result.replay = "opgauge test";
  result.failure = {.stage = "verify",
                    .output = "y",
                    .shape = {2, 3},
                    .count = 1,
                    .max_ulp_error = 4,
                    .worst = {{{1, 2}, "NaN", "1", {{"x", "-1"}}}},
                    .map = {{2, 3, 1, 1, {"000", "009"}}},
                    .address = 8,
                    .traceback = "two\nlines"};
  result.warnings = {"weak"};
  result.samples_ms = {1, 2};
  result.latency_interval_ms = {1, 2};
  result.speedup_interval = {3, 4};
  result.metrics = {{"own", "gflops", 5, "GFLOP/s"}};
  result.baselines = {{"numpy",
                       Status::timeout,
                       "slow",
                       {7},
                       7,
                       {{6, 8}},
                       2,
                       {{1, 3}},
                       0.5,
                       "cuda",
                       0.25,
                       "it waits"}};
  result.device = "cuda";
  result.roof_level = result.bound = "l2";
  result.roof_instructions = "tf32 wgmma";
  result.throttling = {"power cap"};
  result.kernels = {{"tile", 40, 8, {}, 1024}};
  result.profile = {{{"execute", "abs.so", 0.75}}, {{"abs.c:7", "", 0.5}}, {"no counters"}};
  result.fastest_baseline = "numpy";
  result.verdict = "faster";
  result.native_skip_reason = "emulated";
  double value = 1;
  for (const FigureRow& row : figure_rows()) row.in(result) = value++;
  return result;
}

RunResult full_run() {
  return {{.version = "1.2",
           .command = "opgauge bench",
           .started = "2026-01-02T03:04:05Z",
           .elapsed_s = 2.5,
           .interrupted = true,
           .settings = {true, true, 7, UINT64_MAX, 2, "kernel", "warm", "reused", 60, true},
           .machine = {"amd",
                       "Zen",
                       "x86_64",
                       2,
                       "box",
                       {{"l1", 32768}},
                       {"avx2"},
                       {{"avx2", "probe"}},
                       "cuda",
                       "H100",
                       "sm_90",
                       "580.65 (CUDA 13.0)",
                       "NVRTC 13.0"},
           .engine = {"tuned", "1", 0.001},
           .baselines = {{"torch", "", {}, "not installed"}},
           .warnings = {"late"},
           .reference_startups = {{{"cpu", 3, 4}}},
           .shard = {{2, 3}}},
          {full_case()}};
}

// Without the source, which would fill in whatever the reader had missed.
RunResult read_back(const RunResult& run) {
  RunResult read = run_from_json(run_to_json(run));
  read.source.reset();
  for (CaseResult& result : read.cases) result.source.reset();
  return read;
}

TEST(Document, ReadsAllThatItWrites) {
  const RunResult read = read_back(full_run());
  EXPECT_EQ(run_to_json(read), run_to_json(full_run()));
  EXPECT_EQ(read.settings.draw_seed, UINT64_MAX);
  const CaseResult& result = read.cases.at(0);
  EXPECT_EQ(result.name, "line\nbreak");
  EXPECT_EQ(result.precision, "tf32");
  EXPECT_THAT(result.dims, ElementsAre(Pair("M", 8), Pair("K", 512)));
  EXPECT_THAT(result.sweep, ElementsAre(Pair("dtype", "float32")));
  EXPECT_TRUE(result.inputs.at(1).constant);
  EXPECT_EQ(result.baselines.at(0).prepare_ms, 0.5);
  double value = 1;
  for (const FigureRow& row : figure_rows()) EXPECT_EQ(row.in(result), value++) << row.key;
}

TEST(Document, WhatIsNotSetIsNullOrEmpty) {
  const Json written = case_to_json({});
  EXPECT_EQ(written["prepare_ms"], nullptr);
  EXPECT_EQ(written["precision"], nullptr);
  EXPECT_EQ(written["dims"], Json::object());
  EXPECT_EQ(written["sweep"], Json::object());
  EXPECT_FALSE(written.contains("reference_benchmark"));
}

TEST(Document, KeepsUnknownKeysAtAnyDepth) {
  Json document = run_to_json(full_run());
  for (const char* place :
       {"/later", "/machine/device/later", "/cases/0/later", "/cases/0/baselines/0/later"}) {
    document[Json::json_pointer(place)] = {1, "two"};
  }
  RunResult run = run_from_json(document);
  run.elapsed_s = 9;
  document["elapsed_s"] = 9;
  EXPECT_EQ(Json::diff(document, run_to_json(run)), Json::array());
}

TEST(Document, NamesThePlaceOfAWrongType) {
  Json the_case = case_to_json(full_case());
  the_case["dims"]["K"] = 4.0;
  EXPECT_EQ(case_from_json(the_case).dims.at(1).second, 4);
  the_case["dims"]["K"] = 1e300;
  EXPECT_THAT([&] { case_from_json(the_case); },
              testing::ThrowsMessage<Error>(HasSubstr("dims.K must be an integer")));
}

TEST(Document, SaysWhichStatusesFailARun) {
  std::vector<std::string_view> harmless;
  for (const std::string_view name : status_names) {
    RunResult run;
    run.cases.resize(2);
    run.cases[1].status = find_status(name).value();
    EXPECT_EQ(case_to_json(run.cases[1])["failed"], !run_succeeded(run)) << name;
    if (run_succeeded(run)) harmless.push_back(name);
  }
  EXPECT_THAT(harmless, ElementsAre("passed", "declined", "skipped"));
  EXPECT_FALSE(run_succeeded({}));
  EXPECT_FALSE(run_succeeded(full_run())) << "it was interrupted";
}

TEST(Figures, MeasurementsAreRoundedAndCountsAreNot) {
  CaseResult result;
  result.latency_ms = 1.23456789;
  result.bytes = 123456789;
  result.predicted_ms = 0;
  result.budget_used = HUGE_VAL;
  round_figures(result);
  EXPECT_EQ(result.latency_ms, 1.23457);
  EXPECT_EQ(result.bytes, 123456789);
  EXPECT_FALSE(result.predicted_ms);
  EXPECT_FALSE(result.budget_used);
}

TEST(Figures, EachIsInTheSchemaAndInTheDocs) {
  const Json schema =
      Json::parse(read_file(OPGAUGE_SOURCE_DIR "/schemas/results.schema.json", 1 << 20));
  const Json& defined = schema["definitions"];
  const std::string page = read_file(OPGAUGE_SOURCE_DIR "/docs/results.md", 1 << 20);
  for (const FigureRow& row : figure_rows()) {
    EXPECT_TRUE(defined["case"]["properties"].contains(row.key)) << row.key;
    EXPECT_EQ(defined["baseline"]["properties"].contains(row.key), row.baseline_member() != nullptr)
        << row.key;
    EXPECT_THAT(page, HasSubstr(fmt::format("`{}`", row.key)));
  }
}

}  // namespace
}  // namespace opgauge
