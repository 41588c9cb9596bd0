// ONNX's random ops: any values are right that the distribution can give.
#include <algorithm>
#include <cmath>

#include "ops/tabulate.hpp"
#include "verify/onnx_choices.hpp"

namespace opgauge {
namespace {

// An honest kernel does what is called impossible here less than once in 10^13 tries.
constexpr double least_log_chance = -30;
constexpr double most_deviations = 10;

struct Distribution {
  // The value itself if the element can have it, else one that it can have.
  std::function<double(std::int64_t index, double value)> nearest;
  // At least the chance that the element has this value.
  std::function<double(std::int64_t index, double value)> chance;
};

Distribution between(double low, double high, double spread, DType dtype) {
  const Tensor ends = Tensor::from_doubles(dtype, {2}, std::vector{low, high});
  return {[ends](std::int64_t, double value) {
            return std::fmin(std::fmax(value, ends.get(0)), ends.get(1));
          },
          [=](std::int64_t, double value) {
            const double step = std::abs(value) * epsilon_of(dtype) + least_normal_of(dtype);
            return std::fmin(2 * step / spread, 1);
          }};
}

// Even a chance of 0 or 1 forbids nothing: a uniform draw may itself be 0, or be rounded to 1.
Distribution bernoulli(const Tensor& chances) {
  return {[](std::int64_t, double value) { return value == 1 ? 1.0 : 0.0; },
          [chances](std::int64_t i, double value) {
            const double of_one = chances.get(i);
            if (!(of_one >= 0 && of_one <= 1)) return 1.0;
            return value == 1 ? of_one : 1 - of_one;
          }};
}

Distribution multinomial(const Tensor& logits, std::int64_t samples) {
  const std::int64_t classes = logits.shape().back();
  Tensor chances(DType::float64, logits.shape());
  for (std::int64_t first = 0; first < logits.size(); first += classes) {
    double largest = -HUGE_VAL;
    double sum = 0;
    const std::int64_t end = first + classes;
    for (std::int64_t i = first; i < end; ++i) largest = std::fmax(largest, logits.get(i));
    for (std::int64_t i = first; i < end; ++i) sum += std::exp(logits.get(i) - largest);
    for (std::int64_t i = first; i < end; ++i) {
      chances.set(i, std::isfinite(sum) ? std::exp(logits.get(i) - largest) / sum : 1);
    }
  }
  return {[=](std::int64_t, double value) {
            return std::fmin(std::fmax(value, 0), static_cast<double>(classes - 1));
          },
          [=](std::int64_t i, double value) {
            return chances.get(i / samples * classes + std::llround(value));
          }};
}

std::optional<Distribution> distribution_of(const Node& node, const Tensors& inputs,
                                            const Tensor& want) {
  const bool is_real = is_floating(want.dtype());
  if (node.op.starts_with("ai.onnx.RandomUniform") && is_real) {
    const double low = number_attribute(node, "low", 0);
    const double high = number_attribute(node, "high", 1);
    // The attributes are float32, and low + u * (high - low) is rounded more than once.
    const double reach = low == 0 && high == 1 ? 0 : 0x1p-22 * (std::abs(low) + std::abs(high));
    return between(std::min(low, high) - reach, std::max(low, high) + reach, std::abs(high - low),
                   want.dtype());
  }
  if (node.op.starts_with("ai.onnx.RandomNormal") && is_real) {
    const double mean = number_attribute(node, "mean", 0);
    const double scale = std::abs(number_attribute(node, "scale", 1));
    const double reach = most_deviations * scale + 0x1p-22 * std::abs(mean);
    return between(mean - reach, mean + reach, scale, want.dtype());
  }
  if (inputs.empty() || !inputs[0] || want.size() == 0) return std::nullopt;
  const Tensor& x = inputs[0].value();
  if (node.op == "ai.onnx.Bernoulli" && x.size() == want.size()) return bernoulli(x);
  if (node.op == "ai.onnx.Multinomial" && x.shape().size() == 2 && x.size() > 0 &&
      want.shape().size() == 2 && want.shape()[0] == x.shape()[0]) {
    return multinomial(x, want.shape()[1]);
  }
  return std::nullopt;
}

Tensor nearest_draw(const Distribution& distribution, const Tensor& got, DType dtype) {
  return tabulate(dtype, got.shape(),
                  [&](std::int64_t i) { return distribution.nearest(i, got.get(i)); });
}

bool is_one_constant_by_no_chance(const Distribution& distribution, const Tensor& drawn) {
  double log_chance = 0;
  for (std::int64_t i = 0; i < drawn.size(); ++i) {
    if (drawn.get(i) != drawn.get(0)) return false;
    // A generator may have far fewer values than the dtype.
    log_chance += std::log(std::max(distribution.chance(i, drawn.get(i)), 1.0 / 128));
  }
  return log_chance < least_log_chance;
}

double scalar_input(const Tensors& inputs, std::size_t slot, double otherwise) {
  if (slot >= inputs.size() || !inputs[slot]) return otherwise;
  return inputs[slot].value().size() == 1 ? inputs[slot].value().get(0) : otherwise;
}

Followed follow_dropout(const Tensors& inputs, const Tensors& expected, const Tensors& got) {
  const Tensor& x = inputs[0].value();
  const auto fits = [&](const auto& output) { return !output || output->shape() == x.shape(); };
  if (!std::ranges::all_of(expected, fits)) return {expected};
  const double kept_share = 1 - scalar_input(inputs, 1, 0.5);
  const bool has_mask = expected.size() > 1 && expected[1];
  const Tensor& shown = got[has_mask ? 1 : 0].value();
  const Tensor mask =
      tabulate(DType::boolean, x.shape(), [&](std::int64_t i) { return shown.get(i) != 0; });

  Followed followed{expected};
  if (has_mask) followed.outputs[1] = mask;
  if (expected[0]) {
    const Tensor& y = got[0].value();
    followed.outputs[0] = tabulate(x.dtype(), x.shape(), [&](std::int64_t i) {
      if (mask.get(i) != 0) return x.get(i) / kept_share;
      // A dropped infinity is 0 if it is left out, and NaN if it is multiplied.
      const bool may_be_nan = !(std::abs(x.get(i) / kept_share) <= largest_of(x.dtype()));
      return y.get(i) == 0 || (may_be_nan && std::isnan(y.get(i))) ? y.get(i) : 0;
    });
  }
  // Without a mask, a zero of the input does not show whether it was kept.
  double kept = 0;
  double dropped = 0;
  for (std::int64_t i = 0; i < x.size(); ++i) {
    if (!has_mask && !(std::abs(x.get(i)) >= least_normal_of(x.dtype()))) continue;
    ++(mask.get(i) != 0 ? kept : dropped);
  }
  if (dropped == 0 && kept * std::log(kept_share) < least_log_chance) {
    followed.fault = "it drops nothing";
  } else if (kept == 0 && dropped * std::log1p(-kept_share) < least_log_chance) {
    followed.fault = "it drops everything";
  }
  return followed;
}

}  // namespace

bool is_random(const Problem& problem, const Tensors& inputs) {
  if (problem.nodes.size() != 1) return false;
  const std::string& op = problem.nodes.front().op;
  if (op == "ai.onnx.Dropout") {
    const double ratio = scalar_input(inputs, 1, 0.5);
    return scalar_input(inputs, 2, 0) != 0 && ratio > 0 && ratio < 1 && inputs[0] &&
           is_floating(inputs[0].value().dtype());
  }
  return op.starts_with("ai.onnx.Random") || op == "ai.onnx.Bernoulli" ||
         op == "ai.onnx.Multinomial";
}

Followed follow_random(const Node& node, const Tensors& inputs, const Tensors& expected,
                       const Tensors& got) {
  if (node.op == "ai.onnx.Dropout") return follow_dropout(inputs, expected, got);
  Followed followed{expected};
  if (expected.empty() || !expected[0]) return followed;
  const Tensor& want = expected[0].value();
  const auto distribution = distribution_of(node, inputs, want);
  if (!distribution) return followed;
  const Tensor& drawn =
      followed.outputs[0].emplace(nearest_draw(*distribution, got[0].value(), want.dtype()));
  const bool is_valid = drawn.size() > 0 && drawn.get(0) == got[0].value().get(0);
  if (is_valid && is_one_constant_by_no_chance(*distribution, drawn)) {
    followed.fault = "it is one constant, and not random";
  }
  return followed;
}

}  // namespace opgauge
