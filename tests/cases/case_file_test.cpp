#include "cases/loading.hpp"
#include "cases/skip_native.hpp"

namespace opgauge {
namespace {

const std::string small_input = R"("inputs": {"x": {"dtype": "float32", "shape": [2, 3]}})";

Case small_case(const std::string& keys, const std::string& op = "Unique") {
  return load_cases("{" + small_input + ", " + keys + "}", op).cases.at(0);
}

TEST(CaseFile, TensorsFindTheirSlotsByEitherNameInAnyOrder) {
  const Case the_case = load_cases(R"({"attrs": {"epsilon": 1}, "inputs": {
      "input_var": {"dtype": "f32", "shape": [3]}, "B": {"dtype": "f32", "shape": [3]},
      "X": {"dtype": "f32", "shape": [2, 3]}, "INPUTMEAN": {"dtype": "f32", "shape": [3]},
      "scale": {"dtype": "f32", "shape": [3]}}})",
                                   "BatchNormalization")
                            .cases.at(0);
  ASSERT_EQ(the_case.invalid_reason, "");
  std::vector<std::string> names;
  for (const auto& input : the_case.problem.inputs) names.push_back(input.value().name);
  EXPECT_THAT(names, ElementsAre("X", "scale", "B", "INPUTMEAN", "input_var"));
  EXPECT_EQ(the_case.problem.nodes[0].attribute<double>("epsilon"), 1.0);
  EXPECT_THAT(make_inputs(the_case, 1)[4].value().to_doubles(), testing::Each(testing::Ge(0.5)));
}

TEST(CaseFile, ShapeInputsBecomeInt64ConstantsAndMayComeFromAttrsOrArgs) {
  const Case the_case = load_cases(R"({"attrs": {"ends": [5]}, "args": {"axes": 1}, "inputs": {
      "data": {"dtype": "f32", "shape": [2, 9]},
      "starts": {"dtype": "int32", "shape": [1], "dist": "constant", "value": -7}}})",
                                   "Slice")
                            .cases.at(0);
  ASSERT_EQ(the_case.invalid_reason, "");
  EXPECT_EQ(the_case.problem.inputs[1].value().constant.value().dtype(), DType::int64);
  EXPECT_THAT(the_case.problem.outputs[0].value().layout.shape, ElementsAre(2, 3));

  const Case top = small_case(R"("args": {"k": 2})", "ai.onnx.TopK");
  EXPECT_THAT(make_inputs(top, 0).at(1).value().to_integers(), ElementsAre(2));
}

TEST(CaseFile, AnUnknownOpKeepsTheFilesOrderAndDeclarations) {
  const Case the_case = small_case(R"("attrs": {"a": 1, "b": 1.5, "c": [1, 2.5]},
      "outputs": {"z": {"dtype": "int8", "shape": [4]}, "a": {}})",
                                   "my.ops.Thing");
  EXPECT_EQ(the_case.problem.outputs[0].value().layout, (Layout{DType::int8, {4}}));
  EXPECT_EQ(the_case.problem.outputs[1].value().layout, (Layout{DType::float32, {unknown_extent}}));
  EXPECT_EQ(the_case.problem.nodes[0].attribute<std::int64_t>("a"), 1);
  EXPECT_EQ(the_case.problem.nodes[0].attribute<std::vector<double>>("c"), (std::vector{1.0, 2.5}));
}

TEST(CaseFile, GoldenValuesTakeTheOpsDtypeAndNeedExactInputs) {
  const std::string outputs = R"("outputs": {"y": {"dist": "values", "values": [1, 2]},
      "counts": {"dtype": "uint32", "shape": [2], "dist": "constant", "value": 3}}})";
  const Case exact = load_cases(R"({"inputs": {"x": {"dtype": "f32", "shape": [6], "dist": "cycle",
                                    "values": [1, 2]}}, )" +
                                outputs)
                         .cases.at(0);
  ASSERT_TRUE(has_golden(exact));
  const Tensors golden = load_golden(exact);
  EXPECT_THAT(golden[0].value().shape(), ElementsAre(2));
  EXPECT_EQ(golden[3].value().dtype(), DType::int64);

  const Case random = load_cases("{" + small_input + ", " + outputs).cases.at(0);
  EXPECT_FALSE(has_golden(random));
  EXPECT_THAT(random.warnings, ElementsAre(HasSubstr("the reference judges")));
}

TEST(CaseFile, ATensorsToleranceBeatsTheCases) {
  const Case the_case = small_case(
      R"("tolerance": 0.5, "relTolerance": 0.25, "outputs": {"y": {"tolerance": 0}})", "Abs");
  EXPECT_EQ(the_case.expectations[0].tolerance.value().absolute, 0);
  EXPECT_EQ(the_case.expectations[0].tolerance.value().relative, 0.25);
}

TEST(CaseFile, ABrokenRuleIsInvalidUnlessExpectedAndALackingFormIsSkipped) {
  EXPECT_THAT(small_case(R"("attrs": {"axis": 5})").invalid_reason, HasSubstr("axis"));
  EXPECT_EQ(small_case(R"("attrs": {"axis": 5}, "expectError": true)").invalid_reason, "");
  const Case lacking = small_case(R"("outputs": {"y": {}}, "nodes": [
      {"op": "Unique", "inputs": ["x"], "outputs": ["t"]}, {"op": "Abs", "inputs": ["t"], "outputs": ["y"]}])");
  EXPECT_EQ(lacking.invalid_reason, "");
  EXPECT_THAT(lacking.skip_reason, HasSubstr("depends on the data"));
}

TEST(CaseFile, FusedNodesNumberInputsThenOutputsThenTheRest) {
  const Case the_case = small_case(R"("outputs": {"y": {}}, "nodes": [
      {"op": "Transpose", "inputs": ["x"], "outputs": ["t"]},
      {"op": "MatMul", "inputs": ["t", "x"], "outputs": ["y"]}])");
  ASSERT_EQ(the_case.invalid_reason, "");
  EXPECT_EQ(the_case.op, "ai.onnx.Transpose+ai.onnx.MatMul");
  EXPECT_THAT(the_case.problem.nodes[1].inputs, ElementsAre(2, 0));
  EXPECT_THAT(the_case.problem.outputs[0].value().layout.shape, ElementsAre(3, 3));
}

TEST(CaseFile, FusedInputsComeInTheOrderOfUse) {
  const Case the_case = load_cases(R"({"outputs": {"y": {}}, "nodes": [
      {"op": "Abs", "inputs": ["x"], "outputs": ["t"]}, {"op": "Add", "inputs": ["t", "b"], "outputs": ["y"]}],
      "inputs": {"b": {"dtype": "f32", "shape": []}, "x": {"dtype": "f32", "shape": [2]}}})")
                            .cases.at(0);
  EXPECT_EQ(the_case.problem.inputs.at(0).value().name, "x");
}

TEST(CaseFile, ASweepNamesEachCombination) {
  const Suite suite = load_cases(R"({"name": "s", "inputs": {"x": {"dist": "distinct"}}, "sweep": {
      "dtype": ["int8"], "shape": [[4, 6], []], "attrs": {"axis": [null, -1]},
      "asked": {"counts": {"outputs": {"y": {}, "counts": {}}}}}})");
  EXPECT_THAT(names_of(suite.cases),
              ElementsAre("s-int8-4x6-axis=none-counts", "s-int8-4x6-axis=-1-counts",
                          "s-int8-scalar-axis=none-counts", "s-int8-scalar-axis=-1-counts"));
  const Problem& second = suite.cases[1].problem;
  EXPECT_EQ(second.inputs[0].value().layout, (Layout{DType::int8, {4, 6}}));
  EXPECT_EQ(second.nodes[0].attribute<std::int64_t>("axis"), -1);
  EXPECT_TRUE(second.nodes[0].requests(3));
  EXPECT_EQ(suite.cases[2].invalid_reason, "");
  EXPECT_NE(suite.cases[3].invalid_reason, "");
}

TEST(CaseFile, MetricsReadShapesArgsAndTheOutputsThatCame) {
  const Case the_case =
      small_case(R"x("vars": {"t": "f16"}, "attrs": {"axis": 1}, "bench": {"metrics": [
      {"type": "bandwidth", "value": "numel(shapes.X) * dtypeBytes(args.t) + attrs.axis"},
      {"type": "gflops", "name": "kept", "value": "1 / (dim(shapes.y, 1) - 2)"}]})x");
  ASSERT_EQ(the_case.invalid_reason, "");
  const auto amounts = evaluate_metrics(the_case, {Tensor(DType::float32, {2, 3})});
  EXPECT_EQ(amounts.at(0).amount, 13);
  EXPECT_EQ(amounts.at(1).amount, 1);
  EXPECT_EQ(amounts.at(1).name, "kept");
}

TEST(CaseFile, TheMarkersOfFileAndCaseBothCount) {
  const Case the_case =
      load_text(R"({"op": "Abs", "skip_native": {"vendors": " Ascend ", "reason": "file"},
      "cases": [{"skip_native": {"vendors": ["AMD"], "reason": "case"}, )" +
                small_input + "}]}")
          .cases.at(0);
  EXPECT_EQ(native_skip_reason(the_case, "ascend"), "file");
  EXPECT_EQ(native_skip_reason(the_case, "Amd"), "case");
  EXPECT_EQ(native_skip_reason(the_case, "intel"), std::nullopt);
}

TEST(CaseFile, BadCaseKeysNameThePlaceAndTheCause) {
  for (const auto& [keys, message] : std::vector<std::pair<std::string, std::string>>{
           {R"("outputs": {"y": {"shape": [3, 2]}})",
            "outputs.y: the declared shape is [3, 2], but ai.onnx.Abs gives [2, 3]"},
           {R"("outputs": {"y": {"dtype": "int8"}})", "the declared dtype is int8"},
           {R"("outputs": {"y": {"strides": [0, 1]}})", "its own address"},
           {R"("outputs": {"yy": {}})", "did you mean 'y'?"},
           {R"("outputs": {"y": {}, "Y": {}})", "the same operand"},
           {R"("tolerance": -1)", "tolerance: a tolerance cannot be negative"},
           {R"("preset": "edge", "preset": "smoke")", "preset: this key was given already"},
           {R"("bench": {"metrics": [{"type": "gflops", "value": "2 *"}]})",
            "metrics[0].value: column 4"},
           {R"("bench": {"metrics": [{"type": "gflops", "value": "args.n"}]})", "args.n"},
           {R"("requires": {"cpu_features": ["avx22"]})", "did you mean 'avx2'?"},
           {R"("requires": {"device": "cudda"})", "did you mean 'cuda'?"},
           {R"("skip_native": {"vendors": ["a"]})", "'reason' is missing"},
           {R"("skip_native": {"vendors": [], "reason": "r"})", "'vendors' is empty"},
           {R"("skip_native": {"vendors": [7], "reason": "r"})", "expected a string"},
           {R"("skip_native": {"vendors": "a", "reason": " "})", "blank"},
           {R"("skip_native": {"vendors": "a", "reason": "r", "why": 1})", "no such key"},
           {R"("sweep": {"attrs.axis": []})", "no case"},
           {R"("outputs": {"y": {}}, "nodes": [{"op": "Abs", "inputs": ["z"], "outputs": ["y"]}])",
            "neither an input"},
           {R"("outputs": {"y": {}}, "nodes": [{"op": "Abs", "inputs": ["x"], "outputs": ["t"]}])",
            "no node writes"}}) {
    EXPECT_THAT(small_case(keys, "Abs").invalid_reason,
                AllOf(HasSubstr("suite.json:1: cases[0]"), HasSubstr(message)));
  }
}

TEST(CaseFile, BadTensorsNameThePlaceAndTheCause) {
  for (const auto& [keys, message] : std::vector<std::pair<std::string, std::string>>{
           {R"("dtype": "flaot32", "shape": [1])",
            ".dtype: unknown dtype 'flaot32'; did you mean 'float32'?"},
           {R"("dtype": "bool", "shape": [1e12])", ": bool [1000000000000] takes 931.3 GiB"},
           {R"("dtype": "i8", "shape": [1e12, 1e12])",
            ".shape: shape [1000000000000, 1000000000000] has more"},
           {R"("dtype": "i8", "shape": [2], "strides": [1e12])", ": int8 [2] takes"},
           {R"("dtype": "i8", "shape": [2], "strides": [1, 1])", ": shape [2] needs 1 strides"},
           {R"("dtype": "i8", "shape": [-1])", ".shape: an extent cannot be negative"},
           {R"("dtype": "i8", "shape": [1.5])", ".shape[0]: expected a whole number"},
           {R"("dtype": "i8", "shpe": [1])", ": the key 'shape' is missing; is 'shpe' meant"},
           {R"("dtype": "i8", "dist": "values", "values": [1, 300])",
            ".values[1]: 300 does not fit int8"},
           {R"("dtype": "i8", "shape": [3], "dist": "values", "values": [1])",
            ".values: shape [3] needs 3 values"},
           {R"("dtype": "i8", "dist": "values", "values": {"$ref": "#/fixtureArrays/a"})",
            ".values.$ref: the file's fixtureArrays have no 'a'"},
           {R"("dtype": "i8", "shape": [3], "dist": "cycle", "values": [])",
            ".values: the list is empty"},
           {R"("dtype": "i8", "shape": [3], "dist": "linearMod", "mod": 0)", ".mod: the modulus"},
           {R"("dtype": "i8", "shape": [3], "dist": "distinct", "count": 4)",
            ".count: 4 different values do not fit in 3"},
           {R"("dtype": "i8", "shape": [3], "min": 2, "max": 1)", ": 'min' is above 'max'"},
           {R"("dtype": "i8", "shape": [3], "dist": "nromal")",
            ".dist: unknown generator 'nromal'; did you mean 'normal'?"}}) {
    EXPECT_THAT(case_with_input(keys).invalid_reason, HasSubstr("cases[0].inputs.x" + message));
  }
}

}  // namespace
}  // namespace opgauge
