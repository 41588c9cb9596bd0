#include "run/statistics.hpp"

#include <gmock/gmock.h>

#include <numeric>

#include "core/random.hpp"

namespace opgauge {
namespace {

TEST(Statistics, GivesTheSignTestsRanks) {
  const auto interval_of = [](std::size_t count) {
    std::vector<double> ranks(count);
    std::iota(ranks.rbegin(), ranks.rend(), 1);
    return estimate_median(ranks).interval;
  };
  EXPECT_FALSE(interval_of(least_samples_for_interval - 1));
  EXPECT_THAT(*interval_of(6), testing::FieldsAre(1, 6));
  EXPECT_THAT(*interval_of(20), testing::FieldsAre(6, 15));
  EXPECT_THAT(*interval_of(100), testing::FieldsAre(40, 61));
  EXPECT_EQ(estimate_median({4, 1, 2, 100}).median, 3);
}

TEST(Statistics, PairingRemovesDrift) {
  std::vector<double> engine;
  std::vector<double> baseline;
  for (int round = 0; round < 30; ++round) {
    engine.push_back(1 + 3 * random_unit(1, round));
    baseline.push_back(1.1 * engine.back());
  }
  EXPECT_NEAR(estimate_speedup(engine, baseline).median, 1.1, 1e-12);
  EXPECT_EQ(verdict_on(estimate_speedup(engine, baseline)), "faster");
  EXPECT_EQ(verdict_on(estimate_speedup(baseline, engine)), "slower");
  EXPECT_EQ(verdict_on(estimate_speedup(engine, engine)), "same");
  EXPECT_EQ(verdict_on({1.2, Interval{0.9, 1.5}}), "inconclusive");
  EXPECT_EQ(verdict_on({9, std::nullopt}), "inconclusive");
}

}  // namespace
}  // namespace opgauge
