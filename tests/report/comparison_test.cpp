#include "report/comparison.hpp"

#include <gmock/gmock.h>

namespace opgauge::report {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// One case, with a baseline for each of `baselines_ms`; every interval is 1% each way.
RunResult run_taking(double milliseconds, const std::vector<double>& baselines_ms,
                     Figure roof = {}) {
  const auto around = [](double value) { return Interval{value * 0.99, value * 1.01}; };
  RunResult run;
  CaseResult& one = run.cases.emplace_back();
  one.name = one.full_name = "a";
  one.status = Status::passed;
  one.latency_ms = milliseconds;
  one.latency_interval_ms = around(milliseconds);
  one.roof_gb_per_s = roof;
  for (const double time : baselines_ms) {
    const std::string name = "baseline" + std::to_string(run.baselines.size());
    const double speedup = time / milliseconds;
    run.baselines.push_back({name, "1.0"});
    one.baselines.push_back({.engine = name,
                             .latency_ms = time,
                             .speedup = speedup,
                             .speedup_interval = around(speedup)});
  }
  return run;
}

std::string verdict_of(const RunResult& before, const RunResult& after) {
  return compare(before, after).changes.at(0).verdict;
}

TEST(Comparison, BaselinesTakeTheDriftOut) {
  const RunResult before = run_taking(1, {10, 20});
  EXPECT_EQ(verdict_of(before, run_taking(2, {20, 40})), "same");
  EXPECT_EQ(verdict_of(before, run_taking(1.1, {10, 20})), "slower");
  EXPECT_EQ(verdict_of(before, run_taking(1, {5, 10})), "slower");
  EXPECT_EQ(verdict_of(before, run_taking(1.5, {20, 40})), "faster");

  const RunResult after = run_taking(3, {20, 40});
  const Change change = compare(before, after).changes.at(0);
  EXPECT_NEAR(change.drift.value_or(0), 2, 1e-9);
  EXPECT_NEAR(change.ratio.value_or(0), 1.5, 1e-9);
  EXPECT_TRUE(change.is_regression(49));
  EXPECT_FALSE(change.is_regression(51));
}

TEST(Comparison, DoubtGivesNoVerdict) {
  EXPECT_EQ(verdict_of(run_taking(1, {10, 20}), run_taking(1.5, {10, 40})), "inconclusive");
  RunResult noisy = run_taking(1.2, {10});
  noisy.cases[0].baselines[0].speedup_interval = Interval{5, 12};
  EXPECT_EQ(verdict_of(run_taking(1, {10}), noisy), "inconclusive");
  RunResult reshaped = run_taking(4, {10});
  reshaped.cases[0].inputs = {{"x", "int32", {4096}}};
  EXPECT_EQ(verdict_of(run_taking(1, {10}), reshaped), "inconclusive");
}

TEST(Comparison, ABaselineDisturbedInOneCaseAccusesNobody) {
  RunResult before = run_taking(1, {10});
  RunResult after = run_taking(1, {8});
  for (const double milliseconds : {1.0, 1.0, 1.25}) {
    before.cases.push_back(before.cases[0]);
    after.cases.push_back(run_taking(milliseconds, {10}).cases[0]);
  }
  std::vector<std::string> verdicts;
  for (const Change& change : compare(before, after).changes) verdicts.push_back(change.verdict);
  EXPECT_THAT(verdicts, ElementsAre("inconclusive", "same", "same", "slower"));
}

TEST(Comparison, WithoutBaselinesTheRoofCanExcuseButNotAccuse) {
  const RunResult before = run_taking(1, {}, 40);
  EXPECT_EQ(verdict_of(before, run_taking(2, {}, 20)), "inconclusive");
  EXPECT_EQ(verdict_of(before, run_taking(1, {}, 80)), "inconclusive");
  EXPECT_EQ(verdict_of(before, run_taking(2, {}, 40)), "slower");
  EXPECT_EQ(verdict_of(before, run_taking(1.02, {}, 40)), "same");
}

TEST(Comparison, AnUpgradedBaselineIsNoWitness) {
  const RunResult before = run_taking(1, {10});
  RunResult after = run_taking(1, {2});
  after.baselines[0].version = "2.0";
  EXPECT_EQ(verdict_of(before, after), "same");
  EXPECT_THAT(compare(before, after).warnings, ElementsAre(HasSubstr("from 1.0 to 2.0")));
}

TEST(Comparison, NamesChangesOfStatus) {
  struct Row {
    const char *before, *after, *verdict;
    bool regression;
  };
  for (const Row& row :
       {Row{"passed", "crashed", "new failure", true},
        Row{"declined", "wrong", "new failure", true},
        Row{"passed", "declined", "lost support", true}, Row{"wrong", "passed", "fixed", false},
        Row{"skipped", "passed", "new support", false},
        Row{"wrong", "timeout", "unchanged", false}}) {
    RunResult before = run_taking(1, {});
    RunResult after = before;
    before.cases[0].status = find_status(row.before).value();
    after.cases[0].status = find_status(row.after).value();
    const Change change = compare(before, after).changes.at(0);
    EXPECT_EQ(change.verdict, row.verdict);
    EXPECT_EQ(change.is_regression(5), row.regression) << row.verdict;
  }
  EXPECT_EQ(verdict_of(run_taking(1, {}), {}), "removed");
  EXPECT_EQ(verdict_of({}, run_taking(1, {})), "added");
}

}  // namespace
}  // namespace opgauge::report
