// RotaryEmbedding: pairs of each head's leading values turn by the angle of their position.
#include "core/error.hpp"
#include "ops/composite.hpp"

namespace opgauge {
namespace {

// [batch, sequence, heads, size], and a transposition that leads there and back.
std::pair<Stages::Value, Shape> by_position(Stages& stages) {
  require_rank(stages.operands, 0, 3, 4);
  const Stages::Value x = stages.input(0);
  const Shape shape = stages.shape(x);
  if (shape.size() == 4) return {stages.transpose(x, {0, 2, 1, 3}), {0, 2, 1, 3}};
  const std::int64_t heads = stages.node.attribute<std::int64_t>("num_heads").value_or(0);
  if (heads < 1 || shape[2] % heads != 0)
    fail("'num_heads' must divide the last extent, {}", shape[2]);
  return {stages.reshape(x, {shape[0], shape[1], heads, shape[2] / heads}), {0, 1, 2, 3}};
}

Stages::Value angle_table(Stages& stages, std::size_t slot, const Shape& x, std::int64_t pairs) {
  Stages::Value table = stages.input(slot);
  require_rank(stages.operands, slot, stages.has(3) ? 2 : 3, stages.has(3) ? 2 : 3);
  if (stages.has(3)) {
    require_rank(stages.operands, 3, 2, 2);
    table = stages.apply("Gather", {table, stages.input(3)});
  }
  const Shape own = stages.shape(table);
  if ((own[0] != x[0] && own[0] != 1) || own[1] != x[1] || own[2] != pairs) {
    fail("the caches give {} angles, and {} are needed", format_shape(own),
         format_shape(Shape{x[0], x[1], pairs}));
  }
  return stages.reshape(table, {own[0], own[1], 1, pairs});
}

Stages::Values compose_rotary(Stages& stages) {
  require_floating(stages.operands, {0});
  require_same_dtype(stages.operands, {0, 1, 2});
  require_shape(stages.operands, 2, stages.shape(stages.input(1)));
  const auto [x, order] = by_position(stages);
  Shape shape = stages.shape(x);
  const std::int64_t size = shape[3];
  const std::int64_t given = integer_attribute(stages.node, "rotary_embedding_dim");
  const std::int64_t turned = given == 0 ? size : given;
  if (turned < 0 || turned > size || turned % 2 != 0) {
    fail("it turns pairs, and cannot turn {} of a head's {} values", turned, size);
  }
  const std::int64_t pairs = turned / 2;
  const Stages::Value cosine = angle_table(stages, 1, shape, pairs);
  const Stages::Value sine = angle_table(stages, 2, shape, pairs);
  const bool interleaves = flag_attribute(stages.node, "interleaved", false);
  const auto part = [&, x = x](std::int64_t which) {
    if (interleaves) return stages.slice(x, 3, which, turned, 2);
    return stages.slice(x, 3, which * pairs, (which + 1) * pairs);
  };
  const auto times = [&](Stages::Value a, Stages::Value b) { return stages.apply("Mul", {a, b}); };
  const Stages::Value first = part(0);
  const Stages::Value second = part(1);
  Stages::Values parts = {stages.apply("Sub", {times(first, cosine), times(second, sine)}),
                          stages.apply("Add", {times(first, sine), times(second, cosine)})};
  for (Stages::Value& value : parts)
    value = stages.apply("Unsqueeze", {value, stages.integers({interleaves ? 4 : 3})});
  shape[3] = turned;
  Stages::Value y =
      stages.reshape(stages.apply("Concat", parts, {{"axis", interleaves ? 4L : 3L}}), shape);
  y = stages.apply("Concat", {y, stages.slice(x, 3, turned, size)}, {{"axis", 3L}});
  return {stages.reshape(stages.transpose(y, order), stages.shape(stages.input(0)))};
}

}  // namespace

Definition rotary_embedding_definition() {
  const auto angles = [](const char* name) {
    return OperandSchema{.names = {name}, .limits = Domain{-1, 1}, .finite_only = true};
  };
  return composite(
      {.schema = onnx_op("RotaryEmbedding",
                         {finite_operand("X"), angles("cos_cache"), angles("sin_cache"),
                          with_role("position_ids", Role::bounded)}),
       .integer_range =
           [](const Node&, const Operands& inputs, std::size_t) {
             return Domain{0, static_cast<double>(layout_at(inputs, 1).shape[0]) - 1};
           }},
      compose_rotary);
}

}  // namespace opgauge
