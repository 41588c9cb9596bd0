#include "verify/probe_criteria.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#include "core/median.hpp"
#include "ops/tabulate.hpp"
#include "verify/magnitudes.hpp"

namespace opgauge {
namespace {

// A kernel may overflow a little sooner than the reference. Types with no infinity saturate.
double end_of_range(DType dtype) {
  return largest_of(dtype) / (is_narrow_float(dtype) ? 1 : 2);
}

bool is_constant(const Tensor& values) {
  for (std::int64_t i = 1; i < values.size(); ++i) {
    if (values.get(i) != values.get(0)) return false;
  }
  return values.size() > 1 || (values.size() == 1 && values.get(0) == 0);
}

bool has_same_bytes(const Tensor& a, const Tensor& b) {
  return a.dtype() == b.dtype() && a.size() == b.size() &&
         std::memcmp(a.data(), b.data(), a.bytes()) == 0;
}

double median_budget(const Criterion& criterion, std::int64_t size) {
  std::vector<double> budgets;
  for (std::int64_t i = 0; i < size; i += size / 1024 | 1) {
    const double allowed = criterion.allowed_error(i, 0);
    if (allowed > 0 && std::isfinite(allowed)) budgets.push_back(allowed);
  }
  return median_or_zero(std::move(budgets));
}

}  // namespace

bool is_trivial(const Tensor& got, const Tensor& want, const Tensors& inputs) {
  if (has_same_bytes(got, want)) return false;
  return is_constant(got.parts()) || std::ranges::any_of(inputs, [&](const auto& input) {
           return input && has_same_bytes(got, *input);
         });
}

OwnAnswer measure_answer(const Tensor& got, const Tensor& want, const Criterion& criterion,
                         const Tensors& inputs) {
  if (!is_inexact(want.dtype())) return {};
  const Tensor wanted = want.parts();
  OwnAnswer own{median_budget(criterion, wanted.size())};
  if (!criterion.tolerance || got.shape() != want.shape()) return own;
  own.is_trivial = is_trivial(got, want, inputs);
  const Tensor given = got.parts();
  const double largest = largest_size_in(wanted, end_of_range(wanted.dtype()));
  for (std::int64_t i = 0; i < wanted.size(); ++i) {
    const double error = std::abs(given.get(i) - wanted.get(i));
    if (!(error > 0) || std::isinf(error)) continue;
    own.budgets_used = std::max(own.budgets_used, error / criterion.allowed_error(i, 0));
    own.relative_error = std::max(own.relative_error, error / largest);
  }
  return own;
}

bool gives_masks_a_meaning(const Tensor& masked, const Tensors& expected) {
  const auto is_left_out = [&](const Tensor& output, std::int64_t i) {
    // As a log-softmax marks them. A running sum does so too, but only for a trailing run.
    return output.size() == masked.size() && output.get(i) == -INFINITY &&
           std::isinf(masked.get(i)) && std::isinf(masked.get(0));
  };
  for (const auto& output : expected) {
    if (!output || !is_floating(output->dtype())) continue;
    for (std::int64_t i = 0; i < output->size(); ++i) {
      if (!std::isfinite(output->get(i)) && !is_left_out(*output, i)) return false;
    }
  }
  return true;
}

void ease_for_probe(Criterion& criterion, const Tensor& want, const Conditions& conditions,
                    const OwnAnswer& own, bool ignores_tolerance) {
  const std::optional<Tolerance> tolerance = std::exchange(criterion.tolerance, std::nullopt);
  if (!is_inexact(want.dtype())) return;
  const Tensor parts = want.parts();
  const bool is_exact = !criterion.budget.allowed_error;
  const std::optional<Tensor> open = criterion.unjudged;
  const double end = end_of_range(parts.dtype());
  criterion.unjudged = tabulate(DType::boolean, parts.shape(), [&](std::int64_t i) {
    if (open && open->data<bool>()[i]) return true;
    if (is_exact) return false;
    // Of a row that is all masked, some give zeros and some NaN.
    return !(std::abs(parts.get(i)) <= end) || (conditions.masks && parts.get(i) == 0);
  });

  // The default budget of 16 bits would hide a tenth of the answer here. The measured one follows.
  if (auto& allowed = criterion.budget.allowed_error;
      allowed && own.is_measured && size_of(parts.dtype()) == 2) {
    const Tensor whole = *allowed;
    allowed =
        tabulate(DType::float64, whole.shape(), [&](std::int64_t i) { return whole.get(i) / 2; });
  }

  const double largest = conditions.spills || tolerance ? largest_size_in(parts, end) : 0;
  Slack& slack = criterion.slack;
  slack.may_lean = true;
  if (!is_exact) {
    // A coherent budget is the worst case already, and a 16-bit one has little room to spare.
    if (conditions.strain != Strain::coherent) {
      slack.factor = size_of(parts.dtype()) > 2 ? 3 : own.is_of_known_op ? 2 : 1;
    }
    // What was negligible on the case's own values is so here, as in 1 - 2 / (exp(2x) + 1).
    if (!own.is_of_known_op) slack.absolute = own.typical_budget;
    if (conditions.spills) slack.absolute += 64 * working_roundoff(parts.dtype()) * largest;
  }
  if (!tolerance || ignores_tolerance) return;
  // The kernel approximates, and may do so here as much as it does there.
  const double most = std::max(8.0, 0x1p-11 / epsilon_of(parts.dtype()));
  slack.factor *= std::clamp(8 * own.budgets_used, 1.0, most);
  slack.absolute += 3 * tolerance->absolute + 8 * tolerance->rms.value_or(0) * rms_of(parts, end) +
                    std::min(8 * own.relative_error, 0.25) * largest;
  slack.relative = 3 * tolerance->relative;
  if (criterion.budget.match == Match::bits) criterion.budget.match = Match::value;
}

}  // namespace opgauge
