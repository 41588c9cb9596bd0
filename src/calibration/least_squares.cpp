#include "calibration/least_squares.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace opgauge::calibration {
namespace {

using Vector = std::vector<double>;
using Matrix = std::vector<Vector>;

double dot(const Vector& a, const Vector& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

// Cholesky's method, from the lower triangle of a positive definite matrix.
Vector solve(Matrix a, Vector b) {
  const std::size_t size = b.size();
  for (std::size_t i = 0; i < size; ++i) {
    for (std::size_t j = 0; j <= i; ++j) {
      a[i][j] -= std::inner_product(a[i].begin(), a[i].begin() + j, a[j].begin(), 0.0);
      a[i][j] = i == j ? std::sqrt(a[i][i]) : a[i][j] / a[j][j];
    }
    b[i] = (b[i] - std::inner_product(b.begin(), b.begin() + i, a[i].begin(), 0.0)) / a[i][i];
  }
  for (std::size_t i = size; i-- > 0;) {
    for (std::size_t j = i + 1; j < size; ++j) b[i] -= a[j][i] * b[j];
    b[i] /= a[i][i];
  }
  return b;
}

// Squared, this grows as r^2 up to about the knee, and as |r| beyond.
double soften(double residual) {
  constexpr double knee = 0.15;
  return residual * std::sqrt(2 / (1 + std::hypot(1, residual / knee)));
}

}  // namespace

Vector fit_least_squares(std::size_t parameters, const Residuals& residuals, double pull,
                         int max_steps) {
  const auto softened = [&](const Vector& point) {
    Vector values = residuals(point);
    std::transform(values.begin(), values.end(), values.begin(), soften);
    return values;
  };
  Vector point(parameters);
  Vector errors = softened(point);
  double cost = dot(errors, errors);
  double damping = 1;
  for (int step = 0; step < max_steps; ++step) {
    Matrix slopes(parameters);
    Matrix normal(parameters, Vector(parameters));
    Vector descent(parameters);
    for (std::size_t i = 0; i < parameters; ++i) {
      constexpr double nudge = 1e-6;
      Vector nudged = point;
      nudged[i] += nudge;
      slopes[i] = softened(nudged);
      for (std::size_t k = 0; k < errors.size(); ++k)
        slopes[i][k] = (slopes[i][k] - errors[k]) / nudge;
      for (std::size_t j = 0; j <= i; ++j) normal[i][j] = dot(slopes[i], slopes[j]);
      descent[i] = -dot(slopes[i], errors) - pull * point[i];
    }
    const double cost_before = cost;
    for (int attempt = 0; attempt < 20 && cost == cost_before; ++attempt) {
      Matrix damped = normal;
      for (std::size_t i = 0; i < parameters; ++i) damped[i][i] += pull + damping;
      Vector trial = solve(damped, descent);
      std::transform(trial.begin(), trial.end(), point.begin(), trial.begin(), std::plus<>());
      Vector trial_errors = softened(trial);
      const double trial_cost = dot(trial_errors, trial_errors) + pull * dot(trial, trial);
      damping *= trial_cost < cost ? 0.25 : 4;
      if (trial_cost < cost) {
        point = std::move(trial);
        errors = std::move(trial_errors);
        cost = trial_cost;
      }
    }
    if (cost >= cost_before * (1 - 1e-5)) break;
  }
  return point;
}

double quantile_of(Vector values, double share) {
  std::sort(values.begin(), values.end());
  const double place = share * static_cast<double>(values.size() - 1);
  return std::lerp(values[static_cast<std::size_t>(place)],
                   values[static_cast<std::size_t>(std::ceil(place))], place - std::floor(place));
}

ErrorSummary summarize_errors(const Vector& errors) {
  if (errors.empty()) return {};
  return {errors.size(), quantile_of(errors, 0.5), quantile_of(errors, 0.9)};
}

}  // namespace opgauge::calibration
