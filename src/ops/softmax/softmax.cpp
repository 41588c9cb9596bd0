#include "ops/softmax/softmax.hpp"

#include <algorithm>
#include <cmath>

#include "ops/rounding.hpp"
#include "ops/tabulate.hpp"

namespace opgauge {
namespace {

// The elements of one softmax.
struct Lane {
  std::int64_t first;
  std::int64_t stride;

  std::int64_t operator[](std::int64_t place) const { return first + place * stride; }
};

// The tensor that results when fill(lane, values) gives the values of each lane.
template <class Fill>
Tensor map_lanes(const Call& call, DType dtype, const Fill& fill) {
  const AxisSplit split = softmax_geometry(call.node, call.operands);
  Tensor result = Tensor::uninitialized(dtype, call.inputs[0].value().shape());
  if (result.size() == 0) return result;
  parallel_ranges(split.outer * split.inner, grain_for(split.extent), [&](auto begin, auto end) {
    std::vector<double> values(split.extent);
    for (std::int64_t i = begin; i < end; ++i) {
      const Lane lane{i / split.inner * split.extent * split.inner + i % split.inner, split.inner};
      fill(lane, values);
      for (std::int64_t j = 0; j < split.extent; ++j) result.set(lane[j], values[j]);
    }
  });
  return result;
}

Tensors evaluate_softmax(const Call& call) {
  const Tensor& x = call.inputs[0].value();
  return {map_lanes(call, x.dtype(), [&](Lane lane, std::vector<double>& values) {
    for (std::int64_t j = 0; j < std::ssize(values); ++j) values[j] = x.get(lane[j]);
    apply_softmax(values);
  })};
}

// Wholly relative, so that zeros never pass for small weights.
Tensors softmax_budget(const Call& call, const Tensors& outputs) {
  const Tensor& x = call.inputs[0].value();
  const Tensor& y = outputs[0].value();
  const auto& errors = call.input_errors[0];
  const std::int64_t extent = softmax_geometry(call.node, call.operands).extent;
  const double common =
      SumError(call.on(x.dtype()), extent)(1, 1) + 2 * storage_roundoff(call.on(x.dtype()));
  const double per_exponent = 4 * working_roundoff(call.on(x.dtype()));
  return {map_lanes(call, DType::float64, [&](Lane lane, std::vector<double>& values) {
    double highest = -HUGE_VAL;
    double shared_error = 0;
    for (std::int64_t j = 0; j < extent; ++j) {
      values[j] = x.get(lane[j]);
      highest = std::max(highest, values[j]);
      if (errors) shared_error += y.get(lane[j]) * errors->get(lane[j]);
    }
    for (std::int64_t j = 0; j < extent; ++j) {
      const double inherited = errors ? std::expm1(errors->get(lane[j]) + shared_error) : 0;
      values[j] = y.get(lane[j]) * (common + per_exponent * (highest - values[j]) + inherited);
    }
  })};
}

}  // namespace

AxisSplit softmax_geometry(const Node& node, const Operands& inputs) {
  require_floating(inputs, {0});
  const Shape& shape = layout_at(inputs, 0).shape;
  const bool flattens = node.opset < 13;
  const std::size_t axis =
      resolve_axis(node.attribute<std::int64_t>("axis").value_or(flattens ? 1 : -1), shape.size());
  return split_at(shape, axis, flattens ? shape.size() : axis + 1);
}

std::vector<Layout> infer_softmax(const Node& node, const Operands& inputs) {
  softmax_geometry(node, inputs);
  return {layout_at(inputs, 0)};
}

double apply_softmax(std::span<double> values) {
  double highest = -HUGE_VAL;
  for (const double value : values) highest = std::isnan(value) ? value : std::max(highest, value);
  double sum = 0;
  for (double& value : values) sum += value = std::exp(value - highest);
  for (double& value : values) value /= sum;
  return highest;
}

Definition softmax_definition() {
  return {.schema = {"ai.onnx.Softmax", {{{"x", "input"}}}, {{{"y", "output"}}}, {{"axis"}}},
          .infer = infer_softmax,
          .evaluate = evaluate_softmax,
          .budget = softmax_budget,
          .flops = flops_per_element<5>};
}

}  // namespace opgauge
