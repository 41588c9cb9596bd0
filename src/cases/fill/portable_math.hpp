// Functions whose last bit differs between C libraries, built from the operations that IEEE 754
// fixes, so that generated values are the same everywhere. Good to about 1e-14 unless stated.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

namespace opgauge::portable {

// The highest power comes first.
template <std::size_t N>
double polynomial(const std::array<double, N>& coefficients, double x) {
  double sum = coefficients[0];
  for (std::size_t i = 1; i < N; ++i) sum = sum * x + coefficients[i];
  return sum;
}

// Coefficients for `polynomial`, whose k-th is the one before times ratio(k).
template <std::size_t N, class Ratio>
constexpr std::array<double, N> power_series(Ratio ratio) {
  std::array<double, N> terms{};
  terms[N - 1] = 1;
  for (std::size_t k = 1; k < N; ++k) {
    terms[N - 1 - k] = terms[N - k] * ratio(static_cast<double>(k));
  }
  return terms;
}

// For finite x above 0.
inline double log(double x) {
  static constexpr auto atanh = power_series<10>([](double k) { return (k - 0.5) / (k + 0.5); });
  int exponent = 0;
  double mantissa = std::frexp(x, &exponent);
  if (mantissa < std::numbers::sqrt2 / 2) {
    mantissa *= 2;
    --exponent;
  }
  const double s = (mantissa - 1) / (mantissa + 1);
  return exponent * std::numbers::ln2 + 2 * s * polynomial(atanh, s * s);
}

inline double exp(double x) {
  static constexpr auto series = power_series<13>([](double k) { return 1 / k; });
  x = std::clamp(x, -800.0, 800.0);
  const double doublings = std::floor(x * std::numbers::log2e + 0.5);
  return std::ldexp(polynomial(series, x - doublings * std::numbers::ln2),
                    static_cast<int>(doublings));
}

// sin(x + half_turns * pi). The error grows as 1e-16 * |x|.
inline double shifted_sin(double x, double half_turns) {
  static constexpr auto series =
      power_series<11>([](double k) { return -1 / (2 * k * (2 * k + 1)); });
  const double turns = std::floor(x * std::numbers::inv_pi + half_turns + 0.5);
  const double rest = std::clamp(x - (turns - half_turns) * std::numbers::pi, -2.0, 2.0);
  const double sine = rest * polynomial(series, rest * rest);
  return std::floor(turns / 2) * 2 == turns ? sine : -sine;
}

inline double sin(double x) {
  return shifted_sin(x, 0);
}

inline double cos(double x) {
  return shifted_sin(x, 0.5);
}

// The standard normal quantile for p in (0, 1), by Acklam's approximation: good to 1.2e-9.
inline double normal_quantile(double p) {
  constexpr std::array middle_top = {-39.69683028665376, 220.9460984245205,  -275.9285104469687,
                                     138.3577518672690,  -30.66479806614716, 2.506628277459239};
  constexpr std::array middle_bottom = {-54.47609879822406, 161.5858368580409,  -155.6989798598866,
                                        66.80131188771972,  -13.28068155288572, 1.0};
  constexpr std::array tail_top = {-0.007784894002430293, -0.3223964580411365, -2.400758277161838,
                                   -2.549732539343734,    4.374664141464968,   2.938163982698783};
  constexpr std::array tail_bottom = {0.007784695709041462, 0.3224671290700398, 2.445134137142996,
                                      3.754408661907416, 1.0};
  constexpr double tail = 0.02425;
  const double centred = p - 0.5;
  if (std::abs(centred) <= 0.5 - tail) {
    const double square = centred * centred;
    return centred * polynomial(middle_top, square) / polynomial(middle_bottom, square);
  }
  const double root = std::sqrt(-2 * log(std::min(p, 1 - p)));
  return std::copysign(polynomial(tail_top, root) / polynomial(tail_bottom, root), centred);
}

}  // namespace opgauge::portable
