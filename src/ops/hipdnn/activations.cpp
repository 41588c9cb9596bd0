// The backward passes of activations, a row each: dy times the slope at the forward input x.
#include <numbers>

#include "ops/arguments.hpp"
#include "ops/broadcast.hpp"
#include "ops/hipdnn/estimates.hpp"
#include "ops/tabulate.hpp"

namespace opgauge {
namespace {

using SlopeSettings = std::array<double, 3>;

struct Activation {
  std::string_view name;
  double (*slope)(double x, const SlopeSettings& settings);
  std::vector<std::pair<std::string, double>> attributes = {};  // with their defaults
  bool is_smooth = true;
};

double sigmoid_of(double x) {
  return 1 / (1 + std::exp(-x));
}

double sigmoid_slope(double x) {
  return sigmoid_of(x) * sigmoid_of(-x);
}

// At either clip it is the slope from below.
double relu_slope(double x, const SlopeSettings& settings) {
  const auto [lower_clip, upper_clip, lower_slope] = settings;
  if (x <= lower_clip) return lower_slope;
  return x <= upper_clip ? 1 : 0;
}

double gelu_slope(double x, const SlopeSettings&) {
  const double density = std::exp(-x * x / 2) * std::numbers::inv_sqrtpi / std::numbers::sqrt2;
  return std::erfc(-x / std::numbers::sqrt2) / 2 + x * density;
}

double tanh_gelu_slope(double x, const SlopeSettings&) {
  const double factor = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  const double inner = factor * (x + 0.044715 * x * x * x);
  return sigmoid_of(inner) + x * sigmoid_slope(inner) * factor * (1 + 3 * 0.044715 * x * x);
}

const std::vector<Activation>& activation_table() {
#define F(formula) \
  [](double x, [[maybe_unused]] const SlopeSettings& s) -> double { return formula; }
  // clang-format off
  static const std::vector<Activation> table = {
      {"Elu",      F(x > 0 ? 1 : s[0] * std::exp(x)), {{"alpha", 1}}},
      {"Gelu",     gelu_slope},
      {"GeluTanh", tanh_gelu_slope},
      {"Relu",     relu_slope, {{"lower_clip", 0}, {"upper_clip", HUGE_VAL}, {"lower_slope", 0}}, false},
      {"Sigmoid",  F(sigmoid_slope(x))},
      {"Softplus", F(sigmoid_of(s[0] * x)), {{"beta", 1}}},
      {"Swish",    F(sigmoid_of(s[0] * x) + s[0] * x * sigmoid_slope(s[0] * x)), {{"beta", 1}}},
      {"Tanh",     F(4 * sigmoid_slope(2 * x))},
  };
  // clang-format on
#undef F
  return table;
}

std::vector<Layout> infer_activation_gradient(const Node&, const Operands& inputs) {
  require_floating(inputs, {0, 1});
  const Layout& dy = layout_at(inputs, 0);
  return {{dy.dtype, broadcast_shapes(dy.shape, layout_at(inputs, 1).shape)}};
}

std::vector<Estimates> activation_gradient(const Activation& row, const Call& call, bool) {
  SlopeSettings settings{};
  for (std::size_t i = 0; i < row.attributes.size(); ++i) {
    const auto& [name, fallback] = row.attributes[i];
    settings.at(i) = static_cast<float>(call.node.attribute<double>(name).value_or(fallback));
  }
  const Layout layout = infer_activation_gradient(call.node, call.operands).front();
  const Broadcast gradients(call.inputs[0], layout.shape);
  const Broadcast arguments(call.inputs[1], layout.shape);
  const double working = row.is_smooth ? working_roundoff(call.on(layout.dtype)) : 0;
  // Kernels may start from the stored forward result, as in 1 - y^2, whose terms cancel.
  const double of_one = row.is_smooth ? 2 * storage_roundoff(call.on(layout.dtype)) : 0;
  const double factor = std::max(1.0, std::abs(settings[0]));
  Estimates dx(layout.shape);
  parallel_ranges(dx.values.size(), grain_for(4), [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t i = begin; i < end; ++i) {
      const Estimate x = estimate_at(call, 1, arguments.source_of(i));
      const double slope = row.slope(x.value, settings);
      const double moved = x.error + 4 * working * x.size();
      const double of_argument = std::max(std::abs(row.slope(x.value - moved, settings) - slope),
                                          std::abs(row.slope(x.value + moved, settings) - slope));
      const double own = factor * (of_one + 16 * working * (1 + std::min(x.size(), 16.0)));
      dx.set(i, estimate_at(call, 0, gradients.source_of(i)) * Estimate{slope, of_argument + own});
    }
  });
  return {dx};
}

}  // namespace

Definitions hipdnn_activation_ops() {
  Definitions all;
  for (const Activation& row : activation_table()) {
    // Further out a kernel's x^3 overflows, and then meets a zero.
    const OperandSchema x{.names = {"x"}, .limits = Domain{-1e6, 1e6}, .finite_only = true};
    OpSchema schema{
        "hipdnn." + std::string(row.name) + "Backward", {finite_operand("dy"), x}, {{{"dx"}}}};
    for (const auto& attribute : row.attributes) {
      schema.attributes.push_back({attribute.first, AttributeType::real});
    }
    all.push_back(estimated(
        {.schema = schema, .infer = infer_activation_gradient, .flops = flops_per_element<2>},
        std::bind_front(activation_gradient, std::cref(row))));
  }
  return all;
}

}  // namespace opgauge
