// The fitting that both cost models use, and the summary of its errors.
#pragma once

#include <cstddef>
#include <functional>
#include <vector>

namespace opgauge::calibration {

using Residuals = std::function<std::vector<double>(const std::vector<double>& parameters)>;

// Levenberg-Marquardt from all zeros. `pull` draws each parameter toward zero, which settles those
// that the samples say nothing about. Large residuals count less than their square.
std::vector<double> fit_least_squares(std::size_t parameters, const Residuals& residuals,
                                      double pull, int max_steps);

struct ErrorSummary {
  std::size_t samples = 0;
  double median = 0;  // of |predicted - measured| / measured
  double percentile_90 = 0;
};

ErrorSummary summarize_errors(const std::vector<double>& errors);

// The value below which this share of `values` lies. There must be some.
double quantile_of(std::vector<double> values, double share);

}  // namespace opgauge::calibration
