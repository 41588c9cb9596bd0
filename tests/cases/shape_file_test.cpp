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
                          "BlasBenchmark-2x3x4x5-float32", "BlasBenchmark-2x3x4x5-float32",
                          "conv2d-1x4x8x8x6x3x3x2x1x2-float32", "softmax-64x8-float16",
                          "ai.onnx.Pow-2x3-3-float32"));
  EXPECT_THAT(suite.warnings, ElementsAre(HasSubstr("left out: common;")));
  EXPECT_TRUE(suite.cases[0].problem.nodes.at(0).requests(2));
  EXPECT_THAT(suite.cases[2].problem.outputs.at(0).value().layout.shape, ElementsAre(2, 3, 4));
  EXPECT_THAT(suite.cases[4].problem.outputs.at(0).value().layout.shape, ElementsAre(1, 6, 4, 4));
  EXPECT_EQ(suite.cases[5].problem.nodes.at(0).attribute<std::int64_t>("axis"), 0);
  EXPECT_EQ(suite.cases[6].problem.inputs.size(), 2);
}

std::vector<std::string> names_for(const Suite& suite, const std::string& op) {
  std::vector<std::string> names;
  for (const Case& one : suite.cases) {
    EXPECT_EQ(one.invalid_reason, "");
    if (one.op == "ai.onnx." + op) names.push_back(one.name);
  }
  return names;
}

TEST(ShapeFile, AnOpTakesItsOwnEntryOrItsNearestClass) {
  const Suite suite = load_shapes(
      "Benchmark: [[2]]\nUnaryPointwiseBenchmark: [[3]]\ncosh: [[4]]\nsinh_: [[5]]\nSum: [[6]]");
  EXPECT_THAT(names_for(suite, "Cosh"), ElementsAre("cosh-4-float32"));
  EXPECT_THAT(names_for(suite, "Sinh"),
              ElementsAre("UnaryPointwiseBenchmark-3-float32", "sinh_-5-float32"));
  EXPECT_THAT(names_for(suite, "Xor"), ElementsAre("Benchmark-2-bool"));
  EXPECT_THAT(names_for(suite, "Sum"), ElementsAre("Sum-6-float32"));
  EXPECT_THAT(names_for(suite, "ReduceSum"), ElementsAre("Benchmark-2-float32"));
  EXPECT_THAT(names_for(suite, "Conv"), IsEmpty());
}

TEST(ShapeFile, TheOpsOfAClassKeepTheDtypesThatTheyTake) {
  const Suite suite = load_shapes("UnaryPointwiseBenchmark: [[3]]", {"float16,int16"});
  EXPECT_THAT(names_for(suite, "Sin"), ElementsAre("UnaryPointwiseBenchmark-3-float16"));
  EXPECT_THAT(names_for(suite, "BitwiseNot"), ElementsAre("UnaryPointwiseBenchmark-3-int16"));
  EXPECT_EQ(names_for(suite, "Abs").size(), 2);
}

TEST(ShapeFile, NumbersMeanWhatTheyDoInFlagGems) {
  for (const auto& [entry, shape] : std::vector<std::pair<std::string, Shape>>{
           {"sum: [[2, 3, 4]]", {2, 4}},
           {"ReduceSum: [[2, 3]]", {1, 1}},
           {"argmin: [[7]]", {}},
           {"vector_norm: [[2, 3]]", {}},
           {"addmm: [[9, 2, 3, 4]]", {2, 3}},
           {"mv: [[2, 3]]", {2}},
           {"conv1d: [[1, 4, 9, 6, 3, 2, 1, 2]]", {1, 6, 5}},
           {"conv3d: [[1, 2, 5, 6, 7, 3, 1, 2, 3, 1, 0, 1]]", {1, 3, 5, 5, 5}},
           {"conv_depthwise2d: [[1, 4, 8, 8, 3, 3, 1, 1, 2]]", {1, 4, 6, 6}},
           {"conv_transpose2d: [[1, 4, 5, 5, 6, 3, 3, 2, 1, 2]]", {1, 6, 9, 9}},
           {"gather: [[2, 3]]", {2, 6}},
           {"index_select: [[20, 3]]", {2, 3}},
           {"hstack: [[2, 3]]", {2, 9}},
           {"tile: [[2, 3]]", {4, 3}},
           {"sort: [[2, 3]]", {2, 3}},
           {"pixel_shuffle: [[1, 8, 2, 3, 2]]", {1, 2, 4, 6}}}) {
    const Case the_case = load_shapes(entry).cases.at(0);
    ASSERT_EQ(the_case.invalid_reason, "") << entry;
    EXPECT_EQ(the_case.problem.outputs.at(0).value().layout.shape, shape) << entry;
  }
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
           {"svd: [[4]]", "no op that opgauge knows"}}) {
    EXPECT_THAT(load_shapes(text).cases.at(0).invalid_reason, HasSubstr(message));
  }
}

}  // namespace
}  // namespace opgauge
