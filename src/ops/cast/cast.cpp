// Cast, CastLike and BitCast. Floats round once, to nearest even. They are cut towards zero on the
// way to an integer, where any result will do for one that is out of range; for the integers of
// under 8 bits, ONNX's documents also speak of rounding. Integers wrap round.
#include "ops/cast/cast.hpp"

#include <cmath>

#include "core/error.hpp"
#include "ops/arguments.hpp"
#include "ops/definition.hpp"
#include "ops/exact.hpp"
#include "ops/tabulate.hpp"

namespace opgauge {
namespace {

class Conversion {
 public:
  Conversion(const Node& node, const Operands& inputs)
      : target(target_of(node, inputs)),
        saturates_(flag_attribute(node, "saturate", true)),
        round_mode_(choice_attribute(node, "round_mode", {"up", "down", "nearest"})) {
    if (is_complex(target) || is_complex(layout_at(inputs, 0).dtype)) {
      fail("ONNX casts no complex numbers");
    }
  }

  static DType target_of(const Node& node, const Operands& inputs) {
    if (has_input(inputs, 1)) return layout_at(inputs, 1).dtype;
    const auto named = dtype_attribute(node, "to");
    if (!named) fail("attribute 'to' is missing");
    return *named;
  }

  double operator()(double value) const {
    if (target == DType::float8_e8m0fnu) value = power_of_two(value);
    if (is_integer(target)) return std::trunc(value);
    return stored_value(target, value, saturates_);
  }

  DType target;

 private:
  double power_of_two(double value) const {
    if (!std::isfinite(value)) return value;
    if (std::abs(value) < least_normal_of(target))
      return saturates_ ? least_normal_of(target) : NAN;
    int exponent = 0;
    const double fraction = 2 * std::frexp(std::abs(value), &exponent);
    const bool goes_up = round_mode_ == 0 ? fraction > 1 : round_mode_ == 2 && fraction >= 1.5;
    return std::ldexp(goes_up ? 1.0 : 0.5, exponent);
  }

  bool saturates_;
  std::size_t round_mode_;
};

Tensors evaluate_cast(const Call& call) {
  const Conversion convert(call.node, call.operands);
  const Tensor& x = call.input(0);
  if (!is_floating(x.dtype()) && !is_floating(convert.target)) return {x.converted(convert.target)};
  if (x.dtype() == convert.target && !is_narrow_float(x.dtype())) return {x};
  Tensor result = Tensor::uninitialized(convert.target, x.shape());
  parallel_ranges(x.size(), grain_for(0), [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t i = begin; i < end; ++i) set_exactly(result, i, convert(x.get(i)));
  });
  return {result};
}

Tensors cast_budget(const Call& call, const Tensors&) {
  const Conversion convert(call.node, call.operands);
  const Tensor& x = call.input(0);
  const Domain range{lowest_of(convert.target), largest_of(convert.target) + 1};
  const bool may_leave_range = is_floating(x.dtype()) && is_integer(convert.target);
  // Most conversions to a narrow type pass through float32, and so round twice.
  const bool may_round_twice = is_floating(convert.target) && size_of(convert.target) < 4 &&
                               size_of(x.dtype()) >= 4 && x.dtype() != DType::float32;
  const bool is_undefined_below_zero = convert.target == DType::float8_e8m0fnu;
  if (!call.input_errors[0] && !may_leave_range && !may_round_twice && !is_undefined_below_zero) {
    return {};
  }
  const bool may_round = may_leave_range && is_sub_byte(convert.target);
  const Tensor errors = tabulate(DType::float64, x.shape(), [&](std::int64_t i) {
    const double value = x.get(i);
    const double centre = convert(value);
    if (may_leave_range && !(centre >= range.low && centre < range.high)) return HUGE_VAL;
    if (is_undefined_below_zero && std::signbit(value)) return HUGE_VAL;
    const double moved = call.error_at(0, i);
    const double twice = may_round_twice ? convert(static_cast<float>(value)) : centre;
    double error = std::fmax(std::abs(twice - centre), 0);
    if (may_round && std::abs(value - centre) >= 0.5) {
      error = range.holds(std::round(value)) && std::round(value) < range.high ? 1 : HUGE_VAL;
    }
    if (moved == 0) return error;
    error = std::fmax(error, std::abs(convert(value - moved) - centre));
    error = std::fmax(error, std::abs(convert(value + moved) - centre));
    // An engine may keep the wider value for the next node.
    return is_floating(convert.target) ? std::fmax(error, moved + std::abs(centre - value)) : error;
  });
  return {call.input_errors[0] ? errors : unless_all_zero(errors)};
}

Definition cast_definition(OpSchema schema) {
  return {.schema = std::move(schema),
          .infer = [](const Node& node, const Operands& inputs) -> std::vector<Layout> {
            return {{Conversion(node, inputs).target, layout_at(inputs, 0).shape}};
          },
          .evaluate = evaluate_cast,
          .match = Match::value,
          .budget = cast_budget,
          .leaves_room = true};
}

std::vector<Layout> infer_bit_cast(const Node& node, const Operands& inputs) {
  const Layout& x = layout_at(inputs, 0);
  const DType target = Conversion::target_of(node, inputs);
  if (bit_size_of(target) != bit_size_of(x.dtype)) {
    fail("{} and {} differ in width", name_of(x.dtype), name_of(target));
  }
  return {{target, x.shape}};
}

}  // namespace

double stored_value(DType dtype, double value, bool saturates) {
  if (saturates && is_narrow_float(dtype)) {
    value = std::clamp(value, lowest_of(dtype), largest_of(dtype));
  }
  std::uint64_t bits = 0;
  store_double(dtype, &bits, 0, value);
  return load_double(dtype, &bits, 0);
}

std::optional<Tensor> unless_all_zero(const Tensor& errors) {
  const std::span values(errors.data<double>(), errors.size());
  const bool are_zero = std::ranges::all_of(values, [](double error) { return error == 0; });
  return are_zero ? std::nullopt : std::optional(errors);
}

Definitions cast_ops() {
  return {cast_definition(onnx_op("Cast")),
          cast_definition(onnx_op("CastLike", {with_role("target_type", Role::mask)})),
          {.schema = onnx_op("BitCast"),
           .infer = infer_bit_cast,
           .evaluate = [](const Call& call) -> Tensors {
             return {call.input(0).viewed_as(Conversion::target_of(call.node, call.operands))};
           },
           .match = Match::bits}};
}

}  // namespace opgauge
