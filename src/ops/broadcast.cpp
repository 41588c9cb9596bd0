#include "ops/broadcast.hpp"

#include "core/blocks.hpp"
#include "core/error.hpp"

namespace opgauge {

Shape broadcast_shapes(const Shape& a, const Shape& b) {
  Shape shape = a.size() >= b.size() ? a : b;
  const Shape& shorter = a.size() >= b.size() ? b : a;
  for (std::size_t axis = 0; axis < shorter.size(); ++axis) {
    std::int64_t& extent = shape[shape.size() - shorter.size() + axis];
    if (extent == 1) extent = shorter[axis];
    if (shorter[axis] != 1 && shorter[axis] != extent) {
      fail("shapes {} and {} do not broadcast", format_shape(a), format_shape(b));
    }
  }
  return shape;
}

Shape broadcast_strides(const Layout& layout, const Shape& shape) {
  if (broadcast_shapes(layout.shape, shape) != shape) {
    fail("shape {} does not broadcast to {}", format_shape(layout.shape), format_shape(shape));
  }
  const Shape own = layout.explicit_strides();
  Shape strides(shape.size(), 0);
  for (std::size_t axis = 0; axis < own.size(); ++axis) {
    if (layout.shape[axis] != 1) strides[shape.size() - own.size() + axis] = own[axis];
  }
  return strides;
}

Broadcast::Broadcast(const std::optional<Tensor>& tensor, const Shape& shape) : tensor_(tensor) {
  if (!tensor) return;
  const Shape strides = broadcast_strides({tensor->dtype(), tensor->shape()}, shape);
  repeats_ = tensor->size() != element_count(shape);
  const Shape periods = dense_strides(shape);
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    if (strides[axis] == 0) continue;
    if (!runs_.empty() && runs_.back().period * runs_.back().extent == periods[axis]) {
      runs_.back().extent *= shape[axis];
    } else {
      runs_.push_back({periods[axis], shape[axis], strides[axis]});
    }
  }
}

Broadcast Broadcast::per_channel(const std::optional<Tensor>& tensor, const Shape& shape) {
  if (!tensor) return {tensor, shape};
  Shape column(shape.size() - 1, 1);
  if (!column.empty()) column[0] = tensor->size();
  return {tensor->reshaped(column), shape};
}

void Broadcast::read(std::int64_t first, std::span<double> block) const {
  if (tensor_ && !repeats_) return read_reals(*tensor_, first, block);
  for (double& value : block) value = (*this)(first++);
}

std::int64_t Broadcast::repeated_source_of(std::int64_t index) const {
  std::int64_t source = 0;
  for (const Run& run : runs_) {
    const std::int64_t steps = run.period == 1 ? index : index / run.period;
    source += (steps < run.extent ? steps : steps % run.extent) * run.stride;
  }
  return source;
}

}  // namespace opgauge
