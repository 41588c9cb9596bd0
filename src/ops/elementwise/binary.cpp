// Functions of two values that broadcast: a row each. Max and Min take any number, two at a time.
// Integers wrap round, and divide towards zero.
#include <cmath>

#include "core/blocks.hpp"
#include "core/error.hpp"
#include "ops/arguments.hpp"
#include "ops/broadcast.hpp"
#include "ops/definition.hpp"
#include "ops/exact.hpp"
#include "ops/tabulate.hpp"

namespace opgauge {
namespace {

using Whole = __int128_t;

// What an element's allowed error depends on. Sizes are absolute values.
struct Terms {
  double a, b, result;
  double a_error, b_error;
  double working, stored;
};

enum class Takes { numbers, numbers_and_bools, integers, bools };

struct Binary {
  std::string_view name;
  Takes takes;
  // `mode` is Mod's fmod, or true for a shift to the right. Reals go by blocks, into the first.
  void (*real)(std::span<double> a, const double* b, bool mode);
  Whole (*integer)(Whole a, Whole b, bool mode);
  // Beyond the final rounding. Null if the result can jump.
  double (*error)(const Terms&) = nullptr;
  Match match = Match::value;
  bool gives_bools = false;
};

Whole wrapping_product(Whole a, Whole b) {
  return static_cast<std::uint64_t>(a) * static_cast<std::uint64_t>(b);
}

Whole whole_power(Whole base, Whole exponent) {
  if (exponent < 0) return base == 1 || base == -1 ? (exponent % 2 == 0 ? 1 : base) : 0;
  Whole result = 1;
  for (; exponent > 0; exponent /= 2) {
    if (exponent % 2 != 0) result = wrapping_product(result, base);
    base = wrapping_product(base, base);
  }
  return result;
}

// With the divisor's sign.
Whole floored(Whole remainder, Whole divisor) {
  return remainder != 0 && (remainder < 0) != (divisor < 0) ? remainder + divisor : remainder;
}

Whole shifted(Whole bits, Whole places, bool to_right) {
  if (places < 0 || places >= 64) return 0;
  const auto count = static_cast<int>(places);
  return to_right ? bits >> count : static_cast<Whole>(static_cast<std::uint64_t>(bits) << count);
}

double sum_terms_error(const Terms& t) {
  return t.a_error + t.b_error;
}

double product_error(const Terms& t) {
  return t.a_error * (t.b + t.b_error) + t.a * t.b_error;
}

// A kernel may multiply by the reciprocal.
double quotient_error(const Terms& t) {
  if (t.b_error >= t.b) return HUGE_VAL;
  return (t.a_error + t.result * t.b_error) / (t.b - t.b_error) +
         (4 * t.working + t.stored) * t.result;
}

// As exp(b * log(a)).
double power_error(const Terms& t) {
  if (t.a <= t.a_error) return t.a_error == 0 ? 0 : std::pow(t.a + t.a_error, t.b);
  const double logarithm = std::abs(std::log(t.a));
  const double of_exponent = t.b * (t.a_error / (t.a - t.a_error) + 8 * t.working) +
                             logarithm * (t.b_error + 4 * t.working * t.b);
  return t.result * (32 * t.working + std::expm1(of_exponent));
}

double choice_error(const Terms& t) {
  return std::max(t.a_error, t.b_error);
}

double slope_error(const Terms& t) {
  return std::max(t.a_error, product_error(t));
}

template <auto Formula>
void on_block(std::span<double> a, const double* b, bool mode) {
  for (double& value : a) value = Formula(value, *b++, mode);
}

#define R(formula) \
  on_block<([](double a, double b, [[maybe_unused]] bool mode) -> double { return formula; })>
#define W(formula) [](Whole a, Whole b, [[maybe_unused]] bool mode) -> Whole { return formula; }
#define BOTH(formula) R(formula), W(formula)

using enum Takes;
// clang-format off
constexpr auto binary_table = std::to_array<Binary>({
    {"Add",   numbers, BOTH(a + b), sum_terms_error, Match::budget},
    {"Sub",   numbers, BOTH(a - b), sum_terms_error, Match::budget},
    {"Mul",   numbers, R(a * b), W(wrapping_product(a, b)), product_error, Match::budget},
    {"Div",   numbers, R(a / b), W(b == 0 ? 0 : a / b), quotient_error, Match::budget},
    {"Pow",   numbers, R(std::pow(a, b)), W(whole_power(a, b)), power_error, Match::budget},
    {"PRelu", numbers, R(a < 0 ? a * b : a), W(a < 0 ? wrapping_product(a, b) : a), slope_error, Match::budget},
    {"Mod",   numbers, R(std::fmod(a, b)), W(b == 0 ? 0 : mode ? a % b : floored(a % b, b))},
    {"Max",   numbers, R(a > b || std::isnan(a) ? a : b), W(std::max(a, b)), choice_error},
    {"Min",   numbers, R(a < b || std::isnan(a) ? a : b), W(std::min(a, b)), choice_error},
    {"Equal",          numbers_and_bools, BOTH(a == b), nullptr, Match::value, true},
    {"Greater",        numbers,           BOTH(a > b),  nullptr, Match::value, true},
    {"GreaterOrEqual", numbers,           BOTH(a >= b), nullptr, Match::value, true},
    {"Less",           numbers,           BOTH(a < b),  nullptr, Match::value, true},
    {"LessOrEqual",    numbers,           BOTH(a <= b), nullptr, Match::value, true},
    {"And",        bools,    nullptr, W(a & b)},
    {"Or",         bools,    nullptr, W(a | b)},
    {"Xor",        bools,    nullptr, W(a ^ b)},
    {"BitwiseAnd", integers, nullptr, W(a & b)},
    {"BitwiseOr",  integers, nullptr, W(a | b)},
    {"BitwiseXor", integers, nullptr, W(a ^ b)},
    {"BitShift",   integers, nullptr, W(shifted(a, b, mode))},
});
// clang-format on

#undef R
#undef W
#undef BOTH

bool mode_of(const Binary& row, const Node& node) {
  if (row.name == "BitShift") return choice_attribute(node, "direction", {"LEFT", "RIGHT"}) == 1;
  return flag_attribute(node, "fmod", false);
}

// Before opset 7 the second operand lines up with the axis that an attribute names.
Shape lined_up(const Node& node, const Shape& first, Shape second) {
  auto axis = node.attribute<std::int64_t>("axis");
  if (node.op == "ai.onnx.PRelu" && second.size() == 1 && first.size() > 1) axis = 1;
  if (node.opset >= 7 || !axis || element_count(second) == 1) return second;
  const std::size_t start = resolve_axis(*axis, first.size());
  if (start + second.size() > first.size()) {
    fail("shape {} does not fit into {} at axis {}", format_shape(second), format_shape(first),
         start);
  }
  second.resize(first.size() - start, 1);
  return second;
}

Layout binary_layout(const Binary& row, const Node& node, const Operands& inputs) {
  const Layout& first = layout_at(inputs, 0);
  if (row.takes == integers) require_integers(inputs, {0});
  if (row.takes == bools && first.dtype != DType::boolean) {
    fail("the inputs must be bool, not {}", name_of(first.dtype));
  }
  if (row.takes == numbers || is_complex(first.dtype)) require_numeric(inputs);
  if (row.name != "Pow") require_all_alike(inputs);
  if (!mode_of(row, node) && row.name == "Mod" && is_floating(first.dtype)) {
    fail("on floating-point values it needs fmod=1");
  }
  Shape shape = first.shape;
  for (std::size_t slot = 1; slot < inputs.size(); ++slot) {
    shape = broadcast_shapes(shape, lined_up(node, first.shape, layout_at(inputs, slot).shape));
  }
  if (row.name == "PRelu" && shape != first.shape) {
    fail("the slope must broadcast to {}", format_shape(first.shape));
  }
  return {row.gives_bools ? DType::boolean : first.dtype, shape};
}

std::optional<Tensor> second_operand(const Call& call, const std::optional<Tensor>& values) {
  if (!values) return values;
  return values->reshaped(lined_up(call.node, call.input(0).shape(), values->shape()));
}

Tensor apply_binary(const Binary& row, const Tensor& a, const Tensor& b, bool mode) {
  const Shape shape = broadcast_shapes(a.shape(), b.shape());
  const DType dtype = row.gives_bools ? DType::boolean : a.dtype();
  const Broadcast left(a, shape);
  const Broadcast right(b, shape);
  if (is_floating(a.dtype()) || is_floating(b.dtype())) {
    Tensor result = Tensor::uninitialized(dtype, shape);
    fill_with_reals(result, [&](std::int64_t first, std::span<double> block) {
      std::array<double, most_in_a_block> second;
      left.read(first, block);
      right.read(first, std::span(second).first(block.size()));
      row.real(block, second.data(), mode);
    });
    return result;
  }
  return tabulate(dtype, shape, [&](std::int64_t i) {
    return static_cast<std::int64_t>(
        row.integer(whole_value(a, left.source_of(i)), whole_value(b, right.source_of(i)), mode));
  });
}

Tensors evaluate_binary(const Binary& row, const Call& call) {
  Tensor result = call.input(0);
  for (std::size_t slot = 1; slot < call.inputs.size(); ++slot) {
    result = apply_binary(row, result, second_operand(call, call.inputs[slot]).value(),
                          mode_of(row, call.node));
  }
  return {result};
}

Tensors binary_budget(const Binary& row, const Call& call, const Tensors& outputs) {
  const Tensor& result = outputs[0].value();
  const Shape& shape = result.shape();
  const bool inherits = std::ranges::any_of(call.input_errors, &Tensors::value_type::has_value);
  if (!inherits && row.name != "Div" && row.name != "Pow") return {Tensor(DType::float64, shape)};
  const double working = working_roundoff(call.on(result.dtype()));
  const double stored = storage_roundoff(call.on(result.dtype()));
  const Broadcast a(call.inputs[0], shape);
  std::optional<Tensor> error = call.input_errors[0];
  for (std::size_t slot = 1; slot < call.inputs.size(); ++slot) {
    const Broadcast b(second_operand(call, call.inputs[slot]), shape);
    const Broadcast a_error(error, shape);
    const Broadcast b_error(second_operand(call, call.input_errors[slot]), shape);
    error = tabulate(DType::float64, shape, [&](std::int64_t i) {
      return row.error({std::abs(a(i)), std::abs(b(i)), std::abs(result.get(i)), a_error(i),
                        b_error(i), working, stored});
    });
  }
  return {error};
}

OpSchema binary_schema(const Binary& row) {
  if (row.name == "Add" || row.name == "Mul") {
    return {onnx_op(row.name).name,
            {{{"a", "A"}}, {{"b", "B"}}},
            {{{"c", "C"}}},
            {{"axis"}, {"broadcast"}}};
  }
  if (row.name == "Div" || row.name == "Mod") {
    return onnx_op(row.name, {{.names = {"B"}, .role = Role::bounded, .finite_only = true}});
  }
  if (row.name == "Pow") {
    return onnx_op(
        row.name,
        {{.names = {"X"}, .role = Role::bounded, .domain = Domain{0.25, 4}, .finite_only = true},
         scalar_setting("Y")});
  }
  if (row.name == "BitShift") return onnx_op(row.name, {with_role("Y", Role::bounded)});
  return onnx_op(row.name, {finite_operand("slope")});
}

// No divisor is zero, no shift passes the width, and no power overflows by much.
Domain binary_range(const Node& node, const Operands& inputs, std::size_t slot) {
  if (node.op == "ai.onnx.BitShift") return {0, bit_size_of(layout_at(inputs, slot).dtype) - 1.0};
  return node.op == "ai.onnx.Pow" ? Domain{-9, 9} : Domain{1, 50};
}

}  // namespace

Definitions binary_ops() {
  Definitions all;
  for (const Binary& row : binary_table) {
    Definition& definition = all.emplace_back(Definition{
        .schema = binary_schema(row),
        .infer = [&row](const Node& node, const Operands& inputs) -> std::vector<Layout> {
          return {binary_layout(row, node, inputs)};
        },
        .evaluate = std::bind_front(evaluate_binary, std::cref(row)),
        .match = row.match,
        .flops =
            [&row](const Node& node, const Operands& inputs) {
              return (static_cast<double>(inputs.size()) - 1) *
                     static_cast<double>(element_count(binary_layout(row, node, inputs).shape));
            },
        .integer_range = binary_range});
    if (row.error != nullptr) definition.budget = std::bind_front(binary_budget, std::cref(row));
  }
  return all;
}

}  // namespace opgauge
