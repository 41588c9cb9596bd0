#include "run/statistics.hpp"

#include <algorithm>
#include <cmath>

namespace opgauge {
namespace {

// Two processes that run one engine differ by this much from memory placement alone.
constexpr double noticeable_ratio = 1.02;
constexpr double same_ratio = 1.05;

// The largest k for which the k-th smallest and k-th largest of n samples enclose the median with
// a probability of 95%: the sign test's interval.
std::size_t interval_rank(std::size_t n) {
  const auto count = static_cast<double>(n);
  double log_term = -count * std::log(2.0);
  double tail = 0;
  std::size_t rank = 0;
  while ((tail += std::exp(log_term)) <= 0.025) {
    log_term += std::log((count - static_cast<double>(rank)) / static_cast<double>(rank + 1));
    ++rank;
  }
  return rank;
}

}  // namespace

Estimate estimate_median(std::vector<double> samples) {
  std::ranges::sort(samples);
  const std::size_t n = samples.size();
  Estimate estimate{(samples.at((n - 1) / 2) + samples[n / 2]) / 2};
  if (const std::size_t rank = interval_rank(n); rank > 0) {
    estimate.interval = {samples[rank - 1], samples[n - rank]};
  }
  return estimate;
}

Estimate estimate_speedup(const std::vector<double>& engine, const std::vector<double>& baseline) {
  std::vector<double> ratios(std::min(engine.size(), baseline.size()));
  for (std::size_t i = 0; i < ratios.size(); ++i) ratios[i] = baseline[i] / engine[i];
  return estimate_median(std::move(ratios));
}

std::string_view verdict_on(const Estimate& speedup) {
  if (!speedup.interval) return "inconclusive";
  const auto [low, high] = *speedup.interval;
  if (low > noticeable_ratio) return "faster";
  if (high < 1 / noticeable_ratio) return "slower";
  return low > 1 / same_ratio && high < same_ratio ? "same" : "inconclusive";
}

}  // namespace opgauge
