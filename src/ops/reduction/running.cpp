// CumSum and CumProd. Integers wrap round.
#include <cmath>

#include "ops/arguments.hpp"
#include "ops/exact.hpp"
#include "ops/reduction/lanes.hpp"

namespace opgauge {
namespace {

Lanes running_lanes(const Node& node, const Operands& inputs) {
  require_numeric(inputs);
  require_integers(inputs, {1});
  flag_attribute(node, "exclusive", false);
  flag_attribute(node, "reverse", false);
  const Shape& shape = layout_at(inputs, 0).shape;
  return {shape, {resolve_axis(std::llround(setting_at(inputs, 1)), shape.size())}};
}

// Each lane has a State of its own, with take(input's index) and give(result, output's index).
template <class State>
Tensor run_along(const Call& call, DType dtype, const State& start) {
  const bool is_exclusive = flag_attribute(call.node, "exclusive", false);
  const bool is_reversed = flag_attribute(call.node, "reverse", false);
  Tensor result = Tensor::uninitialized(dtype, call.input(0).shape());
  running_lanes(call.node, call.operands).for_each([&](std::int64_t, Lanes::Indices lane) {
    State state = start;
    for (std::size_t step = 0; step < lane.size(); ++step) {
      const std::int64_t i = lane[is_reversed ? lane.size() - 1 - step : step];
      if (is_exclusive) state.give(result, i);
      state.take(i);
      if (!is_exclusive) state.give(result, i);
    }
  });
  return result;
}

struct RunningValue {
  const Tensor& x;
  bool multiplies;
  long double real = multiplies ? 1 : 0;
  std::uint64_t whole = multiplies ? 1 : 0;

  void take(std::int64_t i) {
    if (is_floating(x.dtype())) {
      real = multiplies ? real * x.get(i) : real + x.get(i);
    } else {
      whole = multiplies ? whole * x.get_integer(i) : whole + x.get_integer(i);
    }
  }
  void give(Tensor& result, std::int64_t i) const {
    set_exactly(result, i, is_floating(x.dtype()) ? real : whole);
  }
};

// One accumulator is the plain way here, so each partial sum is rounded. Those roundings are
// independent, unless the terms share a sign.
struct RunningSumError {
  const Call& call;
  Summation terms = {};
  double magnitudes = 0;
  double partial_sums = 0;
  double partial_squares = 0;

  void take(std::int64_t i) {
    terms.add(call.input(0).get(i), call.error_at(0, i));
    magnitudes += std::abs(call.input(0).get(i));
    partial_sums += std::abs(terms.sum());
    partial_squares += terms.sum() * terms.sum();
  }
  void give(Tensor& errors, std::int64_t i) const {
    const Arithmetic arithmetic = call.on(call.input(0).dtype());
    const double lean = magnitudes > 0 ? std::abs(terms.sum()) / magnitudes : 0;
    // A kernel may get an exclusive sum by taking the element off the inclusive one.
    const double own = std::abs(call.input(0).get(i));
    const double roundings =
        3 * std::sqrt(partial_squares) + lean * partial_sums + (std::isfinite(own) ? 2 * own : 0);
    errors.set(i, terms.allowed_error(arithmetic) + working_roundoff(arithmetic) * roundings);
  }
};

struct RunningProductError {
  const Call& call;
  double size = 1;
  double relative = 0;
  double flushed = 0;

  void take(std::int64_t i) {
    const Arithmetic arithmetic = call.on(call.input(0).dtype());
    const double factor = std::abs(call.input(0).get(i));
    flushed = flushed * factor + size * call.error_at(0, i) + underflow_of(arithmetic);
    size *= factor;
    relative += 2 * working_roundoff(arithmetic);
    if (size > largest_of(call.input(0).dtype())) flushed = HUGE_VAL;
  }
  void give(Tensor& errors, std::int64_t i) const { errors.set(i, size * relative + flushed); }
};

Definition running_definition(std::string_view op, bool multiplies) {
  OperandSchema x = with_role("x", Role::data);
  if (multiplies) x = {.names = {"x"}, .domain = Domain{0.75, 1.3}, .finite_only = true};
  return {
      .schema = onnx_op(op, {x, {.names = {"axis"}, .role = Role::shape, .is_scalar = true}}),
      .infer =
          [](const Node& node, const Operands& inputs) {
            running_lanes(node, inputs);
            return std::vector{layout_at(inputs, 0)};
          },
      .evaluate = [multiplies](const Call& call) -> Tensors {
        return {run_along(call, call.input(0).dtype(), RunningValue{call.input(0), multiplies})};
      },
      .budget = [multiplies](const Call& call, const Tensors&) -> Tensors {
        if (multiplies) return {run_along(call, DType::float64, RunningProductError{call})};
        return {run_along(call, DType::float64, RunningSumError{call})};
      },
      .flops = flops_per_element<1>};
}

}  // namespace

Definitions running_ops() {
  return {running_definition("CumSum", false), running_definition("CumProd", true)};
}

}  // namespace opgauge
