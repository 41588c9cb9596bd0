#include "calibration/device_fit.hpp"

#include <algorithm>
#include <cmath>

#include "core/error.hpp"
#include "model/nddma/formula.hpp"
#include "model/profile.hpp"

namespace opgauge::calibration {
namespace {

using model::Coefficients;

constexpr std::size_t folds = 5;

// What the formula needs of a sample, none of which depends on the coefficients.
struct PricedSample {
  std::vector<model::Level> levels;
  bool many_cores = false;
  double cycles = 0;

  double predicted_over_measured(const Coefficients& k) const {
    double sum = transfer_cycles(k, many_cores, levels[0].bytes) + startup_cycles(k, many_cores);
    for (const model::Level& level : levels) {
      sum += level_cycles(k, many_cores, level.bytes, level.source_step,
                          level.destination_gap ? 1.0 : 0.0);
    }
    return sum / cycles;
  }
};

PricedSample priced(const DeviceSample& sample) {
  // Always positive, so that no sample falls back for the sign of its price.
  model::Profile plain;
  plain.by_width.fill({.t1 = 1, .t2 = 1});
  const model::Prediction prediction = model::predict(sample.copy, plain);
  if (prediction.levels.empty()) {
    fail("line {}: the model does not cover this copy ({}); mend or remove the line", sample.line,
         name_of(prediction.fallback_reason));
  }
  const auto cores = std::get<std::int64_t>(sample.copy.cores);
  return {prediction.levels, cores > model::most_cores_in_first_branch, sample.cycles};
}

// The logarithm, continued by its tangent, since the formula can be negative.
double log_error(double ratio) {
  constexpr double least = 0.1;
  return ratio > least ? std::log(ratio) : std::log(least) + ratio / least - 1;
}

Coefficients fit_coefficients(const std::vector<PricedSample>& samples, const Coefficients& start) {
  // First one factor on the whole formula, which brings the other parameters within reach.
  std::vector<double> ratios;
  ratios.reserve(samples.size());
  for (const PricedSample& sample : samples)
    ratios.push_back(sample.predicted_over_measured(start));
  const double excess = std::max(1e-6, quantile_of(ratios, 0.5));
  Coefficients scaled = start;
  for (const auto& [name, value] : named_coefficients(scaled)) {
    *value *= name[0] == 't' ? excess : name[0] == 'c' ? 1 : 1 / excess;
  }

  Coefficients fitted = scaled;
  const auto initial = named_coefficients(scaled);
  const auto current = named_coefficients(fitted);
  const auto apply = [&](const std::vector<double>& parameters) {
    for (std::size_t i = 0; i < parameters.size(); ++i) {
      const double from = *initial[i].second;
      const bool rate = initial[i].first[0] == 't';
      *current[i].second = rate ? from * std::exp(parameters[i])
                                : from + std::max(std::abs(from), 1e-6) * parameters[i];
    }
  };
  const auto residuals = [&](const std::vector<double>& parameters) {
    apply(parameters);
    std::vector<double> errors;
    errors.reserve(samples.size());
    for (const PricedSample& sample : samples) {
      errors.push_back(log_error(sample.predicted_over_measured(fitted)));
    }
    return errors;
  };
  apply(fit_least_squares(initial.size(), residuals, 1e-4, 200));
  return fitted;
}

}  // namespace

DeviceFit fit_device_profile(const std::vector<DeviceSample>& samples,
                             const model::Profile& start) {
  std::array<std::vector<PricedSample>, 4> by_width;
  for (const DeviceSample& sample : samples) {
    PricedSample levels = priced(sample);
    by_width[__builtin_ctz(model::nddma_width_of(sample.copy.dtype))].push_back(std::move(levels));
  }
  DeviceFit fit{start};
  std::vector<double> before;
  std::vector<double> unseen;
  for (std::size_t index = 0; index < by_width.size(); ++index) {
    const std::vector<PricedSample>& group = by_width[index];
    if (group.empty()) continue;
    if (group.size() < folds) {
      fail("a fit needs at least {} samples of an element size, but {}-byte elements have {}",
           folds, 1 << index, group.size());
    }
    for (std::size_t fold = 0; fold < folds; ++fold) {
      std::vector<PricedSample> others;
      for (std::size_t i = 0; i < group.size(); ++i) {
        if (i % folds != fold) others.push_back(group[i]);
      }
      const Coefficients k = fit_coefficients(others, start.by_width[index]);
      for (std::size_t i = fold; i < group.size(); i += folds) {
        before.push_back(std::abs(group[i].predicted_over_measured(start.by_width[index]) - 1));
        unseen.push_back(std::abs(group[i].predicted_over_measured(k) - 1));
      }
    }
    fit.profile.by_width[index] = fit_coefficients(group, start.by_width[index]);
    fit.fitted_widths.push_back(1 << index);
  }
  fit.before = summarize_errors(before);
  fit.unseen = summarize_errors(unseen);
  return fit;
}

}  // namespace opgauge::calibration
