#include "cases/loading.hpp"

namespace opgauge {
namespace {

Suite load_shapes(const std::string& text, const std::vector<std::string>& dtypes = {},
                  const std::string& name = "shapes.yaml") {
  const Folder folder;
  return load_suite({}, {.shape_file = folder.write(name, text), .dtypes = dtypes});
}

TEST(ShapeFile, TakesAnchorsCommentsAndTheOpsConventions) {
  const Suite suite = load_shapes(R"(
common: &common
  shapes:
    - [64, 8,]  # rows
  shape_desc: "M, N"
unique_dim:
  <<: *common
BlasBenchmark:
  shapes: [[2, 3, 4, 5]]
conv2d:
  - [1, 4, 8, 8, 6, 3, 3, 2, 1, 2]
softmax: {<<: *common, attrs: {axis: 0}, dtypes: [half]}
ai.onnx.Pow: [[[2, 3], [3]]]
)");
  ASSERT_THAT(names_of(suite.cases),
              ElementsAre("unique_dim-64x8-axis=0-int32", "unique_dim-64x8-axis=1-int32",
                          "BlasBenchmark-2x3x4x5-float32", "conv2d-1x4x8x8x6x3x3x2x1x2-float32",
                          "softmax-64x8-float16", "ai.onnx.Pow-2x3-3-float32"));
  EXPECT_THAT(suite.warnings, ElementsAre(HasSubstr("left out: common;")));
  EXPECT_TRUE(suite.cases[0].problem.nodes.at(0).requests(2));
  EXPECT_THAT(suite.cases[2].problem.outputs.at(0).value().layout.shape, ElementsAre(2, 3, 4));
  EXPECT_THAT(suite.cases[3].problem.outputs.at(0).value().layout.shape, ElementsAre(1, 6, 4, 4));
  EXPECT_EQ(suite.cases[4].problem.nodes.at(0).attribute<std::int64_t>("axis"), 0);
  EXPECT_EQ(suite.cases[5].problem.inputs.size(), 2);
}

TEST(ShapeFile, MakesACaseForEachDtype) {
  const Suite suite = load_shapes(R"({"Abs": [[4], 9,]})", {"bf16,int8"}, "shapes.json");
  EXPECT_THAT(names_of(suite.cases),
              ElementsAre("Abs-4-bfloat16", "Abs-4-int8", "Abs-9-bfloat16", "Abs-9-int8"));
}

TEST(ShapeFile, FaultsNameTheLine) {
  for (const auto& [text, message] : std::vector<std::pair<std::string, std::string>>{
           {"abs:\n  - [4, x]", "shapes.yaml:2: abs[0][1]: expected a whole number"},
           {"abs:\n\n  - [1e12]", "shapes.yaml:3: abs[0]: float32 [1000000000000] takes"},
           {"mm:\n  - [4, 4]", "shapes.yaml:2: mm[0]: for MatMul, a shape is [M, N, K]"},
           {"abs: [[4]\nadd: 3", "malformed YAML"},
           {"abs: [1]\nabs: [2]", "shapes.yaml:2: the key 'abs' was given already"},
           {"abs: &a [*a]", "nested too deep"},
           {"gelu: [[4]]", "no op that opgauge knows"}}) {
    EXPECT_THAT(load_shapes(text).cases.at(0).invalid_reason, HasSubstr(message));
  }
}

}  // namespace
}  // namespace opgauge
