// NegativeLogLikelihoodLoss, and SoftmaxCrossEntropyLoss, which is the same after a LogSoftmax.
#include <cmath>

#include "core/error.hpp"
#include "ops/composite.hpp"
#include "ops/reduction/lanes.hpp"

namespace opgauge {
namespace {

enum class LossReduction { none, sum, mean };

LossReduction loss_reduction(const Node& node) {
  return static_cast<LossReduction>(choice_attribute(node, "reduction", {"none", "sum", "mean"}));
}

std::vector<Layout> infer_likelihood(const Node& node, const Operands& inputs) {
  require_floating(inputs, {0});
  require_same_dtype(inputs, {0, 2});
  require_integers(inputs, {1});
  require_rank(inputs, 0, 2);
  Shape shape = layout_at(inputs, 0).shape;
  require_shape(inputs, 2, {shape[1]});
  shape.erase(shape.begin() + 1);
  require_shape(inputs, 1, shape);
  return {
      {layout_at(inputs, 0).dtype, loss_reduction(node) == LossReduction::none ? shape : Shape()}};
}

// The loss, and its allowed error.
std::pair<Tensor, Tensor> likelihood_loss(const Call& call) {
  const Tensor& x = call.input(0);
  const Tensor& targets = call.input(1);
  const auto [batch, classes, inner] = split_at(x.shape(), 1, 2);
  const auto ignored = call.node.attribute<std::int64_t>("ignore_index");
  const Arithmetic arithmetic = call.on(x.dtype());
  const double stored = storage_roundoff(arithmetic);
  Tensor losses(DType::float64, targets.shape());
  Tensor errors(DType::float64, targets.shape());
  Summation total;
  Summation weights;
  for (std::int64_t i = 0; i < targets.size(); ++i) {
    const std::int64_t target = targets.get_integer(i);
    if (target == ignored) continue;
    if (target < 0 || target >= classes) fail("target {} is none of {} classes", target, classes);
    const std::int64_t at = (i / inner * classes + target) * inner + i % inner;
    const double weight = call.has(2) ? call.input(2).get(target) : 1;
    const double weight_error = call.has(2) ? call.error_at(2, target) : 0;
    losses.set(i, -x.get(at) * weight);
    errors.set(i, call.error_at(0, at) * std::abs(weight) + std::abs(x.get(at)) * weight_error);
    total.add(losses.get(i), errors.get(i) + (call.has(2) ? stored * std::abs(losses.get(i)) : 0));
    weights.add(weight, weight_error);
  }
  const LossReduction reduction = loss_reduction(call.node);
  if (reduction == LossReduction::none) return {losses, errors};
  double loss = total.sum();
  double error = total.allowed_error(arithmetic);
  if (reduction == LossReduction::mean) {
    loss /= weights.sum();
    error = (error + std::abs(loss) * weights.allowed_error(arithmetic)) / std::abs(weights.sum()) +
            2 * stored * std::abs(loss);
  }
  return {Tensor::from_doubles(DType::float64, {}, std::array{loss}),
          Tensor::from_doubles(DType::float64, {}, std::array{error})};
}

Stages::Values compose_cross_entropy(Stages& stages) {
  require_same_dtype(stages.operands, {0, 2});
  require_rank(stages.operands, 0, 2);
  const Stages::Value logs = stages.apply("LogSoftmax", {stages.input(0)}, {{"axis", 1L}});
  return {stages.apply("NegativeLogLikelihoodLoss", {logs, stages.input(1), stages.input(2)},
                       stages.node.attributes),
          logs};
}

Domain class_range(const Node&, const Operands& inputs, std::size_t) {
  return {0, static_cast<double>(layout_at(inputs, 0).shape[1]) - 1};
}

OpSchema loss_schema(std::string_view op, const std::array<std::string, 3>& inputs) {
  return onnx_op(op, {finite_operand(inputs[0]),
                      with_role(inputs[1], Role::bounded),
                      {.names = {inputs[2]}, .domain = Domain{0.5, 1.5}, .finite_only = true}});
}

}  // namespace

Definitions loss_ops() {
  return {
      {.schema = loss_schema("NegativeLogLikelihoodLoss", {"input", "target", "weight"}),
       .infer = infer_likelihood,
       .evaluate = [](const Call& call) { return Tensors{likelihood_loss(call).first}; },
       .budget = [](const Call& call,
                    const Tensors&) { return Tensors{likelihood_loss(call).second}; },
       .elements_read =
           [](const Node&, const Operands& inputs) {
             return element_count(layout_at(inputs, 1).shape);
           },
       .integer_range = class_range},
      composite({.schema = loss_schema("SoftmaxCrossEntropyLoss", {"scores", "labels", "weights"}),
                 .integer_range = class_range},
                compose_cross_entropy)};
}

}  // namespace opgauge
