// NumPy-style broadcasting.
#pragma once

#include "core/layout.hpp"

namespace opgauge {

// Throws Error if the shapes do not broadcast.
Shape broadcast_shapes(const Shape& a, const Shape& b);

// The strides with which `layout` is read as a tensor of `shape`: 0 along the axes that repeat.
// Throws Error if it does not broadcast to exactly that shape.
Shape broadcast_strides(const Layout& layout, const Shape& shape);

// Reads a tensor as if it had a larger shape. An absent tensor reads as zeros.
class Broadcast {
 public:
  Broadcast(const std::optional<Tensor>& tensor, const Shape& shape);
  // For a tensor with one value for each index along axis 1 of `shape`, or with a single value.
  static Broadcast per_channel(const std::optional<Tensor>& tensor, const Shape& shape);

  bool is_absent() const { return !tensor_; }
  // Where the element with this row-major index in the larger shape lies in the tensor.
  std::int64_t source_of(std::int64_t index) const {
    return repeats_ ? repeated_source_of(index) : index;
  }
  double operator()(std::int64_t index) const {
    return tensor_ ? tensor_->get(source_of(index)) : 0;
  }
  // The elements from `first` on.
  void read(std::int64_t first, std::span<double> block) const;

 private:
  std::int64_t repeated_source_of(std::int64_t index) const;

  struct Run {  // adjacent axes that do not repeat
    std::int64_t period;
    std::int64_t extent;
    std::int64_t stride;
  };

  std::optional<Tensor> tensor_;
  std::vector<Run> runs_;
  bool repeats_ = true;
};

}  // namespace opgauge
