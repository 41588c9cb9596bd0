// A tensor's elements in groups, each of which gives one result or one run of results.
#pragma once

#include <functional>

#include "ops/definition.hpp"

namespace opgauge {

// Lanes count through the other axes in row-major order, and places through the chosen ones.
class Lanes {
 public:
  Lanes(const Shape& shape, const std::vector<std::size_t>& axes);

  std::int64_t count() const { return count_; }
  std::int64_t length() const { return length_; }
  // The chosen axes are left out, or else have extent 1.
  Shape reduced_shape(bool keeps_axes) const;

  // The row-major index of each place of a lane, in turn.
  using Indices = std::span<const std::int64_t>;
  // On all threads.
  void for_each(const std::function<void(std::int64_t lane, Indices)>& body) const;

 private:
  Shape shape_;
  std::vector<bool> is_chosen_;
  std::int64_t count_ = 1;
  std::int64_t length_ = 1;
};

// Adds up terms, and says how far an engine's sum of them may be off.
class Summation {
 public:
  void add(double term, double error);
  double allowed_error(Arithmetic arithmetic) const;
  double sum() const { return sum_; }

 private:
  std::int64_t count_ = 0;
  double sum_ = 0;
  double magnitudes_ = 0;
  double errors_ = 0;
  double error_squares_ = 0;
};

}  // namespace opgauge
