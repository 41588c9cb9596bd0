// Products of quantised tensors. A float64 holds their integer sums exactly.
#include "core/error.hpp"
#include "ops/composite.hpp"
#include "ops/quantization/quantization.hpp"

namespace opgauge {
namespace {

// Gives a scale or zero point the rank of its tensor, if it has a value for each index along
// `axis`.
Stages::Value along_axis(Stages& stages, std::size_t slot, std::size_t tensor, std::int64_t axis) {
  const Stages::Value value = stages.cast(stages.input(slot), DType::float64);
  if (value == absent_value) return value;
  const Shape own = stages.shape(value);
  if (element_count(own) == 1) return stages.reshape(value, {});
  if (own.size() != 1) return value;
  const Shape whole = stages.shape(stages.input(tensor));
  const std::size_t place = resolve_axis(axis, whole.size());
  require_shape(stages.operands, slot, {whole[place]});
  Shape column(whole.size(), 1);
  column[place] = whole[place];
  return stages.reshape(value, column);
}

Stages::Value centred(Stages& stages, std::size_t tensor, std::size_t zero_point,
                      std::int64_t axis) {
  require_same_dtype(stages.operands, {tensor, zero_point});
  const DType dtype = layout_at(stages.operands, tensor).dtype;
  if (!is_narrow_float(dtype)) require_integers(stages.operands, {tensor});
  const Stages::Value values = stages.cast(stages.input(tensor), DType::float64);
  if (!stages.has(zero_point)) return values;
  return stages.apply("Sub", {values, along_axis(stages, zero_point, tensor, axis)});
}

Stages::Value requantized(Stages& stages, Stages::Value sums, const Stages::Values& scales) {
  require_floating(stages.operands, {1, 4, 6});
  require_single(stages.operands, {6, 7});
  const Stages::Value values = stages.apply("Mul", {sums, stages.apply("Mul", scales)});
  return stages.apply("QuantizeLinear", {values, stages.input(6), stages.input(7)});
}

Stages::Values compose_matmul_integer(Stages& stages) {
  const Stages::Values factors = {centred(stages, 0, 2, -2), centred(stages, 1, 3, -1)};
  return {stages.cast(stages.apply("MatMul", factors), DType::int32)};
}

Stages::Values compose_conv_integer(Stages& stages) {
  require_single(stages.operands, {2});
  const Stages::Values factors = {centred(stages, 0, 2, 0), centred(stages, 1, 3, 0)};
  return {stages.cast(stages.apply("Conv", factors, stages.node.attributes), DType::int32)};
}

Stages::Values compose_qlinear_matmul(Stages& stages) {
  const Stages::Values factors = {centred(stages, 0, 2, -2), centred(stages, 3, 5, -1)};
  const Stages::Values scales = {along_axis(stages, 1, 0, -2), along_axis(stages, 4, 3, -1)};
  return {requantized(stages, stages.apply("MatMul", factors), scales)};
}

Stages::Values compose_qlinear_conv(Stages& stages) {
  require_single(stages.operands, {1, 2});
  require_integers(stages.operands, {8});
  const Stages::Values terms = {centred(stages, 0, 2, 0), centred(stages, 3, 5, 0),
                                stages.cast(stages.input(8), DType::float64)};
  const Stages::Value sums = stages.apply("Conv", terms, stages.node.attributes);
  // The weights' first axis is the output's second.
  Shape channels(stages.shape(sums).size() - 1, 1);
  const Stages::Value of_weights = along_axis(stages, 4, 3, 0);
  channels.front() = element_count(stages.shape(of_weights));
  return {requantized(stages, sums,
                      {along_axis(stages, 1, 0, 0), stages.reshape(of_weights, channels)})};
}

Definition integer_product(std::string_view op, const std::vector<const char*>& zero_points,
                           const Compose& compose) {
  Definition definition{
      .schema = onnx_op(op), .match = Match::value, .integer_range = zero_point_range};
  for (const char* name : zero_points) {
    definition.schema.inputs.push_back(with_role(name, Role::bounded));
  }
  definition = composite(std::move(definition), compose);
  definition.budget = nullptr;  // The stages' roundings are not the op's, which has none.
  return definition;
}

Definition qlinear_product(std::string_view op, const std::vector<std::string>& tensors,
                           const Compose& compose) {
  Definition definition{.schema = onnx_op(op), .match = Match::value, .leaves_room = true};
  for (const std::string& name : tensors) {
    definition.schema.inputs.push_back(scale_operand(name + "_scale"));
    definition.schema.inputs.push_back(with_role(name + "_zero_point", Role::bounded));
  }
  // The output's steps are as coarse as a few products, so that a short sum seldom saturates.
  definition.schema.inputs.at(4).domain = Domain{0.25, 1};
  definition.schema.inputs.push_back(with_role("B", Role::bounded));
  definition.integer_range = [](const Node& node, const Operands& inputs, std::size_t slot) {
    return slot == 8 ? Domain{-10000, 10000} : zero_point_range(node, inputs, slot);
  };
  return composite(std::move(definition), compose);
}

}  // namespace

Definitions quantized_product_ops() {
  return {
      integer_product("MatMulInteger", {"a_zero_point", "b_zero_point"}, compose_matmul_integer),
      integer_product("ConvInteger", {"x_zero_point", "w_zero_point"}, compose_conv_integer),
      qlinear_product("QLinearMatMul", {"a", "b", "y"}, compose_qlinear_matmul),
      qlinear_product("QLinearConv", {"x", "w", "y"}, compose_qlinear_conv)};
}

}  // namespace opgauge
