#include "ops/default_budget.hpp"

#include <algorithm>
#include <cmath>

#include "ops/rounding.hpp"
#include "ops/tabulate.hpp"

namespace opgauge {
namespace {

// Of the finite magnitudes other than zero; 0 if there are none.
double magnitude_quantile(const Tensor& tensor, double share) {
  std::vector<double> magnitudes = tensor.parts().to_doubles();
  std::erase_if(magnitudes, [](double value) { return value == 0 || !std::isfinite(value); });
  if (magnitudes.empty()) return 0;
  const auto rank = static_cast<std::ptrdiff_t>(share * static_cast<double>(magnitudes.size() - 1));
  const auto chosen = magnitudes.begin() + rank;
  std::ranges::nth_element(magnitudes, chosen, {}, [](double value) { return std::abs(value); });
  return std::abs(*chosen);
}

// Nothing computes in a narrow float: such an output is the rounding of a value of a wider type.
DType type_before_rounding(const Tensors& inputs, DType output) {
  if (!is_narrow_float(output)) return part_of(output);
  DType type = DType::float32;
  for (const auto& input : inputs) {
    if (!input || !is_basic(input->dtype())) continue;
    if (epsilon_of(input->dtype()) > epsilon_of(type)) type = input->dtype();
  }
  return type;
}

// An FFT spreads the rounding of the largest result over all others.
bool is_transform(const Problem& problem) {
  return std::ranges::any_of(problem.nodes, [](const Node& node) {
    return node.op == "ai.onnx.DFT" || node.op == "ai.onnx.STFT";
  });
}

}  // namespace

// The floors cover elements whose terms cancel. They come from quantiles, so that a few large
// outputs cannot excuse all the small ones.
Budget default_budget(const Problem& problem, const Tensors& inputs, const Tensor& expected) {
  const std::optional<Precision> precision = problem.precision;
  if (!is_inexact(expected.dtype())) return {};
  double typical_input = 0;
  double typical_sum = 0;
  for (const auto& input : inputs) {
    if (!input || !is_inexact(input->dtype()) || expected.size() == 0) continue;
    const double median = magnitude_quantile(*input, 0.5);
    const double terms = static_cast<double>(input->size()) / static_cast<double>(expected.size());
    typical_input = std::max(typical_input, median);
    if (terms >= 4) typical_sum = std::max(typical_sum, median * std::sqrt(terms));
  }
  const double typical_output = magnitude_quantile(expected, 0.5);
  const double floor =
      std::max(magnitude_quantile(expected, 0.25), std::min(typical_output, typical_input));
  const DType dtype = type_before_rounding(inputs, expected.dtype());
  // Sums are kept in float32 at least. The cap is for reductions that are no sums, as a product.
  const double sum_epsilon = std::min(epsilon_of(dtype), epsilon_of(DType::float32));
  double sum_error = std::min(32 * sum_epsilon * typical_sum, typical_output / 128);
  if (is_transform(problem)) sum_error += 16 * sum_epsilon * magnitude_quantile(expected, 1);
  const double scale = (size_of(dtype) == 2 ? 4 : 32) * epsilon_of(dtype);

  // Rounded operands err as the terms of a sum do, and so by the outputs' spread, which is one and
  // a half medians.
  double narrowing = 0;
  if (precision) {
    const double roundoff = info_of(*precision).roundoff;
    const Arithmetic arithmetic(dtype, precision);
    const bool is_float32 = *precision == Precision::float32;
    if (arithmetic.narrows()) narrowing = (is_float32 ? 64 : 5) * roundoff;
    if (!arithmetic.narrows() && arithmetic.has_narrow_sums()) narrowing = 24 * roundoff;
  }

  const Tensor parts = expected.parts();
  const Tensor allowed = tabulate(DType::float64, parts.shape(), [&](std::int64_t i) {
    const double other_part = is_complex(expected.dtype()) ? parts.get(i ^ 1) : 0;
    const double size = std::max(std::abs(parts.get(i)), std::abs(other_part));
    if (!std::isfinite(size)) return scale * floor;
    return scale * (size + floor) + sum_error + narrowing * (size + 1.5 * typical_output);
  });
  if (is_narrow_float(expected.dtype())) return {Match::neighbour, allowed};
  return {Match::budget, with_final_rounding(allowed, parts)};
}

}  // namespace opgauge
