#include "run/drift.hpp"

#include <gtest/gtest.h>

#include <vector>

#include "core/random.hpp"
#include "worker/timing/contrast.hpp"

namespace opgauge {
namespace {

// Stretches of (rounds, time), with 1% of noise.
std::vector<double> times_of(std::initializer_list<std::pair<int, double>> stretches,
                             std::uint64_t seed = 1) {
  std::vector<double> times;
  for (const auto& [rounds, time] : stretches) {
    for (int i = 0; i < rounds; ++i)
      times.push_back(time * (1 + 0.01 * random_unit(seed, times.size())));
  }
  return times;
}

TEST(Drift, LeavesASlowStartOut) {
  const Steadiness steady = find_steady_rounds(times_of({{40, 1.3}, {20, 1}}), {});
  EXPECT_NEAR(steady.first_round, 40, 2);
  EXPECT_FALSE(steady.drift);
  // A few slow rounds may stay, as they do not move the median.
  EXPECT_NEAR(find_steady_rounds(times_of({{20, 2}, {20, 1.5}, {20, 1}}), {}).first_round, 40, 5);
}

TEST(Drift, IsToldWhereTheTimeHasOnlyJustFallenOrHasRisen) {
  EXPECT_TRUE(find_steady_rounds(times_of({{40, 1.3}, {8, 1}}), {}).drift);
  const Steadiness risen = find_steady_rounds(times_of({{20, 1}, {20, 1.3}}), {});
  EXPECT_EQ(risen.first_round, 0);
  EXPECT_NEAR(risen.drift.value_or(Drift{}).to_ms, 1.3, 0.02);

  std::vector<double> falling(60);
  for (int i = 0; i < 60; ++i) falling[i] = 2 - 0.01 * i;
  EXPECT_TRUE(find_steady_rounds(falling, {}).drift);
}

TEST(Drift, IsTheMachinesIfTheRivalSharesIt) {
  const std::vector<double> times = times_of({{40, 1.3}, {20, 1}});
  EXPECT_EQ(find_steady_rounds(times, times_of({{40, 2.6}, {20, 2}}, 2)).first_round, 0);
  EXPECT_GT(find_steady_rounds(times, times_of({{60, 2}}, 2)).first_round, 0);
}

TEST(Drift, IsSeldomFoundInNoise) {
  int found = 0;
  for (std::uint64_t seed = 0; seed < 500; ++seed) {
    std::vector<double> times(50);
    for (int i = 0; i < 50; ++i) times[i] = 1 + random_unit(seed, i);
    const Steadiness steady = find_steady_rounds(times, {});
    found += steady.first_round > 0 || steady.drift ? 1 : 0;
  }
  EXPECT_LE(found, 10);
}

// Each call takes five times as long with the probability `stalls`.
bool finds_contrast(double suspect_ms, double stalls, std::uint64_t seed) {
  std::uint64_t calls = 0;
  const auto stalled = [&](double ms) { return random_unit(seed, calls++) < stalls ? 5 * ms : ms; };
  return find_contrast({.time_suspect = [&] { return stalled(suspect_ms); },
                        .time_control = [&] { return stalled(1); },
                        .is_clear = [](const Contrast& pair) { return pair.exceeds(2); }})
      .has_value();
}

TEST(Contrast, StallsNeitherFakeOneNorOftenHideOne) {
  int faked = 0;
  int found = 0;
  for (std::uint64_t seed = 0; seed < 1000; ++seed) {
    faked += finds_contrast(1, 0.5, seed) ? 1 : 0;
    found += finds_contrast(3, 0.05, seed) ? 1 : 0;
  }
  EXPECT_EQ(faked, 0);
  EXPECT_GT(found, 950);
}

}  // namespace
}  // namespace opgauge
