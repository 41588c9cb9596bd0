#include <gmock/gmock.h>

#include <cmath>

#include "calibration/host_fit.hpp"
#include "calibration/random_copy.hpp"
#include "core/files.hpp"
#include "model/profile.hpp"

namespace opgauge::model {
namespace {

using Axes = std::vector<CopyAxis>;

CopyView view_of(std::size_t width, const Shape& shape, const Shape& src, const Shape& dst = {}) {
  return normalize_copy(width, shape, src, dst);
}

TEST(CopyView, SortsMergesReversesAndWidens) {
  EXPECT_EQ(view_of(4, {3, 1, 5}, {1, 99, 3}, {1, 7, 3}), (CopyView{4, Axes{{15, 4, 4}}}));
  EXPECT_EQ(view_of(2, {3, 5}, {5, 1}, {-5, -1}), (CopyView{2, Axes{{15, -2, 2}}, 28, -28}));
  // Pixels of four bytes are transposed as one element.
  EXPECT_EQ(view_of(1, {6, 7, 4}, {4, 24, 1}), (CopyView{4, Axes{{7, 24, 4}, {6, 4, 28}}}));
  EXPECT_EQ(view_of(4, {6, 7}, {-1, 6}), (CopyView{4, Axes{{7, 24, 4}, {6, 4, -28}}, -20, 140}));
}

TEST(HostPlanner, FollowsTheProfile) {
  const CopyView view = view_of(4, {16000, 16000}, {1, 16000});
  HostProfile profile = built_in_host_profile();
  const CopyPlan usual = choose_plan(view, 6, profile);
  EXPECT_EQ(usual.method, TileMethod::transpose);
  EXPECT_TRUE(usual.streamed);
  EXPECT_EQ(usual.threads, 6);
  for (const auto& [name, value] : named_coefficients(profile)) {
    if (name == "streamed_line" || name == "fork") *value = 1e12;
  }
  const CopyPlan other = choose_plan(view, 6, profile);
  EXPECT_FALSE(other.streamed);
  EXPECT_EQ(other.threads, 1);
}

TEST(HostProfile, TakesTheBuiltInPriceForOneThatItLacks) {
  const auto path = std::filesystem::path(testing::TempDir()) / "partial_host_profile.json";
  write_file_atomically(path, R"({"schema": 1, "model": "host", "coefficients": {"fork": 7}})");
  const HostProfile profile = load_host_profile(path);
  std::filesystem::remove(path);
  EXPECT_EQ(profile.fork, 7);
  EXPECT_EQ(profile.work, built_in_host_profile().work);
}

TEST(HostFit, RecoversAMachineFromItsTimes) {
  HostProfile truth = built_in_host_profile();
  int index = 0;
  for (const auto& [name, value] : named_coefficients(truth)) *value *= ++index % 3 == 0 ? 0.7 : 2;
  const auto samples_from = [&](std::uint64_t first) {
    std::vector<calibration::HostSample> samples;
    for (std::uint64_t seed = first; seed < first + 60; ++seed) {
      const auto [from, to] = calibration::random_copy(seed, 4096, 1 << 28);
      const CopyView view = view_of(size_of(from.dtype), from.shape, from.strides, to.strides);
      for (const CopyPlan& plan : candidate_plans(view, 2, truth)) {
        samples.push_back({seed, count_copy(view, plan), plan.threads, plan.seconds});
      }
    }
    return samples;
  };
  const auto median_error = [&](const HostProfile& profile) {
    std::vector<double> errors;
    for (const auto& sample : samples_from(1000)) {
      errors.push_back(
          std::abs(predict_seconds(sample.counts, sample.threads, profile) / sample.seconds - 1));
    }
    return calibration::summarize_errors(errors).median;
  };
  EXPECT_GT(median_error(built_in_host_profile()), 0.2);
  EXPECT_LT(median_error(calibration::fit_host_profile(samples_from(0), built_in_host_profile())),
            0.04);
}

}  // namespace
}  // namespace opgauge::model
