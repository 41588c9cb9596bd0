// QuantizeLinear, DequantizeLinear and DynamicQuantizeLinear: per tensor, per axis or in blocks.
#include <cmath>

#include "core/error.hpp"
#include "ops/arguments.hpp"
#include "ops/cast/cast.hpp"
#include "ops/quantization/quantization.hpp"
#include "ops/tabulate.hpp"

namespace opgauge {
namespace {

// Finds the scale and the zero point of an element.
class Granularity {
 public:
  Granularity(const Node& node, const Operands& inputs) {
    const Shape& x = layout_at(inputs, 0).shape;
    const Shape& scale = layout_at(inputs, 1).shape;
    require_floating(inputs, {1});
    if (has_input(inputs, 2) && element_count(layout_at(inputs, 2).shape) != element_count(scale)) {
      require_shape(inputs, 2, scale);
    }
    block_ = node.attribute<std::int64_t>("block_size").value_or(0);
    if (block_ < 0) fail("'block_size' cannot be negative");
    if (element_count(scale) == 1 && (block_ == 0 || scale.size() != x.size())) return;
    const std::size_t axis =
        resolve_axis(node.attribute<std::int64_t>("axis").value_or(1), x.size());
    split_ = split_at(x, axis, axis + 1);
    Shape wanted = {x[axis]};
    if (block_ > 0) {
      wanted = x;
      blocks_ = wanted[axis] = x[axis] / block_ + (x[axis] % block_ > 0 ? 1 : 0);
    }
    require_shape(inputs, 1, wanted);
  }

  std::int64_t operator()(std::int64_t index) const {
    if (!split_) return 0;
    const auto [outer, extent, inner] = *split_;
    const std::int64_t place = index / inner % extent;
    if (block_ == 0) return place;
    return (index / inner / extent * blocks_ + place / block_) * inner + index % inner;
  }

 private:
  std::optional<AxisSplit> split_;
  std::int64_t block_ = 0;
  std::int64_t blocks_ = 0;
};

double zero_point_at(const Call& call, std::int64_t group) {
  return call.has(2) ? call.input(2).get(group) : 0;
}

double quantized(DType dtype, double quotient, double zero_point, bool saturates) {
  const double value = is_integer(dtype) ? std::nearbyint(quotient) : quotient;
  // Adding a zero would lose the sign of one.
  return stored_value(dtype, zero_point == 0 ? value : value + zero_point, saturates);
}

// How far the result moves if the quotient is off by `slack`.
double room_at_tie(DType dtype, double quotient, double slack, double zero_point, bool saturates) {
  if (std::isnan(quotient)) return is_integer(dtype) ? HUGE_VAL : 0;
  if (!(slack > 0) || std::isinf(quotient)) return 0;
  const double centre = quantized(dtype, quotient, zero_point, saturates);
  const double below = quantized(dtype, quotient - slack, zero_point, saturates);
  const double above = quantized(dtype, quotient + slack, zero_point, saturates);
  return std::fmax(0, std::fmax(std::abs(below - centre), std::abs(above - centre)));
}

DType quantized_dtype(const Node& node, const Operands& inputs) {
  const auto named = dtype_attribute(node, "output_dtype");
  if (!has_input(inputs, 2)) return named.value_or(DType::uint8);
  const DType dtype = layout_at(inputs, 2).dtype;
  if (named && named != dtype) {
    fail("'output_dtype' is {}, but the zero point {}", name_of(*named), name_of(dtype));
  }
  return dtype;
}

std::vector<Layout> infer_quantize(const Node& node, const Operands& inputs) {
  require_numeric(inputs);
  const Granularity checked(node, inputs);
  const DType dtype = quantized_dtype(node, inputs);
  if (!is_integer(dtype) && !is_narrow_float(dtype)) {
    fail("it gives integers or narrow floats, not {}", name_of(dtype));
  }
  return {{dtype, layout_at(inputs, 0).shape}};
}

Tensors evaluate_quantize(const Call& call) {
  const Granularity group_of(call.node, call.operands);
  const DType dtype = quantized_dtype(call.node, call.operands);
  const bool saturates = flag_attribute(call.node, "saturate", true);
  return {tabulate(dtype, call.input(0).shape(), [&](std::int64_t i) {
    const std::int64_t group = group_of(i);
    return quantized(dtype, call.input(0).get(i) / call.input(1).get(group),
                     zero_point_at(call, group), saturates);
  })};
}

// A kernel may multiply by the reciprocal, which is exact only for a power of two.
Tensors quantize_budget(const Call& call, const Tensors&) {
  const Granularity group_of(call.node, call.operands);
  const DType dtype = quantized_dtype(call.node, call.operands);
  const bool saturates = flag_attribute(call.node, "saturate", true);
  const Tensor& x = call.input(0);
  const Tensor& scales = call.input(1);
  DType of_division = dtype_attribute(call.node, "precision").value_or(scales.dtype());
  if (is_narrow_float(of_division) || size_of(of_division) > 4) of_division = DType::float32;
  const double roundoff = storage_roundoff(call.on(of_division));
  const bool is_kept_whole = is_floating(x.dtype()) && epsilon_of(x.dtype()) >= 2 * roundoff;
  return {unless_all_zero(tabulate(DType::float64, x.shape(), [&](std::int64_t i) {
    const std::int64_t group = group_of(i);
    const double scale = std::abs(scales.get(group));
    const double quotient = x.get(i) / scales.get(group);
    int exponent = 0;
    const bool is_exact = is_kept_whole && std::frexp(scale, &exponent) == 0.5;
    const double relative = (is_exact ? 0 : 3 * roundoff) + call.error_at(1, group) / scale;
    const double zero_point = zero_point_at(call, group);
    const double slack = relative * std::abs(quotient) + call.error_at(0, i) / scale +
                         (is_exact ? 0 : 0x1p-23 * std::abs(zero_point));
    return room_at_tie(dtype, quotient, slack, zero_point, saturates);
  }))};
}

std::vector<Layout> infer_dequantize(const Node& node, const Operands& inputs) {
  const Layout& x = layout_at(inputs, 0);
  if (!is_integer(x.dtype) && !is_narrow_float(x.dtype)) {
    fail("it takes integers or narrow floats, not {}", name_of(x.dtype));
  }
  require_same_dtype(inputs, {0, 2});
  const Granularity checked(node, inputs);
  const DType of_scale = layout_at(inputs, 1).dtype;
  const DType dtype = dtype_attribute(node, "output_dtype")
                          .value_or(is_narrow_float(of_scale) ? DType::float32 : of_scale);
  if (!is_floating(dtype)) fail("'output_dtype' must be floating-point, not {}", name_of(dtype));
  return {{dtype, x.shape}};
}

Tensors evaluate_dequantize(const Call& call) {
  const Granularity group_of(call.node, call.operands);
  const Layout y = infer_dequantize(call.node, call.operands).front();
  return {tabulate(y.dtype, y.shape, [&](std::int64_t i) {
    const std::int64_t group = group_of(i);
    return (call.input(0).get(i) - zero_point_at(call, group)) * call.input(1).get(group);
  })};
}

// As x * scale - zero_point * scale, or with the difference stored first.
Tensors dequantize_budget(const Call& call, const Tensors& outputs) {
  const Granularity group_of(call.node, call.operands);
  const Tensor& y = outputs[0].value();
  const double working = working_roundoff(call.on(y.dtype()));
  const double stored = storage_roundoff(call.on(y.dtype()));
  return {tabulate(DType::float64, y.shape(), [&](std::int64_t i) {
    const std::int64_t group = group_of(i);
    const double x = call.input(0).get(i);
    const double zero_point = zero_point_at(call, group);
    const double unscaled = 2 * working * (std::abs(x) + std::abs(zero_point)) +
                            stored * std::abs(x - zero_point) + call.error_at(0, i) +
                            (call.has(2) ? call.error_at(2, group) : 0);
    return unscaled * std::abs(call.input(1).get(group)) +
           std::abs(x - zero_point) * call.error_at(1, group);
  })};
}

// The range always holds zero, and is mapped to that of uint8.
struct DynamicRange {
  double low = 0;
  double high = 0;
  double scale = 1;
  double zero_point = 0;

  explicit DynamicRange(const Tensor& x) {
    for (std::int64_t i = 0; i < x.size(); ++i) {
      low = std::fmin(low, x.get(i));
      high = std::fmax(high, x.get(i));
    }
    if (high > low) scale = static_cast<float>((high - low) / 255);
    zero_point = quantized(DType::uint8, -low / scale, 0, true);
  }
};

Tensors evaluate_dynamic_quantize(const Call& call) {
  const Tensor& x = call.input(0);
  const DynamicRange range(x);
  return {tabulate(DType::uint8, x.shape(),
                   [&](std::int64_t i) {
                     return quantized(DType::uint8, x.get(i) / range.scale, range.zero_point, true);
                   }),
          Tensor::from_doubles(DType::float32, {}, std::array{range.scale}),
          Tensor::from_doubles(DType::uint8, {}, std::array{range.zero_point})};
}

Tensors dynamic_quantize_budget(const Call& call, const Tensors&) {
  const Tensor& x = call.input(0);
  const DynamicRange range(x);
  double inherited = 0;
  for (std::int64_t i = 0; i < x.size(); ++i) inherited = std::max(inherited, call.error_at(0, i));
  const double relative = 8 * 0x1p-24 + 2 * inherited / (255 * range.scale);
  const auto room_of = [&](double value, double zero_point) {
    const double quotient = value / range.scale;
    return room_at_tie(DType::uint8, quotient,
                       relative * std::abs(quotient) + inherited / range.scale, zero_point, true);
  };
  const double of_zero_point = room_of(-range.low, 0);
  // Any scale describes a tensor of zeros.
  const double of_scale = range.high > range.low ? relative * range.scale : 1;
  return {
      tabulate(DType::float64, x.shape(),
               [&](std::int64_t i) { return of_zero_point + room_of(x.get(i), range.zero_point); }),
      Tensor::from_doubles(DType::float64, {}, std::array{of_scale}),
      Tensor::from_doubles(DType::float64, {}, std::array{of_zero_point})};
}

}  // namespace

OperandSchema scale_operand(std::string name) {
  return {.names = {std::move(name)},
          .domain = Domain{0x1p-7, 0x1p-5},
          .limits = Domain{0x1p-12, 4},
          .finite_only = true};
}

Domain zero_point_range(const Node&, const Operands& inputs, std::size_t slot) {
  const DType dtype = layout_at(inputs, slot).dtype;
  if (!is_integer(dtype) || size_of(dtype) > 2) return {0, 0};
  // Near the middle, so that values of both signs have room.
  const double middle = std::ceil((lowest_of(dtype) + largest_of(dtype)) / 2);
  const double reach = std::floor((largest_of(dtype) - lowest_of(dtype)) / 8);
  return {middle - reach, middle + reach};
}

Definitions quantizing_ops() {
  return {{.schema = onnx_op("QuantizeLinear", {finite_operand("x"), scale_operand("y_scale"),
                                                with_role("y_zero_point", Role::bounded)}),
           .infer = infer_quantize,
           .evaluate = evaluate_quantize,
           .match = Match::value,
           .budget = quantize_budget,
           .leaves_room = true,
           .flops = flops_per_element<2>,
           .integer_range = zero_point_range},
          {.schema = onnx_op("DequantizeLinear",
                             {scale_operand("x_scale"), with_role("x_zero_point", Role::bounded)}),
           .infer = infer_dequantize,
           .evaluate = evaluate_dequantize,
           .budget = dequantize_budget,
           .flops = flops_per_element<2>,
           .integer_range = zero_point_range},
          {.schema = onnx_op("DynamicQuantizeLinear", {finite_operand("x")}),
           .infer = [](const Node&, const Operands& inputs) -> std::vector<Layout> {
             require_floating(inputs, {0});
             return {{DType::uint8, layout_at(inputs, 0).shape}, {DType::float32}, {DType::uint8}};
           },
           .evaluate = evaluate_dynamic_quantize,
           .match = Match::value,
           .budget = dynamic_quantize_budget,
           .leaves_room = true,
           .flops = flops_per_element<4>}};
}

}  // namespace opgauge
