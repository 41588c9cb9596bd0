#include "run/tuning/space.hpp"

#include <algorithm>
#include <numbers>
#include <numeric>

#include "core/error.hpp"

namespace opgauge {

SearchSpace::SearchSpace(ParameterSpace axes) : axes_(std::move(axes)) {
  for (const auto& [name, values] : axes_) {
    if (__builtin_mul_overflow(size_, values.size(), &size_)) {
      fail("the parameters have more than 2^64 configurations; give fewer values");
    }
  }
  // Steps of the golden ratio leave no large gap, and one with no common factor reaches them all.
  stride_ = static_cast<std::uint64_t>(static_cast<double>(size_) / std::numbers::phi);
  while (std::gcd(stride_, size_) != 1) ++stride_;
}

Parameters SearchSpace::at(std::uint64_t position) const {
  auto number = static_cast<std::uint64_t>(__uint128_t{position} * stride_ % size_);
  Parameters parameters;
  for (const auto& [name, values] : axes_) {
    parameters.emplace_back(name, values[number % values.size()]);
    number /= values.size();
  }
  return parameters;
}

std::vector<Parameters> SearchSpace::neighbours_of(const Parameters& parameters) const {
  std::vector<Parameters> neighbours;
  for (auto [name, values] : axes_) {
    const std::string* own = find_named(parameters, name);
    if (own == nullptr) continue;
    std::ranges::stable_sort(values, {}, parameter_number);
    const auto place = std::ranges::find(values, *own) - values.begin();
    for (const auto next : {place - 1, place + 1}) {
      if (next < 0 || next >= std::ssize(values)) continue;
      neighbours.push_back(overridden(parameters, {{name, values[next]}}));
    }
  }
  return neighbours;
}

}  // namespace opgauge
