#include "verify/leaning.hpp"

#include <fmt/format.h>

#include <cmath>

namespace opgauge {
namespace {

constexpr std::int64_t fewest_elements = 16;
// Enough to settle either figure to a thousandth.
constexpr std::int64_t most_elements = 1 << 20;

bool has_16_bits(const Tensor& tensor) {
  return is_floating(tensor.dtype()) && size_of(tensor.dtype()) == 2;
}

// An element's expected value and its error, each in units of its budget.
struct Sample {
  double value;
  double error;
};

std::vector<Sample> samples_of(const Tensor& got, const Tensor& want, const Criterion& criterion) {
  std::vector<Sample> samples;
  if (!has_16_bits(want) || criterion.tolerance || criterion.budget.match != Match::budget) {
    return samples;
  }
  const std::int64_t step = want.size() / most_elements | 1;
  for (std::int64_t i = 0; i < want.size(); i += step) {
    if (criterion.untouched && criterion.untouched->data<bool>()[i]) continue;
    if (criterion.unjudged && criterion.unjudged->data<bool>()[i]) continue;
    const double value = want.get(i);
    const double error = got.get(i) - value;
    const double allowed = criterion.allowed_error(i, std::abs(value));
    // Subnormal values may be flushed, which leans one way and is no fault.
    if (std::abs(value) < least_normal_of(want.dtype()) || !std::isfinite(error)) continue;
    if (allowed > 0 && std::isfinite(allowed))
      samples.push_back({value / allowed, error / allowed});
  }
  if (std::ssize(samples) < fewest_elements) samples.clear();
  return samples;
}

std::string leaning_of(const std::vector<Sample>& samples, double roundoff,
                       bool is_well_conditioned) {
  if (samples.empty()) return "";
  double squares = 0;
  double products = 0;
  for (const auto& [value, error] : samples) {
    squares += value * value;
    products += value * error;
  }
  const double gain = products / squares;
  double scatter = 0;
  for (const auto& [value, error] : samples) scatter += std::pow((error - gain * value) * value, 2);
  // All elements may share three rounded factors, such as a scale and the inverse of a sum.
  double allowed = 3 * roundoff;
  if (!is_well_conditioned) {
    allowed = std::max(allowed, 0.2 / std::sqrt(squares / static_cast<double>(samples.size())));
  }
  if (std::abs(gain) <= allowed + 4 * std::sqrt(scatter) / squares) return "";
  return fmt::format(
      "it is biased: as a whole it is {:.2g}% too {}, where rounding explains {:.2g}%",
      100 * std::abs(gain), gain > 0 ? "large" : "small", 100 * allowed);
}

std::string noise_of(const std::vector<Sample>& samples) {
  constexpr double allowed = 0.18;
  // A few elements can all be unlucky.
  if (samples.size() < 64) return "";
  double squares = 0;
  for (const Sample& sample : samples) squares += sample.error * sample.error;
  const double rms = std::sqrt(squares / static_cast<double>(samples.size()));
  if (rms <= allowed) return "";
  return fmt::format(
      "its errors take {:.2g} of the error budget on average (RMS), where roundings take at most "
      "{}",
      rms, allowed);
}

// Empty if `find` finds nothing against one of the right answers.
template <class Find>
std::string against_either(const Tensor& got, const Tensor& want, const Criterion& criterion,
                           const Find& find) {
  std::string found = find(samples_of(got, want, criterion));
  if (found.empty() || !criterion.alternative) return found;
  return find(samples_of(got, *criterion.alternative, criterion));
}

}  // namespace

std::string find_leaning(const Tensor& got, const Tensor& want, const Criterion& criterion,
                         bool is_well_conditioned) {
  return against_either(got, want, criterion, [&](const std::vector<Sample>& samples) {
    return samples.empty() ? ""
                           : leaning_of(samples, epsilon_of(want.dtype()) / 2, is_well_conditioned);
  });
}

std::string find_excess_noise(const Tensor& got, const Tensor& want, const Criterion& criterion) {
  return against_either(got, want, criterion, noise_of);
}

bool is_truncated(const Tensor& got, const Tensor& want) {
  if (!has_16_bits(want) || got.dtype() != want.dtype() || got.shape() != want.shape())
    return false;
  const std::int64_t count = std::min(want.size(), most_elements);
  std::int64_t inward = 0;
  std::int64_t otherwise = 0;
  for (std::int64_t i = 0; i < count; ++i) {
    const int steps = want.data<std::uint16_t>()[i] - got.data<std::uint16_t>()[i];
    if (steps == 0 || got.get(i) == want.get(i) || std::isnan(want.get(i))) continue;
    ++(steps == 1 || steps == 2 ? inward : otherwise);
  }
  return inward >= std::max(fewest_elements, count / 16) && otherwise <= inward / 16;
}

}  // namespace opgauge
