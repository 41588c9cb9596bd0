#include "calibration/least_squares.hpp"

#include <algorithm>
#include <cmath>
#include <unsupported/Eigen/LevenbergMarquardt>

namespace opgauge::calibration {
namespace {

using Vector = std::vector<double>;

// Squared, this grows as r^2 up to about the knee, and as |r| beyond.
double soften(double residual) {
  constexpr double knee = 0.15;
  return residual * std::sqrt(2 / (1 + std::hypot(1, residual / knee)));
}

// The softened residuals, and then each parameter's pull.
struct Objective : Eigen::DenseFunctor<double> {
  const Residuals& residuals;
  double pull;

  int operator()(const InputType& point, ValueType& values) const {
    std::ranges::transform(residuals({point.begin(), point.end()}), values.begin(), soften);
    values.tail(point.size()) = std::sqrt(pull) * point;
    return 0;
  }

  // Eigen's own differences scale the step by the parameter, which here may be next to zero.
  int df(const InputType& point, JacobianType& slopes) const {
    constexpr double nudge = 1e-6;
    ValueType here(values());
    ValueType there(values());
    (*this)(point, here);
    for (int i = 0; i < inputs(); ++i) {
      (*this)(point + nudge * InputType::Unit(inputs(), i), there);
      slopes.col(i) = (there - here) / nudge;
    }
    return 0;
  }
};

}  // namespace

Vector fit_least_squares(std::size_t parameters, const Residuals& residuals, double pull,
                         int max_steps) {
  const auto samples = residuals(Vector(parameters)).size();
  Objective objective{
      {static_cast<int>(parameters), static_cast<int>(samples + parameters)}, residuals, pull};
  Eigen::LevenbergMarquardt solver(objective);
  solver.setMaxfev(max_steps);
  solver.setFtol(1e-5);
  // The parameters are relative changes, so one scale fits all, and a first step of 1 is a long
  // one.
  solver.setExternalScaling(true);
  solver.diag().setOnes(objective.inputs());
  solver.setFactor(1);
  Eigen::VectorXd point = Eigen::VectorXd::Zero(objective.inputs());
  solver.minimize(point);
  return {point.begin(), point.end()};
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
