// Functions of one value: a row each. Integers wrap round, and NaN stays NaN.
#include <cmath>
#include <numbers>

#include "core/error.hpp"
#include "ops/arguments.hpp"
#include "ops/definition.hpp"
#include "ops/tabulate.hpp"

namespace opgauge {
namespace {

// How close honest kernels come, beyond the final rounding.
enum class Accuracy {
  exact,
  rounded,   // a few roundings of the result
  relative,  // a polynomial's error, as a share of the result
  absolute,  // and as much again near a zero of the function
  staged,    // ONNX defines it by steps of size 1 that cancel, and each may be stored
  gated,     // x times such a function
};

// The values of the row's attributes. A string gives 1, or 0 if it is "none".
struct Settings {
  double a = 0;
  double b = 0;
};

struct Unary {
  std::string_view name;
  Accuracy accuracy;
  double (*real)(double x, Settings);
  std::array<std::string_view, 2> attributes = {};
  std::optional<Domain> limits;
  // Set if it takes integers, and a double would not hold them all.
  std::int64_t (*integer)(std::uint64_t bits, bool is_negative) = nullptr;
  bool takes_integers = false;
};

double logistic(double x) {
  return 1 / (1 + std::exp(-x));
}

double softplus(double x) {
  return (x > 0 ? x : 0) + std::log1p(std::exp(-std::abs(x)));
}

double gelu(double x, Settings settings) {
  if (settings.a == 0) return x * std::erfc(-x / std::numbers::sqrt2) / 2;
  return x * logistic(2 * std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x));
}

constexpr Domain positive{0x1p-126, HUGE_VAL};
constexpr Domain within_one{-1, 1};
constexpr Domain inside_one{-1 + 0x1p-24, 1 - 0x1p-24};

#define F(formula) \
  []([[maybe_unused]] double x, [[maybe_unused]] Settings s) -> double { return formula; }
#define I(formula) \
  [](std::uint64_t bits, [[maybe_unused]] bool negative) -> std::int64_t { return formula; }

using enum Accuracy;
// clang-format off
constexpr auto unary_table = std::to_array<Unary>({
    {"Abs",             exact,    F(std::abs(x)), {}, {}, I(negative ? -bits : bits)},
    {"Acos",            absolute, F(std::acos(x)), {}, within_one},
    {"Acosh",           absolute, F(std::acosh(x)), {}, Domain{1, HUGE_VAL}},
    {"Asin",            absolute, F(std::asin(x)), {}, within_one},
    {"Asinh",           absolute, F(std::asinh(x))},
    {"Atan",            absolute, F(std::atan(x))},
    {"Atanh",           absolute, F(std::atanh(x)), {}, inside_one},
    {"BitwiseNot",      exact,    nullptr, {}, {}, I(~bits)},
    {"Ceil",            exact,    F(std::ceil(x))},
    {"Celu",            staged,   F(x < 0 ? s.a * std::expm1(x / s.a) : x), {"alpha"}},
    {"Cos",             absolute, F(std::cos(x))},
    {"Cosh",            relative, F(std::cosh(x))},
    {"Elu",             staged,   F(x < 0 ? s.a * std::expm1(x) : x), {"alpha"}},
    {"Erf",             absolute, F(std::erf(x))},
    {"Exp",             relative, F(std::exp(x))},
    {"Floor",           exact,    F(std::floor(x))},
    {"Gelu",            gated,    gelu, {"approximate"}},
    {"HardSigmoid",     staged,   F(std::clamp(s.a * x + s.b, 0.0, 1.0)), {"alpha", "beta"}},
    {"HardSwish",       gated,    F(x * std::clamp(x / 6 + 0.5, 0.0, 1.0))},
    {"LeakyRelu",       rounded,  F(x < 0 ? s.a * x : x), {"alpha"}},
    {"Log",             absolute, F(std::log(x)), {}, positive},
    {"Mish",            gated,    F(x * std::tanh(softplus(x)))},
    {"Neg",             exact,    F(-x), {}, {}, I(-bits)},
    {"Reciprocal",      rounded,  F(1 / x)},
    {"Relu",            exact,    F(x < 0 ? 0 : x), {}, {}, I(negative ? 0 : bits)},
    {"Round",           exact,    F(std::nearbyint(x))},
    {"Selu",            staged,   F(s.b * (x < 0 ? s.a * std::expm1(x) : x)), {"alpha", "gamma"}},
    {"Shrink",          rounded,  F(x < -s.b ? x + s.a : x > s.b ? x - s.a : 0), {"bias", "lambd"}, {}, nullptr, true},
    {"Sigmoid",         absolute, F(logistic(x))},
    {"Sign",            exact,    F(x > 0 ? 1 : x < 0 ? -1 : x), {}, {}, I(negative ? -1 : bits != 0 ? 1 : 0)},
    {"Sin",             absolute, F(std::sin(x))},
    {"Sinh",            absolute, F(std::sinh(x))},
    {"Softplus",        staged,   F(softplus(x))},
    {"Softsign",        rounded,  F(x / (1 + std::abs(x)))},
    {"Sqrt",            rounded,  F(std::sqrt(x)), {}, Domain{0, HUGE_VAL}},
    {"Swish",           gated,    F(x * logistic(s.a * x)), {"alpha"}},
    {"Tan",             absolute, F(std::tan(x))},
    {"Tanh",            absolute, F(std::tanh(x))},
    {"ThresholdedRelu", exact,    F(x > s.a ? x : 0), {"alpha"}},
    {"com.microsoft.Gelu",      gated, gelu},
    {"com.microsoft.QuickGelu", gated, F(x * logistic(s.a * x)), {"alpha"}},
});

// These give bools.
constexpr auto predicate_table = std::to_array<Unary>({
    {"IsInf", exact, F(std::isinf(x) && (x < 0 ? s.a : s.b) != 0), {"detect_negative", "detect_positive"}},
    {"IsNaN", exact, F(std::isnan(x))},
    {"Not",   exact, nullptr, {}, {}, I(bits == 0 ? 1 : 0)},
});
// clang-format on

#undef F
#undef I

Settings settings_of(const Unary& row, const Node& node) {
  const auto value_of = [&](std::string_view name) -> double {
    if (name.empty()) return 0;
    if (name == "approximate") return choice_attribute(node, name, {"none", "tanh"});
    // A step's place is what engines see: ONNX keeps real attributes as float32.
    return static_cast<float>(real_attribute(node, name));
  };
  return {value_of(row.attributes[0]), value_of(row.attributes[1])};
}

void check_unary(const Unary& row, const Node& node, const Operands& inputs) {
  const DType dtype = layout_at(inputs, 0).dtype;
  settings_of(row, node);
  if (row.name == "Not") {
    if (dtype != DType::boolean) fail("the input must be bool, not {}", name_of(dtype));
  } else if (row.real == nullptr) {
    require_integers(inputs, {0});
  } else if (row.integer != nullptr || row.takes_integers) {
    require_numeric(inputs);
  } else {
    require_floating(inputs, {0});
  }
}

Tensor apply_unary(const Unary& row, const Call& call, DType dtype) {
  const Tensor& x = call.input(0);
  if (!is_floating(x.dtype()) && row.integer != nullptr) {
    return tabulate(dtype, x.shape(),
                    [&](std::int64_t i) { return row.integer(x.get_integer(i), x.get(i) < 0); });
  }
  const Settings settings = settings_of(row, call.node);
  return tabulate(dtype, x.shape(), [&](std::int64_t i) { return row.real(x.get(i), settings); });
}

Tensors unary_budget(const Unary& row, const Call& call, const Tensors& outputs) {
  const Tensor& x = call.input(0);
  const Settings settings = settings_of(row, call.node);
  const double working = working_roundoff(call.on(x.dtype()));
  const double stored = storage_roundoff(call.on(x.dtype()));
  const double of_result = row.accuracy == exact     ? 0
                           : row.accuracy == rounded ? 8 * working + 2 * stored
                                                     : 64 * working;
  const double of_one = row.accuracy >= absolute ? 16 * working : 0;
  const double factors = std::max(1.0, std::abs(settings.a)) * std::max(1.0, std::abs(settings.b));
  // Kernels scale x before they use it, as in exp2(x * log2(e)).
  const double of_argument = row.accuracy > rounded ? 4 * working : 0;
  const Domain limits = row.limits.value_or(Domain{-HUGE_VAL, HUGE_VAL});
  return {tabulate(DType::float64, x.shape(), [&](std::int64_t i) {
    const double value = x.get(i);
    const double size = std::abs(value);
    double error = of_result * std::abs(outputs[0].value().get(i));
    if (row.accuracy == absolute) error += of_one;
    if (row.accuracy == staged) error += (of_one + (value < 1 ? 2 * stored : 0)) * factors;
    if (row.accuracy == gated) error += (of_one + 2 * stored) * std::min(size, 16.0);
    const double moved = of_argument * size + call.error_at(0, i);
    if (!(moved > 0)) return error;
    const double centre = row.real(value, settings);
    const double below = row.real(std::max(value - moved, limits.low), settings);
    const double above = row.real(std::min(value + moved, limits.high), settings);
    // Between the two lies a pole, if the ends turn against the slope of Tan or Reciprocal.
    const bool spans_pole = (row.name == "Tan" && (below > above || moved > 1)) ||
                            (row.name == "Reciprocal" && moved >= size);
    // Inside a composite op no value does, as under the root of a sum of squares.
    const bool may_leave_domain =
        !call.stands_for && value - call.error_at(0, i) < std::floor(limits.low);
    if (spans_pole || may_leave_domain) return HUGE_VAL;
    return error + std::fmax(std::abs(below - centre), std::abs(above - centre));
  })};
}

OpSchema unary_schema(const Unary& row) {
  if (row.name == "Abs" || row.name == "Relu") {
    return {onnx_op(row.name).name, {{{"x", "X"}}}, {{{"y", "Y"}}}};
  }
  // Polynomials seldom take infinities, so only a case's own values hold any.
  OperandSchema input{.role = row.takes_integers ? Role::bounded : Role::data,
                      .limits = row.limits,
                      .finite_only = row.accuracy != exact};
  if (const auto& limits = row.limits) {
    // The margin keeps values that are rounded to 16 bits inside.
    input.domain = Domain{limits->low + 0x1p-7, std::min(limits->high, limits->low + 4) - 0x1p-7};
  }
  if (row.name == "ThresholdedRelu") input.domain = Domain{-2, 3};  // around its default step
  OpSchema schema = onnx_op(row.name, {input, input});
  schema.inputs[0].names = {"X"};
  schema.inputs[1].names = {"input"};
  return schema;
}

Definition unary_definition(const Unary& row, bool gives_bools) {
  const auto dtype_for = [gives_bools](DType input) {
    return gives_bools ? DType::boolean : input;
  };
  Definition definition{
      .schema = unary_schema(row),
      .infer = [&row, dtype_for](const Node& node, const Operands& inputs) -> std::vector<Layout> {
        check_unary(row, node, inputs);
        return {{dtype_for(layout_at(inputs, 0).dtype), layout_at(inputs, 0).shape}};
      },
      .evaluate = [&row, dtype_for](const Call& call) -> Tensors {
        return {apply_unary(row, call, dtype_for(call.input(0).dtype()))};
      },
      .match = row.accuracy == exact ? Match::value : Match::budget,
      .flops = flops_per_element<1>};
  if (!gives_bools) definition.budget = std::bind_front(unary_budget, std::cref(row));
  if (row.takes_integers) {
    // Its sums are worked out in floating point.
    definition.integer_range = [](const Node&, const Operands&, std::size_t) {
      return Domain{-100, 100};
    };
  }
  return definition;
}

}  // namespace

Definitions unary_ops() {
  Definitions all;
  for (const Unary& row : unary_table) all.push_back(unary_definition(row, false));
  for (const Unary& row : predicate_table) all.push_back(unary_definition(row, true));
  return all;
}

}  // namespace opgauge
