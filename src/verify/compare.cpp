#include "verify/compare.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <mutex>

#include "core/parallel.hpp"
#include "core/small_float.hpp"
#include "ops/op.hpp"
#include "ops/rounding.hpp"
#include "ops/tabulate.hpp"

namespace opgauge {
namespace {

constexpr std::size_t shown_elements = 3;

double share_of(double error, double allowed) {
  return error == 0 ? 0 : allowed > 0 ? error / allowed : INFINITY;
}

bool same_integer(const Tensor& got, const Tensor& want, std::int64_t index) {
  // A fill pattern is true as well, so only the expected byte or a plain 1 may stand for true.
  if (want.dtype() == DType::boolean && got.data<std::uint8_t>()[index] > 1) {
    return got.same_bits(want, index);
  }
  const std::int64_t value = got.get_integer(index);
  const bool signs_agree =
      value >= 0 || is_signed_integer(got.dtype()) == is_signed_integer(want.dtype());
  return value == want.get_integer(index) && signs_agree;
}

// Of a narrow float: no value of the type lies between the two.
bool are_neighbours(const Tensor& got, const Tensor& want, std::int64_t index) {
  const std::uint64_t sign = sign_bit_of(info_of(want.dtype()));
  const auto place_of = [&](const Tensor& tensor) {
    const std::uint8_t bits = tensor.data<std::uint8_t>()[index];
    const int magnitude = static_cast<int>(bits & ~sign);
    return (bits & sign) != 0 ? -magnitude : magnitude;
  };
  return std::abs(place_of(got) - place_of(want)) <= 1;
}

double share_against(const Tensor& got, const Tensor& want, std::int64_t index,
                     const Criterion& criterion) {
  if (!is_floating(want.dtype())) {
    if (same_integer(got, want, index)) return 0;
    const double distance = std::max(1.0, std::abs(got.get(index) - want.get(index)));
    const auto covers = [&](const auto& error) { return error && distance <= error->get(index); };
    return covers(criterion.measured_error) || covers(criterion.budget.allowed_error) ? 0
                                                                                      : INFINITY;
  }
  const auto& tolerance = criterion.tolerance;
  const double a = got.get(index);
  const double b = want.get(index);
  if (std::isnan(b) && std::isnan(a) && (tolerance || criterion.budget.match != Match::bits)) {
    return 0;
  }
  if (!tolerance && criterion.budget.match == Match::bits) {
    return got.same_bits(want, index) ? 0 : INFINITY;
  }
  const auto& allowed = criterion.budget.allowed_error;
  if (a == b || (!tolerance && allowed && std::isinf(allowed->data<double>()[index]))) return 0;
  if (!std::isfinite(a) || !std::isfinite(b)) return INFINITY;
  if (tolerance && tolerance->rms) return 0;
  if (tolerance) {
    return share_of(std::abs(a - b), tolerance->absolute + tolerance->relative * std::abs(b));
  }
  const double share = share_of(std::abs(a - b), criterion.allowed_error(index, std::abs(b)));
  if (criterion.budget.match != Match::neighbour || share <= 1) return share;
  return are_neighbours(got, want, index) ? 1 : share;
}

// The element's error over what is allowed: above 1 is wrong.
double error_share(const Tensor& got, const Tensor& want, std::int64_t index,
                   const Criterion& criterion) {
  if (criterion.untouched && criterion.untouched->data<bool>()[index]) {
    return got.same_bits(want, index) ? 0 : INFINITY;
  }
  if (criterion.unjudged && criterion.unjudged->data<bool>()[index]) return 0;
  const double share = share_against(got, want, index, criterion);
  if (share == 0 || !criterion.alternative) return share;
  return std::min(share, share_against(got, *criterion.alternative, index, criterion));
}

// Only a value near the middle between two of a narrow float's can honestly go either way.
std::string other_rounding(const Tensor& got, const Tensor& want, const Criterion& criterion) {
  std::int64_t count = 0;
  for (std::int64_t i = 0; i < want.size(); ++i) {
    if (criterion.unjudged && criterion.unjudged->data<bool>()[i]) continue;
    if (criterion.alternative && got.get(i) == criterion.alternative->get(i)) continue;
    if (got.get(i) != want.get(i) && !std::isnan(want.get(i))) ++count;
  }
  if (count <= 4 + want.size() / 4) return "";
  return fmt::format(
      "{} of {} elements are off by one step of {}, too many for near ties: it "
      "does not round to nearest",
      count, want.size(), name_of(want.dtype()));
}

std::string coordinates_text(const Shape& shape, std::int64_t index) {
  Shape coordinates(shape.size());
  for (std::size_t axis = shape.size(); axis-- > 0; index /= shape[axis]) {
    coordinates[axis] = index % shape[axis];
  }
  return format_shape(coordinates);
}

// The wrong elements of a range, or of several merged.
struct Findings {
  double largest_share = 0;
  std::int64_t count = 0;
  std::vector<std::pair<double, std::int64_t>> worst;  // negated share and index, ascending

  void keep(std::pair<double, std::int64_t> element) {
    if (worst.size() == shown_elements && !(element < worst.back())) return;
    worst.insert(std::ranges::upper_bound(worst, element), element);
    worst.resize(std::min(worst.size(), shown_elements));
  }
};

Findings find_wrong_elements(const Tensor& got, const Tensor& want, const Criterion& criterion) {
  Findings all;
  std::mutex mutex;
  const bool is_plain = is_floating(want.dtype()) && !criterion.tolerance && !criterion.untouched &&
                        criterion.budget.match == Match::budget;
  parallel_ranges(want.size(), 1 << 16, [&](std::int64_t begin, std::int64_t end) {
    Findings part;
    for (std::int64_t i = begin; i < end; ++i) {
      // Nearly all are within the share of their budget that another has used, and change nothing.
      const double expected = is_plain ? want.get(i) : NAN;
      if (std::isfinite(expected) && part.largest_share <= 1 &&
          std::abs(got.get(i) - expected) <
              part.largest_share * criterion.allowed_error(i, std::abs(expected))) {
        continue;
      }
      const double share = error_share(got, want, i, criterion);
      part.largest_share = std::max(part.largest_share, share);
      if (share <= 1) continue;
      ++part.count;
      part.keep({-share, i});
    }
    const std::lock_guard lock(mutex);
    all.largest_share = std::max(all.largest_share, part.largest_share);
    all.count += part.count;
    for (const auto& element : part.worst) all.keep(element);
  });
  return all;
}

ElementRule element_rule(const Criterion& criterion) {
  if (const auto& tolerance = criterion.tolerance) {
    return {.absolute = tolerance->absolute, .relative = tolerance->relative};
  }
  if (criterion.budget.match == Match::budget) {
    return {.allowed_error = criterion.budget.allowed_error};
  }
  return {.by_bits = criterion.budget.match == Match::bits};
}

// Any output of an unknown op may be.
bool may_be_index(const Problem& problem, std::size_t slot) {
  const int value = static_cast<int>(problem.inputs.size() + slot);
  return role_of(problem, value).value_or(Role::index) == Role::index;
}

std::string wrong_form(const Tensor& got, const Tensor& want, const Criterion& criterion,
                       bool shape_counts) {
  const bool are_indices =
      criterion.any_integer_dtype && is_integer(got.dtype()) && is_integer(want.dtype());
  if (got.dtype() != want.dtype() && !are_indices) {
    return fmt::format("wrong dtype: {}, expected {}", name_of(got.dtype()), name_of(want.dtype()));
  }
  if (!shape_counts || got.shape() == want.shape()) return "";
  return fmt::format("wrong shape: {}, expected {}", format_shape(got.shape()),
                     format_shape(want.shape()));
}

// The harness adds the output's own rounding, and what a narrower precision allows.
Budget stated_budget(const Tensor& stated, const Tensor& expected, const Budget& otherwise,
                     bool has_precision) {
  const Tensor parts = expected.parts();
  const std::int64_t per_element = is_complex(expected.dtype()) ? 2 : 1;
  const Tensor allowed = tabulate(DType::float64, parts.shape(), [&](std::int64_t i) {
    const bool adds = has_precision && otherwise.allowed_error;
    return stated.get(i / per_element) + (adds ? otherwise.allowed_error->get(i) : 0);
  });
  if (is_narrow_float(expected.dtype())) return {Match::neighbour, allowed};
  return {Match::budget, with_final_rounding(allowed, parts)};
}

}  // namespace

bool is_wrong_element(const Tensor& got, const Tensor& want, std::int64_t index,
                      const Criterion& criterion) {
  return !(error_share(got, want, index, criterion) <= 1);
}

double relative_rms(const Tensor& got, const Tensor& want) {
  long double error = 0;
  long double size = 0;
  for (std::int64_t i = 0; i < want.size(); ++i) {
    const long double expected = want.get(i);
    if (!std::isfinite(expected)) continue;
    error += (got.get(i) - expected) * (got.get(i) - expected);
    size += expected * expected;
  }
  return error == 0 ? 0 : static_cast<double>(std::sqrt(error / size));
}

std::string element_text(const Tensor& tensor, std::int64_t index) {
  if (tensor.dtype() == DType::boolean) return fmt::to_string(tensor.data<std::uint8_t>()[index]);
  if (tensor.dtype() == DType::uint64) return fmt::to_string(tensor.data<std::uint64_t>()[index]);
  if (!is_floating(tensor.dtype())) return fmt::to_string(tensor.get_integer(index));
  const double value = tensor.get(index);
  if (std::isnan(value)) return "NaN";
  return tensor.dtype() == DType::float64 ? fmt::to_string(value)
                                          : fmt::to_string(static_cast<float>(value));
}

Comparison compare_output(const Tensor& got, const Tensor& want, const Criterion& criterion) {
  if (std::string form = wrong_form(got, want, criterion, true); !form.empty()) {
    return {std::move(form), INFINITY};
  }
  if (is_complex(want.dtype())) {
    Criterion of_parts = criterion;
    of_parts.device_validator = nullptr;
    Comparison by_parts = compare_output(got.parts(), want.parts(), of_parts);
    for (std::int64_t& index : by_parts.worst) index /= 2;
    return by_parts;
  }
  const bool suits_device = is_basic(got.dtype()) && is_basic(want.dtype()) &&
                            !criterion.untouched &&
                            !(criterion.tolerance && criterion.tolerance->rms);
  if (criterion.device_validator && suits_device) {
    const double share = criterion.device_validator(got, element_rule(criterion));
    if (share <= 1) return {"", share};
  }
  if (got.dtype() == want.dtype() && std::memcmp(got.data(), want.data(), want.bytes()) == 0)
    return {};

  const Findings findings = find_wrong_elements(got, want, criterion);
  Comparison result{"", findings.largest_share, findings.count};
  if (findings.count > 0) {
    result.mismatch = fmt::format("{} of {} elements differ", findings.count, want.size());
    if (std::isfinite(result.budget_used)) {
      result.mismatch +=
          fmt::format(", by up to {:.3g} times the error budget", result.budget_used);
    }
    for (const auto& [negated_share, index] : findings.worst) {
      result.worst.push_back(index);
      result.mismatch +=
          fmt::format("; at {} got {}, expected {}", coordinates_text(want.shape(), index),
                      element_text(got, index), element_text(want, index));
    }
    const auto& untouched = criterion.untouched;
    if (untouched && untouched->data<bool>()[result.worst.front()]) {
      result.mismatch +=
          "; the reference leaves the first of these as it was, so its bits must stay";
    }
  } else if (!criterion.tolerance && criterion.budget.match == Match::neighbour &&
             !criterion.slack.may_lean) {
    result.mismatch = other_rounding(got, want, criterion);
  } else if (criterion.tolerance && criterion.tolerance->rms) {
    const double rms =
        std::min(relative_rms(got, want), relative_rms(got, criterion.alternative.value_or(want)));
    result.budget_used = share_of(rms, *criterion.tolerance->rms);
    if (!(result.budget_used <= 1)) {
      result.mismatch = fmt::format("the relative RMS error is {:.3g}, and {:g} is allowed", rms,
                                    *criterion.tolerance->rms);
    }
  }
  return result;
}

std::vector<Criterion> criteria_for(const Case& the_case, const Tensors& inputs,
                                    const Tensors& expected, const Tensors& allowed_errors,
                                    Strain strain) {
  return criteria_from(error_budgets(the_case.problem, inputs, expected, strain), the_case,
                       expected, allowed_errors);
}

bool are_identical(const Tensors& got, const Tensors& want) {
  return std::ranges::equal(got, want, [](const auto& a, const auto& b) {
    if (!a || !b) return !a && !b;
    return a->dtype() == b->dtype() && a->shape() == b->shape() &&
           std::memcmp(a->data(), b->data(), b->bytes()) == 0;
  });
}

std::vector<Criterion> criteria_from(std::vector<Budget> budgets, const Case& the_case,
                                     const Tensors& expected, const Tensors& allowed_errors) {
  std::vector<Criterion> criteria(expected.size());
  for (std::size_t slot = 0; slot < expected.size(); ++slot) {
    if (!expected[slot]) continue;
    if (slot < allowed_errors.size() && allowed_errors[slot] &&
        is_inexact(expected[slot]->dtype())) {
      budgets[slot] = stated_budget(*allowed_errors[slot], *expected[slot], budgets[slot],
                                    the_case.problem.precision.has_value());
    }
    criteria[slot] = {std::move(budgets[slot]), the_case.expectations[slot].tolerance,
                      may_be_index(the_case.problem, slot)};
  }
  return criteria;
}

OutputsComparison compare_outputs(const Problem& problem, const Tensors& got, const Tensors& want,
                                  const std::vector<Criterion>& criteria) {
  double budget_used = 0;
  for (std::size_t slot = 0; slot < want.size(); ++slot) {
    if (!want[slot]) continue;
    OutputsComparison result{slot < got.size() && got[slot]
                                 ? compare_output(*got[slot], *want[slot], criteria[slot])
                                 : Comparison{"missing", INFINITY},
                             slot};
    if (result.wrong_count > 0 && criteria[slot].tolerance && criteria[slot].budget_suffices) {
      Criterion by_budget = criteria[slot];
      by_budget.tolerance.reset();
      result = {compare_output(*got[slot], *want[slot], by_budget), slot};
    }
    if (!result.mismatch.empty()) {
      result.mismatch =
          fmt::format("output '{}': {}", problem.outputs[slot]->name, result.mismatch);
      return result;
    }
    budget_used = std::max(budget_used, result.budget_used);
  }
  return {{"", budget_used}};
}

OutputsComparison compare_forms(const Problem& problem, const Tensors& got, const Tensors& want,
                                const std::vector<Criterion>& criteria) {
  for (std::size_t slot = 0; slot < want.size(); ++slot) {
    if (!want[slot]) continue;
    const Operand& output = problem.outputs[slot].value();
    const std::string form =
        slot < got.size() && got[slot]
            ? wrong_form(*got[slot], *want[slot], criteria[slot], output.layout.is_known())
            : "missing";
    if (!form.empty()) return {{fmt::format("output '{}': {}", output.name, form), INFINITY}, slot};
  }
  return {};
}

}  // namespace opgauge
