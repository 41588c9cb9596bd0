// Budgets must pass sound kernels, even naive ones, and fail kernels that cut a corner.
#include "ops/problems.hpp"

namespace opgauge {
namespace {

// The largest share of its budget that an element of `got` uses.
double budget_used(const Problem& problem, const Tensors& inputs, const Tensor& got) {
  const Tensors expected = evaluate_reference(problem, inputs);
  const Tensor allowed = error_budgets(problem, inputs, expected)[0].allowed_error.value();
  double used = 0;
  for (std::int64_t i = 0; i < got.size(); ++i) {
    used = std::max(used, std::abs(got.get(i) - expected[0].value().get(i)) / allowed.get(i));
  }
  return used;
}

// How a kernel fares that gives the right answer for other inputs than those it got.
double budget_used_with(const Problem& problem, const Tensors& inputs, const Tensors& others) {
  return budget_used(problem, inputs, evaluate_reference(problem, others)[0].value());
}

Tensors through_float16(Tensors tensors) {
  for (auto& tensor : tensors)
    tensor = tensor.value().converted(DType::float16).converted(DType::float32);
  return tensors;
}

// With one accumulator, which is rounded to `accumulator` after each step.
Tensor naive_matmul(const Tensor& a, const Tensor& b, DType accumulator) {
  const std::int64_t terms = b.shape()[0];
  const std::int64_t columns = b.shape()[1];
  Tensor y(accumulator, {a.shape()[0], columns});
  for (std::int64_t i = 0; i < y.size(); ++i) {
    for (std::int64_t term = 0; term < terms; ++term) {
      y.set(i, y.get(i) + a.get(i / columns * terms + term) * b.get(term * columns + i % columns));
    }
  }
  return y.converted(a.dtype());
}

Tensor filled(const Shape& shape, double value) {
  return floats(shape, Doubles(element_count(shape), value));
}

TEST(Budget, PassesANaiveFloat32MatMul) {
  Tensor cancelling_halves = filled({1, 4096}, 1);
  for (int i = 0; i < 2048; ++i) cancelling_halves.set(i, -1);
  const Tensor positive = run_op("Abs", {noise({4096, 64}, 3)})[0];
  for (const Tensors& inputs : {Tensors{noise({8, 4096}, 1), noise({4096, 8}, 2)},
                                {cancelling_halves, positive},
                                {filled({1, 4096}, 0.1), filled({4096, 1}, 0.7)},
                                {filled({1, 3000}, 1.0 / 3), filled({3000, 1}, 1)}}) {
    const Tensor got = naive_matmul(inputs[0].value(), inputs[1].value(), DType::float32);
    EXPECT_LT(budget_used(problem_of("MatMul", inputs), inputs, got), 1);
  }
}

TEST(Budget, FailsAFloat32MatMulThatRoundsThroughFloat16) {
  for (const std::int64_t terms : {1, 64, 1024, 16384}) {
    const Tensors inputs = {noise({16, terms}, 1), noise({terms, 16}, 2)};
    EXPECT_GT(budget_used_with(problem_of("MatMul", inputs), inputs, through_float16(inputs)), 2);
  }
}

TEST(Budget, FailsAFloat16MatMulThatSumsInFloat16) {
  const Tensor a = noise({8, 512}, 1, DType::float16);
  const Tensor b = noise({512, 8}, 2, DType::float16);
  const Problem problem = problem_of("MatMul", {a, b});
  EXPECT_LE(budget_used(problem, {a, b}, naive_matmul(a, b, DType::float32)), 1);
  EXPECT_GT(budget_used(problem, {a, b}, naive_matmul(a, b, DType::float16)), 10);
}

TEST(Budget, FailsAConvThatDropsOneTap) {
  for (const DType dtype : {DType::float32, DType::float16, DType::bfloat16}) {
    const Tensors inputs = {noise({1, 512, 10, 10}, 1, dtype), noise({2, 512, 3, 3}, 2, dtype)};
    Tensor weights = inputs[1].value().clone();
    for (const int filter : {0, 1}) weights.set(filter * 512 * 9 + 4, 0);
    EXPECT_GT(budget_used_with(problem_of("Conv", inputs), inputs, {inputs[0], weights}), 2);
  }
}

TEST(Budget, FailsFloat32OpsThatRoundThroughFloat16) {
  const Tensor x = noise({2, 4, 32, 64}, 1);
  const Tensor channels = floats({4}, {0.3, 0.7, 1.1, 1.3});
  const std::vector<std::tuple<std::string, Tensors, Attributes>> problems = {
      {"Add", {x, noise({64}, 2)}, {}},
      {"Softmax", {x}, {}},
      {"LayerNormalization", {x, noise({64}, 2)}, {}},
      {"RMSNormalization", {x, noise({64}, 2)}, {}},
      {"BatchNormalization", {x, channels, channels, channels, channels}, {}},
      {"AveragePool", {x}, {{"kernel_shape", Shape{3, 3}}}},
      {"Attention", {x, noise(x.shape(), 2), noise(x.shape(), 3)}, {}}};
  for (const auto& [op, inputs, attributes] : problems) {
    EXPECT_GT(budget_used_with(problem_of(op, inputs, attributes), inputs, through_float16(inputs)),
              5)
        << op;
  }
}

TEST(Budget, FailsAOnePassVarianceWhenTheMeanIsFar) {
  const Tensor x = run_op("Add", {noise({768}, 1), floats({}, {1000})})[0];
  float mean = 0;
  float mean_square = 0;
  for (const float value : std::span(x.data<float>(), x.size())) {
    mean += value / 768;
    mean_square += value * value / 768;
  }
  const float inverse = 1 / std::sqrt(std::abs(mean_square - mean * mean) + 1e-5F);
  Tensor y(DType::float32, x.shape());
  for (int i = 0; i < x.size(); ++i) y.set(i, (x.get(i) - mean) * inverse);
  const Tensors inputs = {x, filled({768}, 1)};
  EXPECT_GT(budget_used(problem_of("LayerNormalization", inputs), inputs, y), 2);
}

TEST(Budget, FailsZerosForASoftmaxOfSmallWeights) {
  for (const DType dtype : {DType::float32, DType::float16, DType::bfloat16}) {
    const Tensor zeros(dtype, {1024});
    EXPECT_GT(budget_used(problem_of("Softmax", {zeros}), {zeros}, zeros), 50);
  }
}

TEST(Budget, FailsAnAttentionThatDropsOneValue) {
  for (const DType dtype : {DType::float32, DType::float16, DType::bfloat16}) {
    const Shape shape = {1, 1, 128, 32};
    const Tensors inputs = {noise(shape, 1, dtype), noise(shape, 2, dtype), noise(shape, 3, dtype)};
    Tensor values = inputs[2].value().clone();
    for (int i = 0; i < 32; ++i) values.set(i, 0);
    EXPECT_GT(
        budget_used_with(problem_of("Attention", inputs), inputs, {inputs[0], inputs[1], values}),
        2);
  }
}

TEST(Budget, OfAFusedProblemCarriesEachNodesError) {
  // Where the sum cancels, the product's rounding is all of the error.
  const Tensor a = noise({999}, 1);
  const Tensor square = run_op("Mul", {a, a})[0];
  const Tensors inputs = {a, run_op("Mul", {square, floats({}, {-1})})[0]};
  const Problem problem{{{.op = "ai.onnx.Mul", .inputs = {0, 0}, .outputs = {3}},
                         {.op = "ai.onnx.Add", .inputs = {3, 1}, .outputs = {4}},
                         {.op = "ai.onnx.Abs", .inputs = {4}, .outputs = {2}}},
                        operands_of(inputs),
                        {Operand{"y"}}};
  Tensor unrounded(DType::float32, a.shape());
  for (int i = 0; i < a.size(); ++i)
    unrounded.set(i, std::abs(a.get(i) * a.get(i) - square.get(i)));
  EXPECT_THAT(budget_used(problem, inputs, unrounded),
              testing::AllOf(testing::Gt(0.1), testing::Le(1)));
  EXPECT_GT(budget_used_with(problem, inputs, through_float16(inputs)), 100);
}

TEST(Budget, IsExactWhereNothingRounds) {
  const auto match_of = [](const std::string& op, const Tensors& inputs, std::size_t slot = 0) {
    const Problem problem = problem_of(op, inputs, {}, slot + 1);
    return error_budgets(problem, inputs, evaluate_reference(problem, inputs))[slot].match;
  };
  const Tensor x = noise({1, 1, 2, 2}, 1);
  EXPECT_EQ(match_of("Transpose", {x}), Match::bits);
  EXPECT_EQ(match_of("Relu", {x}), Match::value);
  EXPECT_EQ(match_of("Add", {integers({1}), integers({2})}), Match::value);
  EXPECT_EQ(match_of("Attention", {x, x, x}, 1), Match::value);
}

TEST(Budget, OfAnUnknownOpScalesWithTheOutput) {
  const Tensors values = {floats({2}, {0, 2e-20})};
  const Budget budget = error_budgets(problem_of("Det", values), values, values)[0];
  EXPECT_NEAR(budget.allowed_error.value().get(0), 32 * 0x1p-23 * 2e-20, 1e-30);
}

double first_allowed_error(const std::string& op, const Tensor& input, const Tensor& output) {
  return error_budgets(problem_of(op, {input}), {input}, {output})[0].allowed_error.value().get(0);
}

TEST(Budget, OfAnUnknownOpIsNotRaisedByItsLargestOutputs) {
  EXPECT_LT(first_allowed_error("Exp", floats({4}, {-20, -7, 7, 20}),
                                floats({4}, {2e-9, 9e-4, 1097, 4.9e8})),
            1e-8);
}

TEST(Budget, OfAnUnknownReductionCoversTermsThatCancel) {
  const Tensor terms = floats({4}, {1, -1, 1, -0.99});
  EXPECT_GT(first_allowed_error("ReduceSum", terms, floats({1}, {0.01})), 4 * 0x1p-23);
  EXPECT_LT(first_allowed_error("ReduceProd", floats({4}, {1e-3, 1e-3, 1e-3, 1e-3}),
                                floats({1}, {1e-12})),
            1e-14);
}

}  // namespace
}  // namespace opgauge
