// LogSoftmax.
#include <cmath>

#include "ops/reduction/lanes.hpp"
#include "ops/softmax/softmax.hpp"

namespace opgauge {
namespace {

struct LogSum {
  double highest = -HUGE_VAL;
  double logarithm = 0;  // of the sum of exp(x - highest)

  LogSum(const Tensor& x, Lanes::Indices lane) {
    for (const std::int64_t i : lane) highest = std::max(highest, x.get(i));
    double sum = 0;
    for (const std::int64_t i : lane) sum += std::exp(x.get(i) - highest);
    logarithm = std::log(sum);
  }
};

Lanes log_softmax_lanes(const Call& call) {
  const auto [outer, extent, inner] = softmax_geometry(call.node, call.operands);
  return {{outer, extent, inner}, {1}};
}

Tensors evaluate_log_softmax(const Call& call) {
  const Tensor& x = call.input(0);
  Tensor y = Tensor::uninitialized(x.dtype(), x.shape());
  log_softmax_lanes(call).for_each([&](std::int64_t, Lanes::Indices lane) {
    const LogSum total(x, lane);
    for (const std::int64_t i : lane) y.set(i, x.get(i) - total.highest - total.logarithm);
  });
  return {y};
}

Tensors log_softmax_budget(const Call& call, const Tensors&) {
  const Tensor& x = call.input(0);
  const Arithmetic arithmetic = call.on(x.dtype());
  const double working = working_roundoff(arithmetic);
  const double stored = storage_roundoff(arithmetic);
  Tensor errors = Tensor::uninitialized(DType::float64, x.shape());
  log_softmax_lanes(call).for_each([&](std::int64_t, Lanes::Indices lane) {
    const LogSum total(x, lane);
    // Kernels may add the highest value to the logarithm first, and take both off at once.
    double shared = SumError(arithmetic, std::ssize(lane))(1, 1) + 2 * stored +
                    (8 * working + stored) * total.logarithm +
                    2 * working * std::abs(total.highest);
    for (const std::int64_t i : lane) {
      const double weight = std::exp(x.get(i) - total.highest - total.logarithm);
      if (weight > 0) shared += 2 * weight * call.error_at(0, i);
    }
    for (const std::int64_t i : lane) {
      errors.set(i, shared + stored * (total.highest - x.get(i)) + call.error_at(0, i));
    }
  });
  return {errors};
}

}  // namespace

Definition log_softmax_definition() {
  return {.schema = onnx_op("LogSoftmax"),
          .infer = infer_softmax,
          .evaluate = evaluate_log_softmax,
          .budget = log_softmax_budget,
          .flops = flops_per_element<5>};
}

}  // namespace opgauge
