#include "cases/capture.hpp"

#include "cases/engine_config.hpp"
#include "cases/loading.hpp"
#include "cases/skip_native.hpp"
#include "ops/graph.hpp"

namespace opgauge {
namespace {

void expect_same_tensors(const Tensors& got, const Tensors& wanted) {
  ASSERT_EQ(got.size(), wanted.size());
  for (std::size_t slot = 0; slot < got.size(); ++slot) {
    ASSERT_EQ(got[slot].has_value(), wanted[slot].has_value());
    if (!got[slot]) continue;
    EXPECT_EQ(got[slot].value().shape(), wanted[slot].value().shape());
    EXPECT_TRUE(bytes_of(got[slot].value()) == bytes_of(wanted[slot].value()));
  }
}

Case captured_and_moved(const Case& original, const Folder& folder) {
  SCOPED_TRACE(original.full_name());
  const Tensors inputs = make_inputs(original, 4);
  const Tensors golden = evaluate_reference(original.problem, inputs);
  const auto moved = folder.path() / "moved";
  std::filesystem::remove_all(moved);
  std::filesystem::rename(capture_case(original, inputs, golden, folder.path()).parent_path(),
                          moved);

  const Suite suite = load_suite({moved});
  const Case& replayed = suite.cases.at(0);
  EXPECT_THAT(suite.warnings, IsEmpty());
  EXPECT_EQ(replayed.invalid_reason, "");
  EXPECT_EQ(replayed.full_name(), original.full_name());
  EXPECT_EQ(replayed.problem.inputs.at(0).value().layout,
            original.problem.inputs[0].value().layout);
  expect_same_tensors(make_inputs(replayed, 99), inputs);
  expect_same_tensors(load_golden(replayed), golden);
  expect_same_tensors(evaluate_reference(replayed.problem, inputs), golden);
  return replayed;
}

TEST(Capture, BundlesAndEdgeCasesReplayBitForBit) {
  const auto cases = std::filesystem::path(OPGAUGE_SOURCE_DIR) / "cases";
  const Folder folder;
  for (const Case& original :
       load_suite({cases / "bundles/quick", cases / "ai.onnx.Unique/test.json"}).cases) {
    if (!original.expect_error) captured_and_moved(original, folder);
  }
}

TEST(Capture, KeepsPoliciesAndNanPayloads) {
  const Folder folder;
  const Case replayed = captured_and_moved(
      load_cases(R"x({"name": "../a b", "preset": "edge", "tags": ["t"], "rmsTolerance": 0.5,
          "skip_native": {"vendors": "ascend", "reason": "r"}, "requires": {"cpu_features": "sve"},
          "bench": {"metrics": [{"type": "gflops", "value": "numel(shapes.x)"}]},
          "inputs": {"x": {"dtype": "float16", "shape": [200], "dist": "uniformBits"}}})x",
                 "Transpose")
          .cases.at(0),
      folder);
  EXPECT_EQ(replayed.preset, "edge");
  EXPECT_THAT(replayed.tags, ElementsAre("t"));
  EXPECT_THAT(replayed.required_cpu_features, ElementsAre("sve"));
  EXPECT_EQ(native_skip_reason(replayed, "ascend"), "r");
  EXPECT_EQ(replayed.expectations[0].tolerance.value().rms, 0.5);
  EXPECT_EQ(evaluate_metrics(replayed, {}).at(0).amount, 200);
}

TEST(Capture, FolderNamesAreSafeAndStayApart) {
  EXPECT_EQ(folder_name_for("ai.onnx.Abs.a-axis=0"), "ai.onnx.Abs.a-axis=0");
  EXPECT_THAT(folder_name_for("../a"), testing::StartsWith("_._a-"));
  EXPECT_NE(folder_name_for("a/b"), folder_name_for("a b"));
  EXPECT_LT(folder_name_for(std::string(999, 'a')).size(), 255);
}

TEST(Capture, LeavesOutAnEnginesTolerances) {
  const Folder folder;
  std::vector<Case> cases = load_cases(R"({"inputs": {"x": {"dtype": "f32", "shape": [2]}}},
      {"tolerance": 0.5, "inputs": {"x": {"dtype": "f32", "shape": [2]}}})",
                                       "Abs")
                                .cases;
  const EngineConfig config(folder.write(
      "engine.toml",
      "[meta]\nversion = 1\n[[tolerance_overrides]]\nfilters = ['*']\natol = 9\nrtol = 9\n"));
  config.apply(cases);
  ASSERT_EQ(cases.at(0).expectations[0].tolerance.value().absolute, 9);
  EXPECT_FALSE(captured_and_moved(cases[0], folder).expectations[0].tolerance);
  EXPECT_EQ(captured_and_moved(cases[1], folder).expectations[0].tolerance.value().absolute, 0.5);
}

}  // namespace
}  // namespace opgauge
