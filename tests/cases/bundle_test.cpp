#include <set>

#include "cases/loading.hpp"
#include "core/files.hpp"
#include "ops/graph.hpp"
#include "ops/op.hpp"

namespace opgauge {
namespace {

// A copy of our bundles to damage.
class Bundles : public testing::Test {
 protected:
  Bundles() {
    std::filesystem::copy(std::filesystem::path(OPGAUGE_SOURCE_DIR) / "cases/bundles",
                          folder.path(), std::filesystem::copy_options::recursive);
  }

  Case load(const std::string& path) const {
    return load_suite({folder.path() / path}).cases.at(0);
  }

  // Leaves the file as it was.
  Case load_edited(const std::string& file, const std::string& from, const std::string& to) const {
    const std::string text = read_file(folder.path() / file, 1 << 20);
    folder.write(file, std::string(text).replace(text.find(from), from.size(), to));
    Case the_case = load(file);
    folder.write(file, text);
    return the_case;
  }

  Folder folder;
};

TEST_F(Bundles, EachNodeTypeComputesItsGoldenOutputs) {
  std::set<std::string> ops;
  for (const Case& the_case : folder.load().cases) {
    SCOPED_TRACE(the_case.name);
    ASSERT_EQ(the_case.invalid_reason + the_case.skip_reason, "");
    if (!has_golden(the_case)) continue;
    for (const Node& node : the_case.problem.nodes) ops.insert(node.op.substr(8));
    const auto got =
        evaluate_reference(the_case.problem, make_inputs(the_case, 0))[0].value().to_doubles();
    EXPECT_THAT(got, testing::Pointwise(testing::DoubleNear(1e-6),
                                        load_golden(the_case)[0].value().to_doubles()));
  }
  EXPECT_THAT(ops, ElementsAre("Abs", "Add", "Attention", "AveragePool", "BatchNormalization",
                               "Conv", "MatMul", "MaxPool", "Mul", "RMSNormalization", "Relu"));
}

TEST_F(Bundles, TheNameAndTierDoNotDependOnThePathGiven) {
  for (const char* path : {"standard", "standard/Matmul/", "standard/Matmul/graph.template.json"}) {
    EXPECT_EQ(load(path).name, "standard_Matmul.transposed_b");
    EXPECT_EQ(load(path).tier, "standard");
  }
  EXPECT_EQ(load("standard").claims_file.filename(), "support.json");
  EXPECT_EQ(load("quick/Batchnorm").full_name(),
            "ai.onnx.BatchNormalization.quick_Batchnorm.ChannelsLast");
  EXPECT_THAT(load("quick/Batchnorm").problem.outputs[0].value().layout.strides,
              ElementsAre(60, 1, 12, 3));
  EXPECT_THAT(folder.load({.bundles = false}).cases, IsEmpty());
}

TEST_F(Bundles, WithoutAllInputBlobsTheMetadataDecides) {
  std::filesystem::remove(folder.path() / "quick/Batchnorm/ChannelsLast.tensor3.bin");
  folder.write("quick/Batchnorm/ChannelsLast.meta.json", R"({"seed": 3, "inputs": {
      "3": {"kind": "fixed", "value": 2}, "4": {"kind": "free", "lo": 7, "hi": 8}}})");
  const Case the_case = load("quick/Batchnorm");
  EXPECT_FALSE(has_golden(the_case));
  EXPECT_THAT(the_case.warnings, testing::Contains(HasSubstr("tensor3.bin is missing")));
  const Tensors inputs = make_inputs(the_case, 1);
  const auto expect_within = [&](int slot, double low, double high) {
    EXPECT_THAT(inputs[slot].value().to_doubles(),
                testing::Each(AllOf(testing::Ge(low), testing::Le(high))));
  };
  expect_within(0, -1, 1);
  expect_within(1, 2, 2);
  expect_within(2, 7, 8);
  expect_within(3, -0.1, 0.1);
  expect_within(4, 1 / 2.25, 4);
  EXPECT_EQ(inputs[0].value().to_doubles(), first_input(the_case, 2).to_doubles());
}

TEST_F(Bundles, ABlobOfTheWrongSizeFailsOnlyWhenItIsRead) {
  folder.write("quick/Sdpa/CausalGrouped.tensor3.bin", "abc");
  const Case the_case = load("quick/Sdpa");
  EXPECT_EQ(first_input(the_case).size(), 192);
  EXPECT_THAT([&] { load_golden(the_case); },
              ThrowsMessage<Error>(HasSubstr("tensor3.bin: the file holds 3 bytes")));
}

TEST_F(Bundles, WhatHasNoCounterpartIsSkippedByName) {
  const std::string sdpa = "quick/Sdpa/CausalGrouped.json";
  const std::string pool = "quick/Resample/graph.template.json";
  const std::string pointwise = "quick/Pointwise/MulAbs.json";
  for (const auto& [file, from, to, reason] : std::vector<std::array<std::string, 4>>{
           {sdpa, "SdpaAttributes", "SoftmaxAttributes", "SoftmaxAttributes"},
           {sdpa, "\"causal_mask\"", "\"alibi_mask\"", "alibi_mask"},
           {sdpa, "\"causal_mask\"", "\"left_bound\": 2, \"causal_mask\"", "left_bound"},
           {sdpa, "\"o_tensor", "\"seed_tensor_uid\": 0, \"o_tensor", "the port 'seed'"},
           {sdpa, "\"float\"", "\"fp6_e2m3\"", "fp6_e2m3"},
           {pool, "neg_inf_pad", "edge_val_pad", "padding_mode"},
           {pointwise, "\"abs\"", "\"mish_fwd\"", "mish_fwd"},
           {pointwise, "\"abs\"", "\"abs\", \"elu_alpha\": 2", "elu_alpha"},
           {"quick/RMSNorm/WithBias.json", "[1, 1, 4, 5]", "[1, 3, 1, 1]", "over the last axes"}}) {
    const Case the_case = load_edited(file, from, to);
    EXPECT_EQ(the_case.invalid_reason, "");
    EXPECT_THAT(the_case.skip_reason, HasSubstr(reason));
  }
}

TEST_F(Bundles, BrokenOnesAreInvalid) {
  const std::string graph = "quick/Pointwise/MulAbs.json";
  for (const auto& [file, from, to, reason] : std::vector<std::array<std::string, 4>>{
           {graph, "\"in_1_tensor_uid\": 1", "\"in_1_tensor_uid\": 9", "no tensor has the uid 9"},
           {graph, "\"in_1_tensor_uid\": 1", "\"in_1_tensor_uid\": 2", "cycle"},
           {graph, "\"uid\": 1", "\"uid\": 0", "taken"},
           {graph, "[2, 3, 4, 5]", "[3, 3, 4, 5]", "the declared shape is [2, 3, 4, 5]"},
           {graph, "[2, 3, 4, 5]", "[1e12, 3, 4, 5]", "limit"},
           {"quick/Resample/sweep.json", "\"mode\"", "\"mood\"", "has no 'attributes.mode'"}}) {
    EXPECT_THAT(load_edited(file, from, to).invalid_reason, HasSubstr(reason));
  }
}

TEST_F(Bundles, ASweepCanPatchATensor) {
  const Case the_case =
      load_edited("standard/Matmul/sweep.json", "\"values\"",
                  R"("tensor_patches": [{"uid": 0, "set": {"name": "left"}}], "values")");
  EXPECT_EQ(the_case.problem.inputs.at(0).value().name, "left");
}

TEST_F(Bundles, FilesThatLackTheirPartnerAreReported) {
  for (const std::string file : {"quick/Resample/sweep.json", "standard/Matmul/graph.template.json",
                                 "quick/Sdpa/CausalGrouped.json"}) {
    const std::filesystem::path path = folder.path() / file;
    std::filesystem::remove(path);
    EXPECT_THAT(load(path.parent_path()).invalid_reason,
                HasSubstr("goes with " + path.filename().string() + ", which is missing"));
  }
}

TEST(Bundle, OnlyAVirtualTensorOfAnotherDtypeBringsCasts) {
  const auto op_with = [](const std::string& dtype) {
    return load_text(R"({"nodes": [
        {"type": "PointwiseAttributes", "operation": "abs", "in_0_tensor_uid": 0, "out_0_tensor_uid": 1},
        {"type": "PointwiseAttributes", "operation": "neg", "in_0_tensor_uid": 1, "out_0_tensor_uid": 2}],
        "io_data_type": "half", "tensors": [{"uid": 0, "dims": [2]}, {"uid": 2, "dims": [2]},
        {"uid": 1, "virtual": true, "data_type": ")" +
                     dtype + R"("}]})")
        .cases.at(0)
        .op;
  };
  EXPECT_EQ(op_with("float"), "ai.onnx.Cast+ai.onnx.Abs+ai.onnx.Neg+ai.onnx.Cast");
  EXPECT_EQ(op_with("half"), "ai.onnx.Abs+ai.onnx.Neg");
  EXPECT_EQ(op_with("unset"), "ai.onnx.Abs+ai.onnx.Neg");
}

TEST_F(Bundles, WeightsStayFiniteBehindACast) {
  const Case the_case =
      load_edited("quick/Convolution/GroupedBiasRelu.json", "\"float\"", "\"double\"");
  ASSERT_THAT(the_case.op, testing::StartsWith("ai.onnx.Cast+ai.onnx.Conv"));
  ASSERT_EQ(the_case.problem.inputs.at(0).value().name, "uid=1");
  EXPECT_TRUE(schema_of_value(the_case.problem, 0).value().finite_only);
}

TEST(Bundle, ABackwardNodeWhoseShapesDisagreeIsInvalid) {
  const auto reason_for = [](const std::string& node) {
    return load_text(
               R"({"io_data_type": "float", "nodes": [{"pre_padding": [0], "post_padding": [0],
        "stride": [2], "dy_tensor_uid": 0, )" +
               node + R"(}], "tensors": [{"uid": 0, "dims": [1, 2, 3]},
        {"uid": 1, "dims": [2, 2, 3]}, {"uid": 2, "dims": [1, 2, 9]}]})")
        .cases.at(0)
        .invalid_reason;
  };
  EXPECT_THAT(reason_for(R"("type": "ConvolutionBwdAttributes", "dilation": [1],
                            "w_tensor_uid": 1, "dx_tensor_uid": 2)"),
              HasSubstr("dy is [1, 2, 3], but over dx the windows make [4]"));
  EXPECT_THAT(reason_for(R"("type": "ConvolutionWrwAttributes", "dilation": [1],
                            "dw_tensor_uid": 1, "x_tensor_uid": 2)"),
              HasSubstr("[1, 2, 4]"));
  EXPECT_THAT(reason_for(R"("type": "ResampleBwdAttributes", "window": [3], "dx_tensor_uid": 2,
                            "resample_mode": "maxpool")"),
              HasSubstr("has no 'index_tensor_uid'"));
}

TEST(Bundle, AnInverseVarianceMustHaveAVarianceInItsDtype) {
  const auto variance_of = [](double inverse) {
    const Fill fill{fills::Uniform{inverse, 0}, std::nullopt, true};
    return generate(fill, {DType::float16, {1}}, 0).get(0);
  };
  EXPECT_EQ(variance_of(0.5), 4);
  EXPECT_THAT([&] { variance_of(-1); }, ThrowsMessage<Error>(HasSubstr("negative")));
  for (const double inverse : {1e-3, 3e3}) {
    EXPECT_THAT([&] { variance_of(inverse); }, ThrowsMessage<Error>(HasSubstr("cannot hold")));
  }
}

}  // namespace
}  // namespace opgauge
