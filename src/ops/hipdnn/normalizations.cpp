// Batch normalization with its saved statistics, and the backward passes of the normalizations.
// As in hipDNN, an `inv_variance` is 1 / sqrt(variance + epsilon).
#include "core/error.hpp"
#include "ops/arguments.hpp"
#include "ops/hipdnn/estimates.hpp"
#include "ops/reduction/lanes.hpp"

namespace opgauge {
namespace {

// The elements that share their statistics, and those that share a scale.
struct NormalizedLanes {
  Lanes of_statistics;
  Lanes of_parameters;
  bool by_channel;
  std::int64_t statistics_count;
  std::int64_t parameter_count;

  std::int64_t parameter_of(std::int64_t lane, std::int64_t index) const {
    return by_channel ? lane : index % parameter_count;
  }
};

NormalizedLanes normalized_lanes(const Node& node, const Operands& inputs, std::size_t x_slot) {
  const bool by_channel = node.op.starts_with("hipdnn.Batchnorm");
  require_rank(inputs, x_slot, by_channel ? 2 : 1);
  const Shape& x = layout_at(inputs, x_slot).shape;
  if (by_channel) {
    const auto [batch, channels, plane] = split_at(x, 1, 2);
    const Lanes lanes({batch, channels, plane}, {0, 2});
    return {lanes, lanes, true, channels, channels};
  }
  const std::size_t axis =
      resolve_axis(node.attribute<std::int64_t>("axis").value_or(-1), x.size());
  const AxisSplit split = split_at(x, axis, x.size());
  const Shape rows = {split.outer, split.extent};
  return {Lanes(rows, {1}), Lanes(rows, {0}), false, split.outer, split.extent};
}

void require_values(const Operands& inputs, std::initializer_list<std::size_t> slots,
                    std::int64_t count) {
  require_floating(inputs, slots);
  for (const std::size_t slot : slots) {
    if (!has_input(inputs, slot) || element_count(layout_at(inputs, slot).shape) == count) continue;
    fail("'{}' has shape {}, but needs {} values", inputs[slot].value().name,
         format_shape(layout_at(inputs, slot).shape), count);
  }
}

struct Moments {
  Estimate mean;
  Estimate variance;
  Estimate inverse;
};

// With the errors of two passes or of Welford's method, as for LayerNormalization.
Moments moments_of(const Call& call, std::size_t slot, Lanes::Indices lane, bool is_centred) {
  const Tensor& x = call.input(slot);
  const auto average = [&](const auto& term) {
    double sum = 0;
    for (const std::int64_t i : lane) sum += term(i);
    return sum / static_cast<double>(lane.size());
  };
  const double mean = is_centred ? average([&](auto i) { return x.get(i); }) : 0;
  const double variance = average([&](auto i) { return (x.get(i) - mean) * (x.get(i) - mean); });
  const double inherited =
      std::sqrt(average([&](auto i) { return call.error_at(slot, i) * call.error_at(slot, i); }));
  const double epsilon = non_negative_attribute(call.node, "epsilon", 1e-5);

  const Arithmetic arithmetic = call.on(x.dtype());
  const SumError sum_error(arithmetic, std::ssize(lane));
  const double deviation = std::sqrt(variance);
  const double size = std::hypot(mean, deviation);
  const double mean_error = is_centred ? sum_error(size, mean) + inherited : 0;
  const double variance_error = sum_error(deviation * size, deviation * size) +
                                mean_error * mean_error + 2 * deviation * inherited;
  const double inverse = 1 / std::sqrt(variance + epsilon);
  const double relative = variance_error / 2 / (variance + epsilon) + attribute_roundoff +
                          4 * working_roundoff(arithmetic);
  return {{mean, mean_error}, {variance, variance_error}, {inverse, inverse * relative}};
}

// Kernels may fold the statistics into x * a + b, whose terms cancel.
Estimate normalized_value(Estimate x, Estimate mean, Estimate inverse, Arithmetic arithmetic) {
  const double folding = 4 * working_roundoff(arithmetic) * (x.size() + mean.size());
  return ((x - mean).off_by(folding) * inverse).stored(arithmetic);
}

// For x, scale and bias in the first three slots.
void normalize_channel(const Call& call, std::int64_t channel, Lanes::Indices lane, Estimate mean,
                       Estimate inverse, Estimates& y) {
  const Arithmetic arithmetic = call.on(call.input(0).dtype());
  const Estimate scale = estimate_at(call, 1, channel);
  const Estimate bias = estimate_at(call, 2, channel);
  for (const std::int64_t i : lane) {
    const Estimate normal = normalized_value(estimate_at(call, 0, i), mean, inverse, arithmetic);
    y.set(i, (normal * scale).stored(arithmetic) +
                 bias.off_by(4 * working_roundoff(arithmetic) * bias.size()));
  }
}

std::vector<Layout> infer_batchnorm(const Node& node, const Operands& inputs) {
  require_floating(inputs, {0});
  require_values(inputs, {1, 2, 3, 4}, normalized_lanes(node, inputs, 0).parameter_count);
  non_negative_attribute(node, "epsilon", 0);
  if (has_input(inputs, 3) != has_input(inputs, 4)) fail("the running statistics go together");
  const Layout& x = layout_at(inputs, 0);
  const Layout statistics{statistics_dtype(x.dtype), layout_at(inputs, 1).shape};
  if (!has_input(inputs, 3)) return {x, statistics, statistics};
  return {x, statistics, statistics, layout_at(inputs, 3), layout_at(inputs, 4)};
}

std::vector<Estimates> batchnorm_inference(const Call& call, bool) {
  Estimates y(call.input(0).shape());
  const Lanes channels = normalized_lanes(call.node, call.operands, 0).of_statistics;
  channels.for_each([&](std::int64_t channel, Lanes::Indices lane) {
    normalize_channel(call, channel, lane, estimate_at(call, 3, channel),
                      estimate_at(call, 4, channel), y);
  });
  return {y};
}

std::vector<Estimates> batchnorm_training(const Call& call, bool) {
  std::vector<Estimates> outputs;
  for (const Layout& layout : infer_batchnorm(call.node, call.operands)) {
    outputs.emplace_back(layout.shape);
  }
  const double momentum = call.node.attribute<double>("momentum").value_or(0.1);
  const auto update = [&](std::size_t slot, std::int64_t channel, Estimate current) {
    const Arithmetic arithmetic = call.on(call.input(slot).dtype());
    const double of_weight = 2 * attribute_roundoff;
    const Estimate kept = estimate_at(call, slot, channel) * Estimate{1 - momentum, of_weight};
    const Estimate added = current * Estimate{momentum, 2 * of_weight * std::abs(momentum)};
    outputs[slot].set(channel, kept.stored(arithmetic) + added.stored(arithmetic));
  };
  const Lanes channels = normalized_lanes(call.node, call.operands, 0).of_statistics;
  channels.for_each([&](std::int64_t channel, Lanes::Indices lane) {
    const Moments moments = moments_of(call, 0, lane, true);
    normalize_channel(call, channel, lane, moments.mean, moments.inverse, outputs[0]);
    outputs[1].set(channel, moments.mean);
    outputs[2].set(channel, moments.inverse);
    if (!call.has(3)) return;
    const auto count = static_cast<double>(lane.size());
    update(3, channel, moments.mean);
    update(4, channel, moments.variance * Estimate{count > 1 ? count / (count - 1) : 1});
  });
  return outputs;
}

// The inputs of a backward pass are dy, x, scale, and then the statistics, the inverse last.
std::vector<Layout> infer_normalization_gradients(const Node& node, const Operands& inputs) {
  require_floating(inputs, {0, 1});
  const NormalizedLanes lanes = normalized_lanes(node, inputs, 1);
  require_shape(inputs, 0, layout_at(inputs, 1).shape);
  require_values(inputs, {2}, lanes.parameter_count);
  require_values(inputs, {3, 4}, lanes.statistics_count);
  non_negative_attribute(node, "epsilon", 0);
  if (inputs.size() > 4 && has_input(inputs, 3) != has_input(inputs, 4)) {
    fail("'mean' and 'inv_variance' go together");
  }
  return {layout_at(inputs, 1), layout_at(inputs, 2), layout_at(inputs, 2)};
}

// Saved statistics count as given. Their errors leave room for a kernel that finds them again.
Moments saved_moments(const Call& call, std::int64_t number, Lanes::Indices lane, bool is_centred) {
  Moments moments = moments_of(call, 1, lane, is_centred);
  if (!call.has(3)) return moments;
  const auto saved = [&](std::size_t slot) {
    return estimate_at(call, slot, number).stored(call.on(call.input(slot).dtype()));
  };
  if (is_centred) moments.mean = saved(3).off_by(moments.mean.error);
  const Estimate inverse = saved(is_centred ? 4 : 3);
  moments.inverse = inverse.off_by(inverse.size() * moments.inverse.error / moments.inverse.value);
  return moments;
}

// With g = dy * scale and the normalized n: dx = inverse * (g - mean(g) - n * mean(g * n)).
std::vector<Estimates> normalization_gradients(const Call& call, bool) {
  const NormalizedLanes lanes = normalized_lanes(call.node, call.operands, 1);
  const bool is_centred = call.node.op != "hipdnn.RMSNormBackward";
  const Arithmetic arithmetic = call.on(call.input(1).dtype());
  Estimates dx(call.input(1).shape());
  Estimates normals(call.input(1).shape());
  // What a mean's error does to all terms of a sum alike, per unit of that sum's weights.
  std::vector<double> shifts(lanes.statistics_count);
  lanes.of_statistics.for_each([&](std::int64_t number, Lanes::Indices lane) {
    const Moments moments = saved_moments(call, number, lane, is_centred);
    const Estimate inverse = moments.inverse;
    const auto scaled = [&](std::int64_t i) {
      const Estimate scale = estimate_at(call, 2, lanes.parameter_of(number, i));
      return (estimate_at(call, 0, i) * scale).stored(arithmetic);
    };
    Summation gradients;
    Summation products;
    for (const std::int64_t i : lane) {
      normals.set(i, normalized_value(estimate_at(call, 1, i), moments.mean, inverse, arithmetic));
      const Estimate gradient = scaled(i);
      const Estimate product = (gradient * normals.get(i)).stored(arithmetic);
      gradients.add(gradient.value, gradient.error);
      products.add(product.value, product.error);
    }
    const Estimate sum{gradients.sum(), gradients.allowed_error(arithmetic)};
    // Kernels may take sum(g * x) - mean * sum(g), and each of these sums has its error.
    shifts[number] = moments.mean.error * inverse.size();
    double folded = 0;
    for (const std::int64_t i : lane) folded += scaled(i).size();
    folded = SumError(arithmetic, std::ssize(lane))(folded, sum.value) * moments.mean.size();
    const Estimate share{1 / static_cast<double>(lane.size())};
    const Estimate along = Estimate{products.sum(), products.allowed_error(arithmetic)}.off_by(
                               shifts[number] * sum.size() + 2 * folded * inverse.size()) *
                           share;
    const Estimate across = is_centred ? (sum * share).stored(arithmetic) : Estimate{};
    for (const std::int64_t i : lane) {
      const Estimate rest =
          (scaled(i) - across).stored(arithmetic) - (normals.get(i) * along).stored(arithmetic);
      dx.set(i, rest.stored(arithmetic) * inverse);
    }
  });

  Estimates dscale(call.input(2).shape());
  Estimates dbias(call.input(2).shape());
  lanes.of_parameters.for_each([&](std::int64_t number, Lanes::Indices lane) {
    Summation gradients;
    Summation products;
    for (const std::int64_t i : lane) {
      const Estimate dy = estimate_at(call, 0, i);
      const Estimate product = (dy * normals.get(i)).stored(arithmetic);
      gradients.add(dy.value, dy.error);
      products.add(product.value, product.error);
    }
    const double shift = lanes.by_channel ? shifts[number] * std::abs(gradients.sum()) : 0;
    dscale.set(number, {products.sum(), products.allowed_error(arithmetic) + shift});
    dbias.set(number, {gradients.sum(), gradients.allowed_error(arithmetic)});
  });
  return {dx, dscale, dbias};
}

OperandSchema positive_operand(std::string name) {
  return {.names = {std::move(name)}, .domain = Domain{0.5, 1.5}, .finite_only = true};
}

Definition normalization_backward(std::string name, const std::vector<OperandSchema>& statistics,
                                  std::vector<AttributeSchema> attributes) {
  OpSchema schema{std::move(name),
                  {finite_operand("dy"), finite_operand("x"), finite_operand("scale")},
                  {{{"dx"}}, {{"dscale"}, true}, {{"dbias"}, true}},
                  std::move(attributes)};
  schema.inputs.insert(schema.inputs.end(), statistics.begin(), statistics.end());
  return estimated(
      {.schema = schema, .infer = infer_normalization_gradients, .flops = flops_per_element<12>},
      normalization_gradients);
}

}  // namespace

Definitions hipdnn_normalization_ops() {
  const AttributeSchema epsilon{"epsilon", AttributeType::real};
  const std::vector saved = {optional_operand(finite_operand("mean")),
                             optional_operand(positive_operand("inv_variance"))};
  const OperandSchema x = finite_operand("x");
  const OperandSchema scale = finite_operand("scale");
  const OperandSchema bias = finite_operand("bias");
  const OpSchema training{"hipdnn.Batchnorm",
                          {x, scale, bias, optional_operand(finite_operand("prev_running_mean")),
                           optional_operand(positive_operand("prev_running_variance"))},
                          {{{"y"}},
                           {{"mean"}, true},
                           {{"inv_variance"}, true},
                           {{"next_running_mean"}, true},
                           {{"next_running_variance"}, true}},
                          {epsilon, {"momentum", AttributeType::real}}};
  const OpSchema inference{
      "hipdnn.BatchnormInference",
      {x, scale, bias, finite_operand("mean"), positive_operand("inv_variance")},
      {{{"y"}}}};
  return {
      estimated({.schema = training, .infer = infer_batchnorm, .flops = flops_per_element<7>},
                batchnorm_training),
      estimated({.schema = inference, .infer = infer_batchnorm, .flops = flops_per_element<2>},
                batchnorm_inference),
      normalization_backward("hipdnn.BatchnormBackward", saved, {epsilon}),
      normalization_backward("hipdnn.LayernormBackward", saved, {{"axis"}, epsilon}),
      normalization_backward("hipdnn.RMSNormBackward", {positive_operand("inv_rms")}, {{"axis"}})};
}

}  // namespace opgauge
