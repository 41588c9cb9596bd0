#include "verify/compare.hpp"

#include <gmock/gmock.h>

#include <cmath>

namespace opgauge {
namespace {

using testing::HasSubstr;

Tensor reals(const std::vector<double>& values, DType dtype = DType::float32) {
  return Tensor::from_doubles(dtype, {std::ssize(values)}, values);
}

Tensor integer(std::int64_t value, DType dtype) {
  return Tensor::from_integers(dtype, {1}, std::vector{value});
}

bool agree(const Tensor& got, const Tensor& want, const Criterion& criterion = {}) {
  return compare_output(got, want, criterion).mismatch.empty();
}

TEST(Compare, IntegersAreExactWhateverTheTolerance) {
  const Criterion loose{{}, Tolerance{10, 10}, true};
  EXPECT_FALSE(
      agree(integer((1LL << 60) + 1, DType::int64), integer(1LL << 60, DType::int64), loose));
  EXPECT_TRUE(agree(integer(7, DType::uint32), integer(7, DType::int64), loose));
  EXPECT_FALSE(agree(integer(-1, DType::uint64), integer(-1, DType::int64), loose));
  EXPECT_FALSE(agree(integer(7, DType::int32), integer(7, DType::int64)));
}

TEST(Compare, AFillPatternIsNotTrue) {
  Tensor unwritten(DType::boolean, {1});
  *unwritten.data<std::uint8_t>() = 0xff;
  EXPECT_FALSE(agree(unwritten, integer(1, DType::boolean)));
  EXPECT_TRUE(agree(integer(1, DType::boolean), unwritten));
}

TEST(Compare, OnlyDataMovementTellsTheZerosApart) {
  EXPECT_TRUE(agree(reals({-0.0, -NAN}), reals({0.0, NAN})));
  EXPECT_FALSE(agree(reals({-0.0}), reals({0.0}), {{Match::bits}}));
}

TEST(Compare, NoToleranceExcusesAMisplacedNanOrInfinity) {
  for (const Tolerance& tolerance : {Tolerance{INFINITY, 0}, Tolerance{0, 0, 1e30}}) {
    for (const double odd : {NAN, INFINITY}) {
      EXPECT_FALSE(agree(reals({odd, 1}), reals({1, 1}), {{}, tolerance}));
      EXPECT_FALSE(agree(reals({1, 1}), reals({odd, 1}), {{}, tolerance}));
    }
  }
}

TEST(Compare, ReportsTheShareOfTheBudgetAndTheWorstElements) {
  const Criterion criterion{{Match::budget, reals({1, 1, 1, 1}, DType::float64).reshaped({2, 2})}};
  const Tensor want = reals({0, 0, 0, 0}).reshaped({2, 2});
  EXPECT_EQ(compare_output(reals({0, 0.25, 0, 0}).reshaped({2, 2}), want, criterion).budget_used,
            0.25);
  const Comparison wrong = compare_output(reals({0, 2, 5, 1}).reshaped({2, 2}), want, criterion);
  EXPECT_THAT(wrong.mismatch, HasSubstr("2 of 4 elements differ, by up to 5 times"));
  EXPECT_THAT(wrong.mismatch, HasSubstr("at [1, 0] got 5, expected 0; at [0, 1] got 2"));
}

TEST(Compare, JudgesByRelativeRms) {
  const Tensor want = reals({3, 4});
  EXPECT_TRUE(agree(reals({3, 4.5}), want, {{}, Tolerance{0, 0, 0.11}}));
  EXPECT_FALSE(agree(reals({3, 4.5}), want, {{}, Tolerance{0, 0, 0.09}}));
}

}  // namespace
}  // namespace opgauge
