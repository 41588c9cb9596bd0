// Unique: ONNX's op, with NaN sorted last and the attribute equal_nan.
#pragma once

#include "ops/arguments.hpp"
#include "ops/definition.hpp"

namespace opgauge {

struct UniqueGeometry {
  std::optional<std::size_t> axis;
  AxisSplit slices;  // `extent` slices of outer x inner elements; without an axis, of one element
  bool sorted = true;
  bool equal_nan = true;
};

UniqueGeometry unique_geometry(const Node& node, const Operands& inputs);

std::optional<Tensor> relabel_unique_keys(const Call& call, std::uint64_t seed);
std::optional<Tensor> probing_unique_keys(const Call& call, std::uint64_t seed);

}  // namespace opgauge
