// Medians with intervals that assume nothing about the distribution of the times.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "results/result.hpp"

namespace opgauge {

struct Estimate {
  double median = 0;
  std::optional<Interval> interval;  // at 95%; none below least_samples_for_interval
};

inline constexpr std::size_t least_samples_for_interval = 6;

// `samples` must not be empty.
Estimate estimate_median(std::vector<double> samples);

// Of baseline over engine, round by round, for the rounds that both took part in.
Estimate estimate_speedup(const std::vector<double>& engine, const std::vector<double>& baseline);

// "faster", "slower", "same" or "inconclusive".
std::string_view verdict_on(const Estimate& speedup);

}  // namespace opgauge
