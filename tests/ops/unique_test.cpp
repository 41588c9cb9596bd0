#include <set>

#include "ops/problems.hpp"

namespace opgauge {
namespace {

using testing::HasSubstr;

void expect_unique(const Tensor& x, Attributes attributes, const std::vector<Doubles>& expected) {
  const auto results = run_op("Unique", {x}, std::move(attributes), expected.size());
  for (std::size_t slot = 0; slot < expected.size(); ++slot) {
    EXPECT_THAT(results[slot].to_doubles(), are(expected[slot])) << "output " << slot;
  }
}

TEST(Unique, SortsNanLastAndLosesNothingBesideIt) {
  expect_unique(floats({4, 2}, {5, 0, NAN, 0, 3, 0, 5, 0}), {{"axis", 0}},
                {{3, 0, 5, 0, NAN, 0}, {2, 0, 1}, {1, 2, 0, 1}, {1, 2, 1}});
  const Tensor x = floats({5}, {NAN, 7, -NAN, 7, 7});
  expect_unique(x, {}, {{7, NAN}, {1, 0}, {1, 0, 1, 0, 0}, {3, 2}});
  expect_unique(x, {{"equal_nan", 0}}, {{7, NAN, NAN}, {1, 0, 2}, {1, 0, 2, 0, 0}, {3, 1, 1}});
  expect_unique(floats({2, 2}, {NAN, 1, NAN, 1}), {{"axis", 0}}, {{NAN, 1}, {0}, {0, 0}, {2}});
}

TEST(Unique, RepresentsZerosByTheFirst) {
  const Tensor x = floats({5}, {-0.0, 1e-45, 0, -0.0, -2});
  expect_unique(x, {}, {{-2, 0, x.get(1)}, {4, 0, 1}, {1, 2, 1, 1, 0}, {1, 3, 1}});
  EXPECT_TRUE(std::signbit(run_op("Unique", {x})[0].get(1)));
}

TEST(Unique, KeepsTheOrderOfFirstAppearance) {
  expect_unique(floats({2, 3}, {9, 4, 9, 1, 2, 1}, DType::int64), {{"axis", -1}, {"sorted", 0}},
                {{9, 4, 1, 2}, {0, 1}, {0, 1, 0}, {2, 1}});
  expect_unique(integers({8, 2, 8, -5}), {{"sorted", 0}}, {{8, 2, -5}});
}

TEST(Unique, TakesEmptyInputsAndScalars) {
  expect_unique(floats({3, 0}, {}), {{"axis", 0}}, {{}, {0}, {0, 0, 0}, {3}});
  EXPECT_EQ(run_op("Unique", {floats({3, 0}, {})}, {{"axis", 0}})[0].shape(), (Shape{1, 0}));
  EXPECT_EQ(run_op("Unique", {floats({3, 0, 2}, {})}, {{"axis", 1}})[0].shape(), (Shape{3, 0, 2}));
  expect_unique(floats({}, {4}), {}, {{4}, {0}, {0}, {1}});
}

TEST(Unique, RefusesBadAttributes) {
  EXPECT_EQ(refusal_of("Unique", {integers({1})}, {{"axis", 1}}),
            "ai.onnx.Unique: axis 1 is out of range for rank 1");
  EXPECT_THAT(refusal_of("Unique", {integers({1})}, {{"sorted", 2}}), HasSubstr("0 or 1"));
}

TEST(Unique, RelabellingChangesTheKeysAndNothingElse) {
  for (const DType dtype : basic_dtypes) {
    if (dtype == DType::boolean) continue;
    for (const Doubles& values : {Doubles{3, 0, 1, 3, 2, 0},
                                  {-1e300, 1e300, 0.3, -0.3, NAN, 9},
                                  {-HUGE_VAL, 0, -0.0, 254, 126, 65504}}) {
      const Tensors inputs = {floats({6}, values, dtype)};
      const auto before = run_op("Unique", inputs, {}, 3);
      for (std::uint64_t seed = 0; seed < 8; ++seed) {
        const auto fresh = redraw_same_work(problem_of("Unique", inputs), inputs, seed);
        if (!fresh && size_of(dtype) == 1 && values[0] < 0) continue;  // the type is full
        const auto after = run_op("Unique", fresh.value(), {}, 3);
        EXPECT_NE(memcmp(after[0].data(), before[0].data(), after[0].bytes()), 0);
        EXPECT_EQ(after[2].to_integers(), before[2].to_integers()) << name_of(dtype);
      }
    }
  }
}

TEST(Unique, ProbingKeysDefeatNarrowComparisons) {
  const Tensors inputs = {Tensor(DType::int64, {200})};
  const Tensors fresh = redraw_probing(problem_of("Unique", inputs), inputs, 1).value();
  const Shape keys = run_op("Unique", fresh)[0].to_integers();
  EXPECT_LT(keys.size(), 150);
  EXPECT_LT(std::set<double>(keys.begin(), keys.end()).size(), keys.size());
  EXPECT_LT(std::set<std::int32_t>(keys.begin(), keys.end()).size(), keys.size());
}

TEST(Unique, ProbingSlicesRepeatAndStayFinite) {
  for (const DType dtype : {DType::float16, DType::bfloat16, DType::float32, DType::float64}) {
    const Tensors inputs = {Tensor(dtype, {5, 400, 3})};
    const Problem problem = problem_of("Unique", inputs, {{"axis", 1}});
    const Tensors fresh = redraw_probing(problem, inputs, 2).value();
    const Tensor y = evaluate_reference(problem, fresh)[0].value();
    EXPECT_GT(y.shape()[1], 100);
    EXPECT_LE(y.shape()[1], 200);
    for (const double value : y.to_doubles()) ASSERT_TRUE(std::isfinite(value));
  }
}

}  // namespace
}  // namespace opgauge
