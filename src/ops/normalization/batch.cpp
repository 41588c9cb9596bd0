#include <cmath>

#include "core/error.hpp"
#include "ops/broadcast.hpp"
#include "ops/normalization/normalization.hpp"
#include "ops/rounding.hpp"
#include "ops/tabulate.hpp"

namespace opgauge {
namespace {

// The op's five inputs, or their errors, each read by the index of an element of x.
struct BatchOperands {
  Broadcast x, scale, bias, mean, variance;

  BatchOperands(const Tensors& tensors, const Shape& shape)
      : x(tensors[0], shape),
        scale(Broadcast::per_channel(tensors[1], shape)),
        bias(Broadcast::per_channel(tensors[2], shape)),
        mean(Broadcast::per_channel(tensors[3], shape)),
        variance(Broadcast::per_channel(tensors[4], shape)) {}
};

Tensors evaluate_batch_normalization(const Call& call) {
  const double epsilon = batch_normalization_geometry(call.node, call.operands).epsilon;
  const Tensor& x = call.inputs[0].value();
  const BatchOperands in(call.inputs, x.shape());
  return {tabulate(x.dtype(), x.shape(), [&](std::int64_t i) {
    return (in.x(i) - in.mean(i)) / std::sqrt(in.variance(i) + epsilon) * in.scale(i) + in.bias(i);
  })};
}

Tensors batch_normalization_budget(const Call& call, const Tensors&) {
  const double epsilon = batch_normalization_geometry(call.node, call.operands).epsilon;
  const Tensor& x = call.inputs[0].value();
  const BatchOperands in(call.inputs, x.shape());
  const BatchOperands error(call.input_errors, x.shape());
  const double working = 8 * working_roundoff(call.on(x.dtype()));
  const double stored = 2 * storage_roundoff(call.on(x.dtype()));
  return {tabulate(DType::float64, x.shape(), [&](std::int64_t i) {
    const double value = in.x(i);
    const double mean = in.mean(i);
    const double variance = in.variance(i) + epsilon;
    const double distance = std::abs(value - mean);
    const double relative = stored + (error.variance(i) + attribute_roundoff * epsilon) / variance;
    // Kernels fold the parameters into x * a + b, whose terms may cancel.
    const double unscaled = working * (std::abs(value) + std::abs(mean)) + relative * distance +
                            error.x(i) + error.mean(i);
    return (unscaled * std::abs(in.scale(i)) + distance * error.scale(i)) / std::sqrt(variance) +
           working * std::abs(in.bias(i)) + error.bias(i);
  })};
}

}  // namespace

NormalizationGeometry batch_normalization_geometry(const Node& node, const Operands& inputs) {
  if (flag_attribute(node, "training_mode", false)) fail<Declined>("training mode is not covered");
  if (!flag_attribute(node, "spatial", true)) fail<Declined>("spatial=0 is not covered");
  require_floating(inputs, {0, 1, 2, 3, 4});
  const Shape& x = layout_at(inputs, 0).shape;
  if (x.empty()) fail("the input needs a batch axis");
  const AxisSplit split = split_at(x, 1, x.size() == 1 ? 1 : 2);
  for (const std::size_t slot : {1, 2, 3, 4}) {
    const Shape& shape = layout_at(inputs, slot).shape;
    if (element_count(shape) != split.extent) {
      fail("'{}' has shape {}, but needs one value for each of {} channels",
           inputs[slot].value().name, format_shape(shape), split.extent);
    }
  }
  return {split, non_negative_attribute(node, "epsilon", 1e-5)};
}

Definition batch_normalization_definition() {
  const Definition inference{.infer =
                                 [](const Node& node, const Operands& inputs) {
                                   batch_normalization_geometry(node, inputs);
                                   return std::vector{layout_at(inputs, 0)};
                                 },
                             .evaluate = evaluate_batch_normalization,
                             .budget = batch_normalization_budget,
                             .flops = flops_per_element<2>};
  const auto mode_of = [modes = std::array{inference, batch_training_definition()}](
                           const Node& node) -> const Definition& {
    return modes.at(flag_attribute(node, "training_mode", false) ? 1 : 0);
  };
  return {
      .schema = {"ai.onnx.BatchNormalization",
                 {{{"x", "X"}},
                  {.names = {"scale"}, .finite_only = true},
                  {.names = {"b", "B"}, .finite_only = true},
                  {.names = {"inputMean", "input_mean", "mean"}, .finite_only = true},
                  {.names = {"inputVar", "input_var", "var"},
                   .domain = Domain{0.5, 1.5},
                   .finite_only = true}},
                 {{{"y", "Y"}},
                  {.names = {"running_mean"}, .optional = true, .keeps_slot = false},
                  {.names = {"running_var"}, .optional = true, .keeps_slot = false}},
                 {{"epsilon", AttributeType::real},
                  {"momentum", AttributeType::real},
                  {"spatial"},
                  {"training_mode"}}},
      .infer = [=](const Node& node,
                   const Operands& inputs) { return mode_of(node).infer(node, inputs); },
      .evaluate = [=](const Call& call) { return mode_of(call.node).evaluate(call); },
      .budget = [=](const Call& call,
                    const Tensors& outputs) { return mode_of(call.node).budget(call, outputs); },
      .flops = [=](const Node& node,
                   const Operands& inputs) { return mode_of(node).flops(node, inputs); }};
}

}  // namespace opgauge
