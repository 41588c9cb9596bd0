// Values worked out by hand, and the refusals. ONNX's own tests run in test_import.py.
#include "ops/movement/movement.hpp"
#include "ops/problems.hpp"

namespace opgauge {
namespace {

using testing::HasSubstr;

Tensor counting(const Shape& shape) {
  Tensor tensor(DType::float32, shape);
  for (std::int64_t i = 0; i < tensor.size(); ++i) tensor.set_integer(i, i);
  return tensor;
}

Doubles values_of(const std::string& op, const Tensors& inputs, Attributes attributes = {}) {
  return run_op(op, inputs, std::move(attributes))[0].to_doubles();
}

TEST(Elementwise, IntegersAreExactAndWrapRound) {
  const Tensor x = integers({INT64_MIN, -(1LL << 53) - 1, INT64_MAX});
  EXPECT_EQ(run_op("Abs", {x})[0].to_integers(), (Shape{INT64_MIN, (1LL << 53) + 1, INT64_MAX}));
  EXPECT_EQ(run_op("Add", {x, integers({1})})[0].to_integers(),
            (Shape{INT64_MIN + 1, -(1LL << 53), INT64_MIN}));
  EXPECT_THAT(values_of("Relu", {floats({3}, {-1, NAN, 2})}), are({0, NAN, 2}));
}

TEST(Elementwise, BroadcastsBothWays) {
  EXPECT_THAT(values_of("Mul", {floats({2, 1, 2}, {1, 2, 3, 4}), floats({2, 1}, {1, 10})}),
              are({1, 2, 10, 20, 3, 4, 30, 40}));
}

TEST(Slice, ClampsAsOnnxDoes) {
  const auto slice = [](std::int64_t start, std::int64_t end, std::int64_t step) {
    return values_of("Slice", {counting({5}), integers({start}), integers({end}), std::nullopt,
                               integers({step})});
  };
  EXPECT_THAT(slice(INT64_MAX, INT64_MIN, -2), are({4, 2, 0}));
  EXPECT_THAT(slice(-9, INT64_MIN, -1), are({0}));
  EXPECT_THAT(slice(3, 0, INT64_MIN), are({3}));
  EXPECT_THAT(slice(-2, INT64_MAX, INT64_MAX), are({3}));
  EXPECT_THAT(slice(3, 3, 1), are({}));
}

TEST(Slice, ViewFollowsTheInputsStrides) {
  Problem problem = problem_of(
      "Slice", {counting({4, 6}), integers({5}), integers({0}), integers({1}), integers({-2})});
  problem.inputs[0].value().layout.strides = {1, 10};
  const MovedView view = moved_view(problem.nodes[0], problem.inputs);
  EXPECT_EQ(view.layout, (Layout{DType::float32, {4, 3}, {1, -20}}));
  EXPECT_EQ(view.offset, 50);
}

TEST(Conv, TakesGroupsDilationAndUnevenPads) {
  EXPECT_THAT(
      values_of("Conv",
                {counting({1, 2, 4}), floats({2, 1, 2}, {1, 10, -1, 1}), floats({2}, {0, 9})},
                {{"group", 2}, {"dilations", Shape{2}}, {"pads", Shape{1, 0}}}),
      are({10, 20, 31, 14, 11, 11}));
}

TEST(MatMul, AgreesWithExactIntegersAcrossTileEdges) {
  Tensor a(DType::int32, {2, 1, 131, 9});
  Tensor b(DType::int32, {3, 9, 133});
  for (Tensor* tensor : {&a, &b}) {
    for (std::int64_t i = 0; i < tensor->size(); ++i) tensor->set_integer(i, mix_bits(i) % 99);
  }
  EXPECT_TRUE(values_of("MatMul", {a, b}) ==
              values_of("MatMul", {a.converted(DType::float32), b.converted(DType::float32)}));
}

TEST(MaxPool, TakesTheFirstMaximumOrNan) {
  const auto results =
      run_op("MaxPool", {floats({1, 2, 3}, {7, 7, 1, 2, NAN, 9})}, {{"kernel_shape", Shape{2}}}, 2);
  EXPECT_THAT(results[0].to_doubles(), are({7, 7, NAN, NAN}));
  EXPECT_THAT(results[1].to_doubles(), are({0, 1, 4, 4}));
}

TEST(AveragePool, CountsPaddingButNotTheOverhang) {
  EXPECT_THAT(values_of("AveragePool", {floats({1, 1, 4}, {3, 6, 9, 12})},
                        {{"kernel_shape", Shape{3}},
                         {"strides", Shape{2}},
                         {"pads", Shape{1, 1}},
                         {"ceil_mode", 1},
                         {"count_include_pad", 1}}),
              are({3, 9, 6}));
}

TEST(Attention, GivesZerosToAQueryWithNoKey) {
  const Tensor zeros(DType::float32, {1, 1, 2, 1});
  const Tensor mask = floats({2, 2}, {0, 0, 1, 1}, DType::boolean);
  EXPECT_THAT(values_of("Attention", {zeros, zeros, floats({1, 1, 2, 1}, {2, 4}), mask}),
              are({0, 3}));
}

TEST(Ops, NameTheCauseOfARefusal) {
  const Tensor image = counting({1, 2, 4, 4});
  const Tensor row = counting({3});
  const Tensor one = integers({1});
  const std::vector<std::tuple<std::string, Tensors, Attributes, std::string>> refusals = {
      {"Add", {image, row}, {}, "shapes [1, 2, 4, 4] and [3] do not broadcast"},
      {"Add", {row, one}, {}, "'in0' is float32 but 'in1' is int64"},
      {"Add", {row}, {}, "input 'b' is missing"},
      {"Transpose", {image}, {{"perm", Shape{0, 1, 1, 2}}}, "each axis"},
      {"Slice", {row, one, one, std::nullopt, integers({0})}, {}, "must not be 0"},
      {"Slice", {row, one, integers({1, 2})}, {}, "differ in length"},
      {"Expand", {row, integers({1LL << 40, 1LL << 40, 3})}, {}, "more than 2^59"},
      {"Conv", {image, counting({2, 3, 1, 1})}, {}, "does not fit the 2 channels"},
      {"Conv", {image, counting({2, 2, 5, 1})}, {}, "the window spans 5 along axis 2"},
      {"Conv", {image, image}, {{"strides", Shape{0, 1}}}, "'strides' must hold values from 1"},
      {"Conv", {image, image}, {{"auto_pad", "SAME_UPER"}}, "did you mean 'SAME_UPPER'"},
      {"MaxPool", {image}, {}, "'kernel_shape' is missing"},
      {"MatMul", {image, row}, {}, "cannot be multiplied"},
      {"Softmax", {one}, {}, "must be floating-point"},
      {"LayerNormalization", {image, row}, {}, "do not broadcast"},
      {"BatchNormalization", {image, row, row, row, row}, {}, "each of 2 channels"},
      {"BatchNormalization", {image, row, row, row, row}, {{"spatial", 0}}, "not covered"},
      {"Attention", {image, counting({1, 3, 4, 4}), image}, {}, "do not fit together"},
      {"Attention", {image, image, image, std::nullopt, image}, {}, "go together"},
  };
  for (const auto& [op, inputs, attributes, cause] : refusals) {
    EXPECT_THAT(refusal_of(op, inputs, attributes), HasSubstr(cause)) << op;
  }
}

TEST(Work, CountsOnlyWhatMustBeRead) {
  const auto work = [](const Problem& problem, const Tensors& inputs) {
    return work_of(problem, inputs, evaluate_reference(problem, inputs));
  };
  const Tensors slice = {counting({10, 10}), integers({0}), integers({2})};
  EXPECT_EQ(work(problem_of("Slice", slice), slice).bytes, 4 * (20 + 20));

  const Tensors repeated = {Tensor(DType::float32, {8, 5})};
  Problem abs = problem_of("Abs", repeated);
  abs.inputs[0].value().layout.strides = {0, 1};
  EXPECT_EQ(work(abs, repeated).bytes, 4 * (5 + 40));

  const Tensors conv = {counting({1, 4, 5, 5}), counting({6, 2, 3, 3})};
  EXPECT_EQ(work(problem_of("Conv", conv, {{"group", 2}}), conv).flops, 2 * (6 * 9) * (2 * 9));

  const Tensors heads(3, noise({1, 2, 4, 8}, 1));
  EXPECT_EQ(work(problem_of("Attention", heads, {{"is_causal", 1}}), heads).flops, 2 * 10 * 32);
}

TEST(Redraw, KeepsShapesMasksAndDomains) {
  const Tensor channel = floats({2}, {0.5, 2});
  const Tensors batch = {noise({3, 2}, 1), channel, channel, channel, channel};
  const Tensors attention = {noise({1, 1, 2, 2}, 1), noise({1, 1, 2, 2}, 2), noise({1, 1, 2, 2}, 3),
                             noise({2, 2}, 4)};
  for (const auto redraw : {redraw_same_work, redraw_probing}) {
    const Tensors fresh = redraw(problem_of("BatchNormalization", batch), batch, 5).value();
    EXPECT_NE(fresh[0].value().to_doubles(), batch[0].value().to_doubles());
    EXPECT_THAT(fresh[4].value().to_doubles(), testing::Each(testing::Gt(0)));
    EXPECT_EQ(redraw(problem_of("Attention", attention), attention, 5).value()[3].value().data(),
              attention[3].value().data());
    EXPECT_FALSE(redraw(problem_of("Col2Im", {integers({1, 2})}), {integers({1, 2})}, 5));
  }
}

}  // namespace
}  // namespace opgauge
