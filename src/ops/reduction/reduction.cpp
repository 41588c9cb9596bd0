// The Reduce ops and the global pools: a row each.
#include <cmath>

#include "core/error.hpp"
#include "ops/arguments.hpp"
#include "ops/exact.hpp"
#include "ops/reduction/lanes.hpp"
#include "ops/tabulate.hpp"

namespace opgauge {
namespace {

enum class Fold { sum, product, highest, lowest };
enum class Term { value, magnitude, power, exponential };  // what is summed
enum class Finish { none, mean, root, logarithm };

struct Reduction {
  std::string_view name;
  Fold fold;
  Term term = Term::value;
  Finish finish = Finish::none;
};

constexpr auto reduction_table = std::to_array<Reduction>({
    {"GlobalAveragePool", Fold::sum, Term::value, Finish::mean},
    {"GlobalLpPool", Fold::sum, Term::power, Finish::root},
    {"GlobalMaxPool", Fold::highest},
    {"ReduceL1", Fold::sum, Term::magnitude},
    {"ReduceL2", Fold::sum, Term::power, Finish::root},
    {"ReduceLogSum", Fold::sum, Term::value, Finish::logarithm},
    {"ReduceLogSumExp", Fold::sum, Term::exponential, Finish::logarithm},
    {"ReduceMax", Fold::highest},
    {"ReduceMean", Fold::sum, Term::value, Finish::mean},
    {"ReduceMin", Fold::lowest},
    {"ReduceProd", Fold::product},
    {"ReduceSum", Fold::sum},
    {"ReduceSumSquare", Fold::sum, Term::power},
});

bool only_compares(const Reduction& row) {
  return row.fold == Fold::highest || row.fold == Fold::lowest;
}

Lanes lanes_of(const Reduction& row, const Node& node, const Operands& inputs) {
  const Shape& shape = layout_at(inputs, 0).shape;
  Shape axes = counting_to(std::ssize(shape));
  if (row.name.starts_with("Global")) {
    require_rank(inputs, 0, 2);
    axes.erase(axes.begin(), axes.begin() + 2);
  } else if (Shape given = integers_of(node, "axes", inputs, 1).value_or(Shape());
             !given.empty() || flag_attribute(node, "noop_with_empty_axes", false)) {
    axes = std::move(given);
  }
  return {shape, resolve_axes(axes, shape.size())};
}

class Reducer {
 public:
  Reducer(const Reduction& row, const Call& call)
      : row_(row),
        call_(call),
        x_(call.input(0)),
        power_(row.name == "GlobalLpPool" ? real_attribute(call.node, "p") : 2) {}

  long double result(Lanes::Indices lane) const {
    if (only_compares(row_)) return extreme(lane, row_.fold == Fold::highest);
    if (row_.fold == Fold::product) return product(lane);
    const double shift = shift_of(lane);
    long double sum = 0;
    for (const std::int64_t i : lane) sum += term(exact_value(x_, i), shift);
    switch (row_.finish) {
      case Finish::none:
        return sum;
      case Finish::mean:
        return sum / std::ssize(lane);
      case Finish::root:
        return power_ == 2 ? std::sqrt(sum) : std::pow(static_cast<double>(sum), 1 / power_);
      default:
        return shift + std::log(static_cast<double>(sum));
    }
  }

  double error(Lanes::Indices lane) const {
    const Arithmetic arithmetic = call_.on(is_floating(x_.dtype()) ? x_.dtype() : DType::float32);
    const double size = std::abs(static_cast<double>(result(lane)));
    if (row_.fold == Fold::product) return product_error(lane, size, arithmetic);
    const double working = working_roundoff(arithmetic);
    const double stored = storage_roundoff(arithmetic);
    const double shift = shift_of(lane);
    Summation terms;
    for (const std::int64_t i : lane) {
      const double value = x_.get(i);
      const auto own = static_cast<double>(term(value, shift));
      terms.add(own,
                own == 0 && std::isinf(value) ? 0 : term_error(value, own, i, shift, arithmetic));
    }
    const double sum = std::abs(terms.sum());
    // ONNX stores the sum before it takes the root or the logarithm.
    const double of_sum =
        terms.allowed_error(arithmetic) + (row_.finish > Finish::mean ? stored * sum : 0);
    switch (row_.finish) {
      case Finish::none:
        return of_sum;
      case Finish::mean:
        return of_sum / static_cast<double>(lane.size()) + 4 * working * size;
      case Finish::root:
        return size - std::pow(std::max(sum - of_sum, 0.0), 1 / power_) +
               (sum <= of_sum ? std::pow(of_sum, 1 / power_) : 0) + 32 * working * size;
      default:
        if (of_sum >= sum) return HUGE_VAL;
        return -std::log1p(-of_sum / sum) + 16 * working * (1 + size + std::abs(shift));
    }
  }

 private:
  long double extreme(Lanes::Indices lane, bool wants_highest) const {
    long double best = wants_highest ? -HUGE_VAL : HUGE_VAL;
    for (const std::int64_t i : lane) {
      const long double value = exact_value(x_, i);
      if (std::isnan(value)) return value;
      best = wants_highest ? std::max(best, value) : std::min(best, value);
    }
    return best;
  }

  long double product(Lanes::Indices lane) const {
    long double real = 1;
    std::uint64_t wrapped = 1;
    for (const std::int64_t i : lane) {
      if (is_floating(x_.dtype())) {
        real *= x_.get(i);
      } else {
        wrapped *= x_.get_integer(i);
      }
    }
    return is_floating(x_.dtype()) ? real : wrapped;
  }

  // Keeps the exponentials in range.
  double shift_of(Lanes::Indices lane) const {
    if (row_.term != Term::exponential) return 0;
    const auto highest = static_cast<double>(extreme(lane, true));
    return std::isfinite(highest) ? highest : 0;
  }

  long double term(long double value, double shift) const {
    switch (row_.term) {
      case Term::value:
        return value;
      case Term::magnitude:
        return std::abs(value);
      case Term::power:
        return power_ == 2 ? value * value : std::pow(std::abs(static_cast<double>(value)), power_);
      default:
        return std::exp(static_cast<double>(value) - shift);
    }
  }

  double term_error(double value, double own, std::int64_t index, double shift,
                    Arithmetic arithmetic) const {
    const double inherited = call_.error_at(0, index);
    if (row_.term < Term::power) return inherited;
    const double working = working_roundoff(arithmetic);
    const double stored = storage_roundoff(arithmetic);
    if (row_.term == Term::exponential) {
      return own * (std::expm1(inherited) + stored + 4 * working * (2 + shift - value));
    }
    const double of_input =
        inherited > 0 ? static_cast<double>(term(std::abs(value) + inherited, 0)) - own : 0;
    const double flushed = value != 0 ? underflow_of(arithmetic) : 0;
    return of_input + own * (stored + (power_ == 2 ? 0 : 64 * working)) + flushed;
  }

  // In some order of multiplying, a partial product may leave the range of the type.
  double product_error(Lanes::Indices lane, double size, Arithmetic arithmetic) const {
    double relative = 0;
    double growth = 1;
    double decay = 1;
    for (const std::int64_t i : lane) {
      const double factor = std::abs(x_.get(i));
      if (factor == 0 && call_.error_at(0, i) > 0) return HUGE_VAL;
      if (factor == 0) continue;
      relative += 2 * working_roundoff(arithmetic) + call_.error_at(0, i) / factor;
      growth *= std::max(factor, 1.0);
      decay *= std::min(factor, 1.0);
    }
    // PyTorch keeps a 16-bit product in 16 bits.
    const DType held_in = arithmetic.dtype;
    if (growth > largest_of(held_in)) return HUGE_VAL;
    const double flushed = decay < least_normal_of(held_in) ? least_normal_of(held_in) * growth : 0;
    const double stored =
        2 * std::sqrt(static_cast<double>(lane.size())) * storage_roundoff(arithmetic);
    return size * std::expm1(relative + stored) + flushed;
  }

  const Reduction& row_;
  const Call& call_;
  const Tensor& x_;
  double power_;
};

std::vector<Layout> infer_reduction(const Reduction& row, const Node& node,
                                    const Operands& inputs) {
  if (!only_compares(row) || is_complex(layout_at(inputs, 0).dtype)) require_numeric(inputs);
  if (row.name == "GlobalLpPool" && !(real_attribute(node, "p") > 0)) fail("'p' must be above 0");
  return {{layout_at(inputs, 0).dtype,
           lanes_of(row, node, inputs).reduced_shape(flag_attribute(node, "keepdims", true))}};
}

Tensors evaluate_reduction(const Reduction& row, const Call& call) {
  const Reducer reducer(row, call);
  Tensor y(call.input(0).dtype(), infer_reduction(row, call.node, call.operands)[0].shape);
  lanes_of(row, call.node, call.operands).for_each([&](std::int64_t lane, Lanes::Indices indices) {
    set_exactly(y, lane, reducer.result(indices));
  });
  return {y};
}

Tensors reduction_budget(const Reduction& row, const Call& call, const Tensors& outputs) {
  const Tensor& y = outputs[0].value();
  const Reducer reducer(row, call);
  Tensor errors(DType::float64, y.shape());
  lanes_of(row, call.node, call.operands).for_each([&](std::int64_t lane, Lanes::Indices indices) {
    double error = 0;
    if (only_compares(row)) {
      for (const std::int64_t i : indices) error = std::max(error, call.error_at(0, i));
    } else if (is_floating(y.dtype())) {
      error = reducer.error(indices);
    } else if (row.finish > Finish::mean) {
      // An integer root or logarithm is worked out in floating point, and then cut.
      const auto exact = static_cast<double>(reducer.result(indices));
      const double slack = reducer.error(indices);
      error =
          std::isfinite(exact) ? std::trunc(exact + slack) - std::trunc(exact - slack) : HUGE_VAL;
    }
    errors.set(lane, error);
  });
  return {errors};
}

// ONNX does not say what an integer result is once it overflows, so these never make one.
Domain reduction_range(const Reduction& row, const Node& node, const Operands& inputs) {
  const auto length = std::max<double>(lanes_of(row, node, inputs).length(), 1);
  const double room = std::min(largest_of(layout_at(inputs, 0).dtype), 0x1p50);
  double most = std::floor(room / length);
  if (row.fold == Fold::product) most = std::floor(std::pow(room, 1 / length));
  if (row.term == Term::power) most = std::floor(std::sqrt(most));
  if (row.term == Term::exponential) most = 10;
  most = std::max(most, 1.0);
  return {row.finish == Finish::logarithm ? 1 : -most, most};
}

OpSchema reduction_schema(const Reduction& row) {
  OperandSchema data = with_role("data", only_compares(row) ? Role::data : Role::bounded);
  if (row.name == "ReduceLogSum") {
    data.domain = Domain{0x1p-4, 2};
    data.limits = Domain{0, HUGE_VAL};
  }
  if (row.fold == Fold::product) data.domain = Domain{0.75, 1.3};
  data.finite_only = row.fold == Fold::product;
  return onnx_op(row.name, {data, with_role("axes", Role::shape)});
}

}  // namespace

Definitions reduction_ops() {
  Definitions all;
  for (const Reduction& row : reduction_table) {
    all.push_back({.schema = reduction_schema(row),
                   .infer = std::bind_front(infer_reduction, std::cref(row)),
                   .evaluate = std::bind_front(evaluate_reduction, std::cref(row)),
                   .match = only_compares(row) ? Match::value : Match::budget,
                   .budget = std::bind_front(reduction_budget, std::cref(row)),
                   .leaves_room = row.finish > Finish::mean,
                   .flops = row.term == Term::value ? flops_per_element<1> : flops_per_element<2>,
                   .integer_range = [&row](const Node& node, const Operands& inputs, std::size_t) {
                     return reduction_range(row, node, inputs);
                   }});
  }
  return all;
}

}  // namespace opgauge
