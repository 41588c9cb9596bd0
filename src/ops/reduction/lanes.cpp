#include "ops/reduction/lanes.hpp"

#include <cmath>

#include "ops/tabulate.hpp"

namespace opgauge {

Lanes::Lanes(const Shape& shape, const std::vector<std::size_t>& axes)
    : shape_(shape), is_chosen_(shape.size()) {
  for (const std::size_t axis : axes) is_chosen_.at(axis) = true;
  count_ = element_count(reduced_shape(false));
  Shape chosen;
  for (const std::size_t axis : axes) chosen.push_back(shape[axis]);
  length_ = element_count(chosen);
}

Shape Lanes::reduced_shape(bool keeps_axes) const {
  Shape reduced;
  for (std::size_t axis = 0; axis < shape_.size(); ++axis) {
    if (!is_chosen_[axis] || keeps_axes) reduced.push_back(is_chosen_[axis] ? 1 : shape_[axis]);
  }
  return reduced;
}

void Lanes::for_each(const std::function<void(std::int64_t, Indices)>& body) const {
  if (count_ == 0) return;
  const Shape strides = dense_strides(shape_);
  const auto offset_of = [&](std::int64_t number, bool of_chosen) {
    std::int64_t offset = 0;
    for (std::size_t axis = shape_.size(); axis-- > 0 && number > 0;) {
      if (is_chosen_[axis] != of_chosen) continue;
      offset += number % shape_[axis] * strides[axis];
      number /= shape_[axis];
    }
    return offset;
  };
  const Tensor offsets =
      tabulate(DType::int64, {length_}, [&](std::int64_t place) { return offset_of(place, true); });
  parallel_ranges(count_, grain_for(length_), [&](std::int64_t begin, std::int64_t end) {
    Shape indices(length_);
    for (std::int64_t lane = begin; lane < end; ++lane) {
      const std::int64_t first = offset_of(lane, false);
      for (std::int64_t i = 0; i < length_; ++i)
        indices[i] = first + offsets.data<std::int64_t>()[i];
      body(lane, indices);
    }
  });
}

void Summation::add(double term, double error) {
  ++count_;
  sum_ += term;
  magnitudes_ += std::abs(term);
  errors_ += error;
  error_squares_ += error * error;
}

double Summation::allowed_error(Arithmetic arithmetic) const {
  // Inherited errors add as independent ones do, or else all lean one way and scale the result.
  const double lean = magnitudes_ > 0 ? errors_ / magnitudes_ * std::abs(sum_) : errors_;
  const double inherited = arithmetic.strain == Strain::coherent
                               ? errors_
                               : std::min(errors_, 3 * std::sqrt(error_squares_) + lean);
  return SumError(arithmetic, count_)(magnitudes_, sum_) + inherited;
}

}  // namespace opgauge
