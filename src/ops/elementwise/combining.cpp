// Where, and the elementwise ops that are a few others in a row.
#include <cstring>

#include "core/error.hpp"
#include "ops/broadcast.hpp"
#include "ops/composite.hpp"
#include "ops/tabulate.hpp"

namespace opgauge {
namespace {

std::vector<Layout> infer_where(const Node&, const Operands& inputs) {
  if (is_inexact(layout_at(inputs, 0).dtype)) fail("the condition must be bool");
  require_same_dtype(inputs, {1, 2});
  const Shape choices = broadcast_shapes(layout_at(inputs, 1).shape, layout_at(inputs, 2).shape);
  return {{layout_at(inputs, 1).dtype, broadcast_shapes(layout_at(inputs, 0).shape, choices)}};
}

Tensors evaluate_where(const Call& call) {
  const Layout layout = infer_where(call.node, call.operands).front();
  const std::array sources = {Broadcast(call.inputs[0], layout.shape),
                              Broadcast(call.inputs[1], layout.shape),
                              Broadcast(call.inputs[2], layout.shape)};
  Tensor result = Tensor::uninitialized(layout.dtype, layout.shape);
  parallel_ranges(result.size(), grain_for(0), [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t i = begin; i < end; ++i) {
      const std::size_t slot = sources[0](i) != 0 ? 1 : 2;
      copy_elements(result, i, call.input(slot), sources.at(slot).source_of(i));
    }
  });
  return {result};
}

Stages::Values compose_sum(Stages& stages) {
  require_numeric(stages.operands);
  require_all_alike(stages.operands);
  Stages::Value sum = stages.input(0);
  for (std::size_t slot = 1; slot < stages.operands.size(); ++slot) {
    sum = stages.plus(sum, stages.input(slot));
  }
  return {sum};
}

Stages::Values compose_mean(Stages& stages) {
  const Stages::Value sum = compose_sum(stages).front();
  const auto count = static_cast<double>(stages.operands.size());
  return {stages.apply("Div", {sum, stages.scalar(count, sum)})};
}

// Partial sums in another order may be larger than those of the stages.
Definition in_any_order(Definition definition, bool averages) {
  definition.budget = [averages](const Call& call, const Tensors& outputs) -> Tensors {
    const Tensor& result = outputs[0].value();
    const auto count = static_cast<double>(call.inputs.size());
    const double roundings = averages ? count + 2 : count - 2;
    const double roundoff = std::max(roundings, 0.0) * storage_roundoff(call.on(result.dtype()));
    Tensor error(DType::float64, result.shape());
    for (std::size_t slot = 0; slot < call.inputs.size(); ++slot) {
      const Broadcast term(call.inputs[slot], result.shape());
      const Broadcast inherited(call.input_errors[slot], result.shape());
      error = tabulate(DType::float64, result.shape(), [&](std::int64_t i) {
        return error.get(i) +
               (roundoff * std::abs(term(i)) + inherited(i)) / (averages ? count : 1);
      });
    }
    return {error};
  };
  return definition;
}

// Where the bounds cross, the upper one wins.
Stages::Values compose_clip(Stages& stages) {
  require_numeric(stages.operands);
  require_same_dtype(stages.operands, {0, 1, 2});
  require_single(stages.operands, {1, 2});
  Stages::Value value = stages.input(0);
  for (const std::size_t slot : {1, 2}) {
    Stages::Value bound = stages.reshape(stages.input(slot), {});
    if (const auto fixed = stages.node.attribute<double>(slot == 1 ? "min" : "max")) {
      bound = stages.scalar(static_cast<float>(*fixed), value);
    }
    if (bound != absent_value) value = stages.apply(slot == 1 ? "Max" : "Min", {value, bound});
  }
  return {value};
}

Stages::Value with_row_bias(Stages& stages) {
  require_floating(stages.operands, {0});
  require_same_dtype(stages.operands, {0, 1});
  if (stages.has(1)) {
    require_rank(stages.operands, 0, 1);
    require_shape(stages.operands, 1, {stages.shape(stages.input(0)).back()});
  }
  return stages.plus(stages.input(0), stages.input(1));
}

Stages::Values compose_bias_gelu(Stages& stages) {
  return {stages.apply("Gelu", {with_row_bias(stages)})};
}

Stages::Values compose_fast_gelu(Stages& stages) {
  return {stages.apply("Gelu", {with_row_bias(stages)}, {{"approximate", "tanh"}})};
}

Stages::Values compose_bias_split_gelu(Stages& stages) {
  const Stages::Value sum = with_row_bias(stages);
  const std::int64_t width = stages.shape(sum).back();
  if (width % 2 != 0) fail("the last extent must be even, not {}", width);
  const Stages::Value gate = stages.apply("Gelu", {stages.slice(sum, -1, width / 2, width)});
  return {stages.apply("Mul", {stages.slice(sum, -1, 0, width / 2), gate})};
}

}  // namespace

Definitions combining_ops() {
  return {
      // By value, as some engines select by arithmetic, which loses the sign of a zero.
      {.schema = onnx_op("Where"),
       .infer = infer_where,
       .evaluate = evaluate_where,
       .match = Match::value,
       .budget = [](const Call& call, const Tensors&) { return evaluate_on_errors(call); }},
      in_any_order(composite({onnx_op("Sum")}, compose_sum), false),
      in_any_order(composite({onnx_op("Mean")}, compose_mean), true),
      composite({.schema = onnx_op("Clip", {scalar_setting("min"), scalar_setting("max")}),
                 .match = Match::value},
                compose_clip),
      composite({onnx_op("com.microsoft.BiasGelu")}, compose_bias_gelu),
      composite({onnx_op("com.microsoft.FastGelu")}, compose_fast_gelu),
      composite({onnx_op("com.microsoft.BiasSplitGelu")}, compose_bias_split_gelu),
  };
}

}  // namespace opgauge
