// The normalizations that are LayerNormalization, or a few reductions, over other axes.
#include <cmath>

#include "core/error.hpp"
#include "ops/composite.hpp"
#include "ops/normalization/normalization.hpp"

namespace opgauge {
namespace {

// The normalized values, the mean and the inverse deviation, over the axes from `axis` on.
Stages::Values standardized(Stages& stages, Stages::Value x, std::int64_t axis, double epsilon) {
  return stages.apply_for(3, "LayerNormalization", {x, stages.scalar(1, x)},
                          {{"axis", axis}, {"epsilon", epsilon}, {"stash_type", 11L}});
}

// For a parameter with a value for each index along axis 1 of `x`.
Stages::Value per_channel(Stages& stages, std::size_t slot, Stages::Value x) {
  Shape column(stages.shape(x).size() - 1, 1);
  column[0] = stages.shape(x)[1];
  require_floating(stages.operands, {slot});
  require_shape(stages.operands, slot, {column[0]});
  return stages.reshape(stages.input(slot), column);
}

Stages::Value scaled_and_shifted(Stages& stages, Stages::Value x) {
  return stages.plus(stages.apply("Mul", {x, per_channel(stages, 1, x)}),
                     per_channel(stages, 2, x));
}

Stages::Values compose_groups(Stages& stages) {
  require_floating(stages.operands, {0});
  require_rank(stages.operands, 0, 2);
  const Shape shape = stages.shape(stages.input(0));
  const bool is_by_instance = stages.node.op == "ai.onnx.InstanceNormalization";
  const std::int64_t groups =
      is_by_instance ? shape[1] : integer_attribute(stages.node, "num_groups");
  if (!is_by_instance && (groups < 1 || shape[1] % groups != 0)) {
    fail("{} channels do not make {} groups", shape[1], groups);
  }
  if (!is_by_instance && stages.node.attribute<std::int64_t>("stash_type").value_or(1) != 11)
    stages.allow_float32();
  const Shape grouped = {
      shape[0], groups,
      split_at(shape, 1, shape.size()).extent / std::max<std::int64_t>(groups, 1)};
  const double epsilon = non_negative_attribute(stages.node, "epsilon", 1e-5);
  const Stages::Value normal =
      standardized(stages, stages.reshape(stages.input(0), grouped), 2, epsilon).front();
  // Before opset 21 the parameters belong to the groups.
  if (stages.node.opset < 21) return {stages.reshape(scaled_and_shifted(stages, normal), shape)};
  return {scaled_and_shifted(stages, stages.reshape(normal, shape))};
}

Stages::Value mean_over(Stages& stages, Stages::Value x, const Shape& axes) {
  return stages.apply("ReduceMean", {x, stages.integers(axes)});
}

Stages::Values compose_mean_variance(Stages& stages) {
  require_floating(stages.operands, {0});
  const Shape axes = stages.node.attribute<Shape>("axes").value_or(Shape{0, 2, 3});
  const Stages::Value x = stages.input(0);
  const Stages::Value mean = mean_over(stages, x, axes);
  // ONNX's own definition takes the variance as E[x^2] - E[x]^2, so the budget does too.
  const Stages::Value squares = mean_over(stages, stages.apply("Mul", {x, x}), axes);
  const Stages::Value variance = stages.apply("Sub", {squares, stages.apply("Mul", {mean, mean})});
  const Stages::Value deviation = stages.apply("Sqrt", {stages.apply("Relu", {variance})});
  return {stages.apply(
      "Div", {stages.apply("Sub", {x, mean}), stages.plus(deviation, stages.scalar(1e-9, x))})};
}

// A lane of zeros stays zeros.
Stages::Values compose_lp_normalization(Stages& stages) {
  require_floating(stages.operands, {0});
  const std::int64_t power = integer_attribute(stages.node, "p");
  if (power != 1 && power != 2) fail("'p' must be 1 or 2, not {}", power);
  const Stages::Value x = stages.input(0);
  const Stages::Value axis = stages.integers({integer_attribute(stages.node, "axis")});
  const Stages::Value norm = stages.apply(power == 1 ? "ReduceL1" : "ReduceL2", {x, axis});
  const Stages::Value is_zero = stages.apply("Equal", {norm, stages.scalar(0, x)});
  return {stages.apply("Div", {x, stages.apply("Where", {is_zero, stages.scalar(1, x), norm})})};
}

Stages::Values compose_local_response(Stages& stages) {
  require_floating(stages.operands, {0});
  require_rank(stages.operands, 0, 2);
  const std::int64_t size = integer_attribute(stages.node, "size");
  if (size < 1) fail("'size' must be 1 or more, not {}", size);
  const Stages::Value x = stages.input(0);
  const Shape shape = stages.shape(x);
  const auto [batch, channels, plane] = split_at(shape, 1, 2);
  const Stages::Value squares =
      stages.reshape(stages.apply("Mul", {x, x}), {batch, 1, channels, plane});
  const Stages::Value means = stages.apply("AveragePool", {squares},
                                           {{"kernel_shape", Shape{size, 1}},
                                            {"pads", Shape{(size - 1) / 2, 0, size / 2, 0}},
                                            {"count_include_pad", 1L}});
  // A running sum, which adds one square and takes another off, keeps the roundings of them all.
  const Stages::Value total = stages.apply("ReduceSum", {squares, stages.integers({2})});
  const double roundings = 4 * std::sqrt(static_cast<double>(channels)) / static_cast<double>(size);
  const Stages::Value running =
      stages.beside(means, stages.apply("Mul", {total, stages.scalar(roundings, x)}));
  const auto setting = [&](std::string_view name) {
    return stages.scalar(static_cast<float>(real_attribute(stages.node, name)), x);
  };
  const Stages::Value base = stages.plus(
      stages.apply("Mul", {stages.reshape(running, shape), setting("alpha")}), setting("bias"));
  return {stages.apply("Div", {x, stages.apply("Pow", {base, setting("beta")})})};
}

// The normalized sum, its mean and inverse deviation, and the sum itself.
Stages::Values compose_skip(Stages& stages) {
  const bool is_centred = stages.node.op == "com.microsoft.SkipLayerNormalization";
  const std::size_t bias = is_centred ? 4 : 3;
  require_floating(stages.operands, {0});
  require_same_dtype(stages.operands, {0, 1, 2, 3, bias});
  require_rank(stages.operands, 0, 1);
  const Shape shape = stages.shape(stages.input(0));
  for (std::size_t slot = 2; slot <= bias; ++slot)
    require_shape(stages.operands, slot, {shape.back()});
  const Stages::Value sum =
      stages.plus(stages.plus(stages.input(0), stages.input(1)), stages.input(bias));
  if (stages.shape(sum) != shape) fail("'skip' must broadcast to {}", format_shape(shape));
  const double epsilon = real_attribute(stages.node, "epsilon");
  const Attributes settings = {{"epsilon", epsilon}, {"stash_type", 11L}};
  Stages::Values outputs;
  if (is_centred) {
    outputs = stages.apply_for(3, "LayerNormalization", {sum, stages.input(2), stages.input(3)},
                               settings);
  } else {
    outputs = {stages.apply("RMSNormalization", {sum, stages.input(2)}, settings), sum, sum};
  }
  if (!is_centred && (stages.node.requests(1) || stages.node.requests(2))) {
    fail<Declined>("its statistics are not covered");
  }
  for (const std::size_t slot : {1, 2}) {
    if (is_centred) stages.as_output(outputs[slot], DType::float32);
  }
  outputs.push_back(sum);
  return outputs;
}

// The result, and the running mean and variance.
Stages::Values compose_training(Stages& stages) {
  require_floating(stages.operands, {0});
  require_rank(stages.operands, 0, 2);
  const Stages::Value x = stages.input(0);
  const Shape shape = stages.shape(x);
  const AxisSplit split = split_at(shape, 1, 2);
  const std::int64_t channels = split.extent;
  const Stages::Value by_channel =
      stages.transpose(stages.reshape(x, {split.outer, channels, split.inner}), {1, 0, 2});
  const Stages::Values statistics =
      standardized(stages, by_channel, 1, non_negative_attribute(stages.node, "epsilon", 1e-5));
  const Stages::Value normal = stages.reshape(stages.transpose(statistics[0], {1, 0, 2}), shape);
  const Stages::Value distance = stages.apply("Sub", {by_channel, statistics[1]});
  const Stages::Value variance =
      mean_over(stages, stages.apply("Mul", {distance, distance}), {1, 2});
  const double momentum =
      static_cast<float>(stages.node.attribute<double>("momentum").value_or(0.9));
  const auto running = [&](std::size_t slot, Stages::Value current) {
    require_floating(stages.operands, {slot});
    require_shape(stages.operands, slot, {channels});
    const Stages::Value kept =
        stages.apply("Mul", {stages.input(slot), stages.scalar(momentum, x)});
    const Stages::Value added =
        stages.apply("Mul", {stages.reshape(current, {channels}), stages.scalar(1 - momentum, x)});
    return stages.as_output(stages.plus(kept, added), layout_at(stages.operands, slot).dtype);
  };
  return {scaled_and_shifted(stages, normal), running(3, statistics[1]), running(4, variance)};
}

Definition normalizing(std::string_view op, const std::vector<std::string>& inputs,
                       const Compose& compose) {
  Definition definition{.schema = onnx_op(op), .flops = flops_per_element<7>};
  for (const std::string& name : inputs) definition.schema.inputs.push_back(finite_operand(name));
  return composite(std::move(definition), compose);
}

}  // namespace

Definition batch_training_definition() {
  return composite({.flops = flops_per_element<7>}, compose_training);
}

Definitions group_normalization_ops() {
  const std::vector<std::string> skip_inputs = {"input", "skip", "gamma", "beta", "bias"};
  return {normalizing("GroupNormalization", {"X", "scale", "bias"}, compose_groups),
          normalizing("InstanceNormalization", {"input", "scale", "B"}, compose_groups),
          normalizing("LRN", {"X"}, compose_local_response),
          normalizing("LpNormalization", {"input"}, compose_lp_normalization),
          normalizing("MeanVarianceNormalization", {"X"}, compose_mean_variance),
          normalizing("com.microsoft.SkipLayerNormalization", skip_inputs, compose_skip),
          normalizing("com.microsoft.SkipSimplifiedLayerNormalization", skip_inputs, compose_skip)};
}

}  // namespace opgauge
