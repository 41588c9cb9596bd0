// Fits the host model to this machine, and measures how well a profile does.
#pragma once

#include "calibration/least_squares.hpp"
#include "model/host/host_model.hpp"

namespace opgauge::calibration {

struct HostSettings {
  int threads = 1;
  std::int64_t most_bytes = 256 << 20;  // of one copy; the least is 4 KiB
  std::uint64_t seed = 0;               // fitting and checking draw different copies from it
};

struct HostSample {
  std::uint64_t copy = 0;  // the samples of one copy follow one another
  model::CopyCounts counts;
  int threads = 1;
  double seconds = 0;
};

// Times random copies for about this long, each by a few of the plans that `guide` rates well.
std::vector<HostSample> sample_host(const HostSettings& settings, double seconds,
                                    const model::HostProfile& guide);

// A coefficient that the samples do not pin down stays near its value in `start`.
model::HostProfile fit_host_profile(const std::vector<HostSample>& samples,
                                    const model::HostProfile& start);

// Predicted against measured time, for the chosen plans of random copies. Verifies each result,
// and takes the median of its times in several passes over all copies.
ErrorSummary check_predictions(const HostSettings& settings, int copies, int passes,
                               const model::HostProfile& profile);

struct PlannerCheck {
  // Geometric mean of the chosen plan's time over that of the best of all candidates.
  double time_over_best = 0;
  double median_planning_seconds = 0;
  double worst_planning_seconds = 0;
};

// Verifies and times every candidate of random copies.
PlannerCheck check_planner(const HostSettings& settings, int copies,
                           const model::HostProfile& profile);

}  // namespace opgauge::calibration
