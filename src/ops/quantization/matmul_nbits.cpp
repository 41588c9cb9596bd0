// ONNX Runtime's MatMulNBits: A times weights of 2, 4 or 8 bits that are quantised in blocks.
#include <cmath>

#include "core/error.hpp"
#include "ops/arguments.hpp"
#include "ops/matmul/matmul.hpp"
#include "ops/products.hpp"
#include "ops/quantization/quantization.hpp"
#include "ops/tabulate.hpp"

namespace opgauge {
namespace {

enum NBitsSlot : std::size_t { activations, codes, block_scales, zero_points, groups, output_bias };

struct NBitsGeometry {
  std::int64_t terms;
  std::int64_t columns;
  std::int64_t bits;
  std::int64_t block;
  std::int64_t blocks = 0;

  NBitsGeometry(const Node& node, const Operands& inputs)
      : terms(integer_attribute(node, "K")),
        columns(integer_attribute(node, "N")),
        bits(integer_attribute(node, "bits")),
        block(integer_attribute(node, "block_size")) {
    if (bits != 2 && bits != 4 && bits != 8) fail("'bits' must be 2, 4 or 8, not {}", bits);
    if (block < 8 || block > 1 << 20 || block % 8 != 0) {
      fail("'block_size' must be a multiple of 8, not {}", block);
    }
    if (integer_attribute(node, "weight_prepacked") != 0) {
      fail<Declined>("weights that are packed for one device are not covered");
    }
    element_count(Shape{terms, columns});
    blocks = (terms + block - 1) / block;
    require_floating(inputs, {activations});
    require_same_dtype(inputs, {activations, block_scales, output_bias});
    require_rank(inputs, activations, 1);
    if (layout_at(inputs, activations).shape.back() != terms)
      fail("the last extent of A must be K");
    if (layout_at(inputs, codes).dtype != DType::uint8) fail("B must be uint8");
    require_count(inputs, codes, {columns, blocks, block * bits / 8});
    require_count(inputs, block_scales, {columns, blocks});
    require_count(inputs, zero_points, {columns, packs_zero_points(inputs) ? row_bytes() : blocks});
    require_integers(inputs, {groups});
    require_shape(inputs, groups, {terms});
    require_shape(inputs, output_bias, {columns});
  }

  // Older models hold these tensors flat.
  static void require_count(const Operands& inputs, std::size_t slot, const Shape& shape) {
    if (!has_input(inputs, slot)) return;
    const Shape& own = layout_at(inputs, slot).shape;
    if (own.size() >= shape.size() || element_count(own) != element_count(shape)) {
      require_shape(inputs, slot, shape);
    }
  }

  static bool packs_zero_points(const Operands& inputs) {
    return has_input(inputs, zero_points) && layout_at(inputs, zero_points).dtype == DType::uint8;
  }

  std::int64_t row_bytes() const { return (blocks * bits + 7) / 8; }

  double unpacked(const Tensor& bytes, std::int64_t bit) const {
    return (bytes.data<std::uint8_t>()[bit / 8] >> (bit % 8)) & ((1 << bits) - 1);
  }
};

// [terms, columns] of value_of(code, zero point, the index of their scale).
Tensor map_weights(const Call& call, const NBitsGeometry& sizes,
                   const std::function<double(double, double, std::int64_t)>& value_of) {
  const bool is_packed = NBitsGeometry::packs_zero_points(call.operands);
  return tabulate(DType::float64, {sizes.terms, sizes.columns}, [&](std::int64_t i) {
    const std::int64_t term = i / sizes.columns;
    const std::int64_t column = i % sizes.columns;
    const std::int64_t block =
        call.has(groups) ? call.input(groups).get_integer(term) : term / sizes.block;
    if (block < 0 || block >= sizes.blocks) fail("g_idx names block {} of {}", block, sizes.blocks);
    const std::int64_t scale = column * sizes.blocks + block;
    double zero = 1 << (sizes.bits - 1);
    if (is_packed) {
      zero = sizes.unpacked(call.input(zero_points),
                            column * sizes.row_bytes() * 8 + block * sizes.bits);
    } else if (call.has(zero_points)) {
      zero = call.input(zero_points).get(scale);
    }
    const std::int64_t bit = (column * sizes.blocks * sizes.block + term) * sizes.bits;
    return value_of(sizes.unpacked(call.input(codes), bit), zero, scale);
  });
}

// The same call, with the weights as reals in their slot.
Call dequantized(const Call& call, const NBitsGeometry& sizes) {
  Call plain = call;
  plain.inputs[codes] = map_weights(call, sizes, [&](double code, double zero, std::int64_t scale) {
    return (code - zero) * call.input(block_scales).get(scale);
  });
  plain.operands[codes].value().layout = {call.input(activations).dtype(),
                                          {sizes.terms, sizes.columns}};
  return plain;
}

Tensors evaluate_nbits(const Call& call) {
  const Call plain = dequantized(call, NBitsGeometry(call.node, call.operands));
  const Tensor sums =
      multiply_floats(matmul_geometry(plain.operands),
                      rounded_to(DType::float64, plain.input(activations)), plain.input(codes));
  const Broadcast bias(call.inputs[output_bias], sums.shape());
  return {tabulate(DType::float64, sums.shape(),
                   [&](std::int64_t i) { return sums.get(i) + bias(i); })};
}

// accuracy_level lets a kernel round A: 2 to float16, 3 to bfloat16, 4 to int8 by blocks.
Tensor activation_errors(const Call& call, const NBitsGeometry& sizes, std::int64_t level) {
  const Tensor& a = call.input(activations);
  const Tensor largest =
      tabulate(DType::float64, {a.size() / sizes.terms, sizes.blocks}, [&](auto i) {
        const std::int64_t row = i / sizes.blocks * sizes.terms;
        const std::int64_t first = i % sizes.blocks * sizes.block;
        double size = 0;
        for (std::int64_t term = first; term < std::min(first + sizes.block, sizes.terms); ++term) {
          size = std::max(size, std::abs(a.get(row + term)));
        }
        return size;
      });
  return tabulate(DType::float64, a.shape(), [&](std::int64_t i) {
    const std::int64_t block = i / sizes.terms * sizes.blocks + i % sizes.terms / sizes.block;
    // Twice half a step, as a few large roundings may make up a whole sum's error.
    const double own = level == 4 ? largest.get(block) / 127
                                  : std::abs(a.get(i)) * (level == 3 ? 0x1p-7 : 0x1p-10);
    return own + call.error_at(activations, i);
  });
}

Tensors nbits_budget(const Call& call, const Tensors& outputs) {
  const NBitsGeometry sizes(call.node, call.operands);
  const Tensor& y = outputs[0].value();
  const double working = working_roundoff(call.on(y.dtype()));
  const double stored = storage_roundoff(call.on(y.dtype()));
  Call plain = dequantized(call, sizes);
  // Kernels store each weight, or sum the codes and take the zero point off afterwards.
  plain.input_errors[codes] =
      map_weights(call, sizes, [&](double code, double zero, std::int64_t scale) {
        const double steps = 8 * working * (code + std::abs(zero)) + stored * std::abs(code - zero);
        return steps * std::abs(call.input(block_scales).get(scale)) +
               std::abs(code - zero) * call.error_at(block_scales, scale);
      });
  const std::int64_t level = integer_attribute(call.node, "accuracy_level");
  if (level >= 2 && sizes.terms > 0) {
    plain.input_errors[activations] = activation_errors(call, sizes, level);
  }
  const Tensor of_sums = product_budget(
      plain, std::bind_front(multiply_floats, matmul_geometry(plain.operands)), sizes.terms, y);
  return {with_bias_budget(call, of_sums, {call.inputs[output_bias], y.shape()},
                           {call.input_errors[output_bias], y.shape()}, sizes.terms, y)};
}

Layout nbits_layout(const Node& node, const Operands& inputs) {
  const NBitsGeometry sizes(node, inputs);
  Layout y{layout_at(inputs, activations).dtype, layout_at(inputs, activations).shape};
  y.shape.back() = sizes.columns;
  return y;
}

}  // namespace

Definition matmul_nbits_definition() {
  return {.schema =
              onnx_op("com.microsoft.MatMulNBits",
                      {finite_operand("A"),
                       {.names = {"scales"}, .domain = Domain{0x1p-7, 0x1p-5}, .finite_only = true},
                       {.names = {"zero_points"},
                        .role = Role::bounded,
                        .domain = Domain{1, 3},
                        .limits = Domain{0, 255},
                        .finite_only = true},
                       with_role("g_idx", Role::bounded),
                       finite_operand("bias")}),
          .infer = [](const Node& node,
                      const Operands& inputs) { return std::vector{nbits_layout(node, inputs)}; },
          .evaluate = evaluate_nbits,
          .budget = nbits_budget,
          .flops =
              [](const Node& node, const Operands& inputs) {
                return 2.0 * element_count(nbits_layout(node, inputs).shape) *
                       integer_attribute(node, "K");
              },
          .integer_range =
              [](const Node& node, const Operands& inputs, std::size_t slot) {
                return Domain{0, slot == groups ? NBitsGeometry(node, inputs).blocks - 1.0 : 255};
              }};
}

}  // namespace opgauge
