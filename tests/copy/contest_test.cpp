#include "kernels/copy/contest.hpp"

#include <gmock/gmock.h>

#include <cstring>
#include <numeric>

#include "model/profile.hpp"
#include "opgauge/copy.hpp"

namespace opgauge {
namespace {

using Sides = std::array<std::int64_t, 2>;

kernels::Contest contest_of_a_transpose() {
  const auto view = model::normalize_copy(4, Sides{600, 500}, Sides{1, 600}, {});
  kernels::Contest contest(view, 2, model::active_host_profile());
  contest.draw_up_shortlist();
  return contest;
}

TEST(Contest, EndsWithThePlanThatWasQuickestThoughEveryThirdCallIsDisturbed) {
  std::vector<std::string> tried;
  for (kernels::Contest contest = contest_of_a_transpose(); !contest.is_settled();
       contest.record(1)) {
    const std::string plan = describe(contest.next_plan());
    if (std::ranges::count(tried, plan) == 0) tried.push_back(plan);
  }
  ASSERT_GE(tried.size(), 5);
  for (const std::string& quickest : tried) {
    kernels::Contest contest = contest_of_a_transpose();
    for (int call = 0; !contest.is_settled(); ++call) {
      contest.record((describe(contest.next_plan()) == quickest ? 0.9 : 1) *
                     (call % 3 == 0 ? 5 : 1));
    }
    EXPECT_EQ(describe(contest.leader()), quickest);
  }
}

TEST(Contest, GivesTheLeadBackToAPlanThatLostOneBoutToNoise) {
  for (int noisy_bout = 0; noisy_bout < 4; ++noisy_bout) {
    kernels::Contest contest = contest_of_a_transpose();
    const model::CopyPlan quickest = contest.leader();
    bool has_lost_the_lead = false;
    for (int call = 0; !contest.is_settled(); ++call) {
      contest.record(contest.next_plan() != quickest ? 1.3 : call / 6 == noisy_bout ? 5 : 1);
      has_lost_the_lead |= contest.leader() != quickest;
    }
    EXPECT_TRUE(has_lost_the_lead);
    EXPECT_EQ(contest.leader(), quickest);
  }
}

TEST(Contest, GivesSlowPlansNoMoreThanHalfOfTheCalls) {
  kernels::Contest contest = contest_of_a_transpose();
  const model::CopyPlan first = contest.leader();
  for (int lead = 0; !contest.is_settled();) {
    const bool leads = contest.next_plan() == first;
    ASSERT_GE(lead += leads ? 1 : -1, 0);
    contest.record(leads ? 1 : 2);
  }
  EXPECT_EQ(contest.leader(), first);
}

TEST(Contest, FollowsAChangeInTheMachineAndWastesLittleOnLookingForOne) {
  kernels::Contest contest = contest_of_a_transpose();
  const auto seconds_for = [&](int calls, int quicker_threads) {
    double total = 0;
    for (int call = 0; call < calls; ++call) {
      const double seconds = contest.next_plan().threads == quicker_threads ? 1 : 2;
      contest.record(seconds);
      total += seconds;
    }
    return total;
  };
  for (const int quicker_threads : {1, 2, 1}) {
    seconds_for(20'000, quicker_threads);
    EXPECT_TRUE(contest.is_settled());
    EXPECT_EQ(contest.leader().threads, quicker_threads);
    EXPECT_LT(seconds_for(100'000, quicker_threads), 100'500);
  }
}

void expect_right_until_settled(std::int64_t rows, std::int64_t columns, int least_calls = 0) {
  const Sides shape{rows, columns};
  CopyPlan plan({nullptr, DType::int32, shape, Sides{1, rows}}, {nullptr, DType::int32, shape});
  EXPECT_FALSE(plan.is_settled());
  std::vector<std::int32_t> source(rows * columns);
  std::vector<std::int32_t> expected(source.size());
  std::iota(source.begin(), source.end(), 0);
  for (std::int64_t i = 0; i < rows * columns; ++i) expected[i] = i / columns + i % columns * rows;
  std::vector<std::int32_t> actual(source.size());
  for (int calls = 0; calls < least_calls || !plan.is_settled(); ++calls) {
    ASSERT_TRUE(calls < 170 || plan.is_settled());
    std::memset(actual.data(), 0xff, 4 * actual.size());
    plan.run(source.data(), actual.data());
    ASSERT_TRUE(actual == expected) << "call " << calls;
  }
  EXPECT_THAT(plan.estimate().method, testing::HasSubstr("transpose"));
  plan.run(source.data(), source.data());
  EXPECT_TRUE(source == expected);
}

TEST(ReusablePlan, IsRightWhileItTriesMethodsAndWhenTheSidesOverlap) {
  expect_right_until_settled(301, 203, 1000);
}

TEST(ReusablePlan, IsRightForACopyThatNoCacheHolds) {
  expect_right_until_settled(
      3001, std::min<std::size_t>(host().last_level_bytes, 48 << 20) / 12000 + 1400);
}

TEST(ReusablePlan, RefusesAtOnceAndConverts) {
  const std::array<std::int64_t, 1> shape{2};
  const TensorView from{nullptr, DType::float64, shape};
  const MutableTensorView to{nullptr, DType::float32, shape};
  EXPECT_THROW(CopyPlan(from, to), std::invalid_argument);
  CopyPlan plan(from, to, {.convert = true});
  std::array<float, 2> narrow{};
  plan.run(std::array{0.1, -3.0}.data(), narrow.data());
  EXPECT_THAT(narrow, testing::ElementsAre(0.1F, -3.0F));
  EXPECT_TRUE(plan.is_settled());
}

}  // namespace
}  // namespace opgauge
