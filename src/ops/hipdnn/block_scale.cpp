// BlockScaleDequantize: x times the scale of its block, with a block size for each axis.
#include "core/error.hpp"
#include "ops/arguments.hpp"
#include "ops/hipdnn/estimates.hpp"
#include "ops/tabulate.hpp"

namespace opgauge {
namespace {

std::vector<Layout> infer_block_scaled(const Node& node, const Operands& inputs) {
  require_numeric(inputs);
  flag_attribute(node, "is_negative_scale", false);
  const Layout& x = layout_at(inputs, 0);
  Shape blocks = node.attribute<Shape>("block_size").value_or(Shape());
  if (blocks.size() != x.shape.size() ||
      std::ranges::any_of(blocks, [](auto n) { return n < 1; })) {
    fail("'block_size' needs a size of 1 or more for each of {} axes", x.shape.size());
  }
  for (std::size_t axis = 0; axis < blocks.size(); ++axis) {
    blocks[axis] = x.shape[axis] / blocks[axis] + (x.shape[axis] % blocks[axis] > 0 ? 1 : 0);
  }
  require_shape(inputs, 1, blocks);
  return {{statistics_dtype(x.dtype), x.shape}};
}

std::vector<Estimates> block_scaled(const Call& call, bool) {
  const Shape blocks = call.node.attribute<Shape>("block_size").value();
  const bool is_exponent = flag_attribute(call.node, "is_negative_scale", false);
  const Shape& shape = call.input(0).shape();
  const double working = working_roundoff(call.on(statistics_dtype(call.input(0).dtype())));
  const auto scale_of = [&](std::int64_t index) {
    std::int64_t block = 0;
    std::int64_t stride = 1;
    for (std::size_t axis = shape.size(); axis-- > 0; index /= shape[axis]) {
      block += index % shape[axis] / blocks[axis] * stride;
      stride *= call.input(1).shape()[axis];
    }
    const Estimate scale = estimate_at(call, 1, block);
    if (!is_exponent) return scale;
    const double power = std::exp2(-scale.value);
    return Estimate{power, power * (std::expm1(scale.error) + 4 * working * (8 + scale.size()))};
  };
  Estimates y(shape);
  parallel_ranges(y.values.size(), grain_for(4), [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t i = begin; i < end; ++i) y.set(i, estimate_at(call, 0, i) * scale_of(i));
  });
  return {y};
}

}  // namespace

Definition hipdnn_block_scale_definition() {
  // As an exponent, a scale that is further out would overflow.
  const OperandSchema scale{.names = {"scale"},
                            .domain = Domain{0.25, 2},
                            .limits = Domain{-16, 16},
                            .finite_only = true};
  return estimated({.schema = {"hipdnn.BlockScaleDequantize",
                               {finite_operand("x"), scale},
                               {{{"y"}}},
                               {{"block_size", AttributeType::integers}, {"is_negative_scale"}}},
                    .infer = infer_block_scaled,
                    .flops = flops_per_element<1>},
                   block_scaled);
}

}  // namespace opgauge
