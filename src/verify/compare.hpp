// Judges one output against the expected one.
#pragma once

#include <algorithm>
#include <functional>
#include <string>

#include "cases/case.hpp"
#include "device/compare.hpp"
#include "ops/graph.hpp"

namespace opgauge {

// What a probe's values allow beyond the budget.
struct Slack {
  double factor = 1;
  double absolute = 0;
  double relative = 0;
  bool may_lean = false;  // most elements of a narrow float may be its next value
};

struct Criterion {
  Budget budget;
  std::optional<Tolerance> tolerance;  // replaces the budget; integers are exact all the same
  bool any_integer_dtype = false;      // indices are compared by value
  // If set, it finds the largest error share; the host then only describes a mismatch.
  std::function<double(const Tensor& got, const ElementRule& rule)> device_validator;
  // For drawn inputs: a tolerance written for the case's own values may be too tight for others.
  bool budget_suffices = false;
  // Of an output that is updated in place: true for each part that must keep its bits.
  std::optional<Tensor> untouched;
  // True for each part on which any answer will do.
  std::optional<Tensor> unjudged;
  // The parts of another right answer, of the same dtype: the reference's, from a wider type.
  std::optional<Tensor> alternative;
  // Float64, one for each part. It raises the budget where it is larger, and integers have it too.
  std::optional<Tensor> measured_error;
  Slack slack;

  // By the budget, and not by the tolerance. `size` is the expected part's magnitude.
  double allowed_error(std::int64_t index, double size) const {
    const auto& stated = budget.allowed_error;
    const double allowed = std::max(stated ? stated->data<double>()[index] : 0,
                                    measured_error ? measured_error->data<double>()[index] : 0);
    return slack.factor * allowed + slack.absolute + slack.relative * size;
  }
};

struct Comparison {
  std::string mismatch;  // empty if the output is right
  double budget_used = 0;
  std::int64_t wrong_count = 0;
  std::vector<std::int64_t> worst;  // flat indices of the worst few wrong elements
};

Comparison compare_output(const Tensor& got, const Tensor& want, const Criterion& criterion);

// These take real tensors; give them the parts of complex ones.
bool is_wrong_element(const Tensor& got, const Tensor& want, std::int64_t index,
                      const Criterion& criterion);
double relative_rms(const Tensor& got, const Tensor& want);
std::string element_text(const Tensor& tensor, std::int64_t index);

// One per output slot. A reference's own `allowed_errors` replace the default budget.
std::vector<Criterion> criteria_for(const Case& the_case, const Tensors& inputs,
                                    const Tensors& expected, const Tensors& allowed_errors = {},
                                    Strain strain = Strain::none);
// The same, from the op's error_budgets.
std::vector<Criterion> criteria_from(std::vector<Budget> budgets, const Case& the_case,
                                     const Tensors& expected, const Tensors& allowed_errors);

// Then no criterion can fault them.
bool are_identical(const Tensors& got, const Tensors& want);

// All requested outputs; the mismatch is that of the first wrong one, and names it.
struct OutputsComparison : Comparison {
  std::size_t slot = 0;
};
OutputsComparison compare_outputs(const Problem& problem, const Tensors& got, const Tensors& want,
                                  const std::vector<Criterion>& criteria);
// The same for their dtypes, and for the shapes that the problem fixes; no value is looked at.
OutputsComparison compare_forms(const Problem& problem, const Tensors& got, const Tensors& want,
                                const std::vector<Criterion>& criteria);

}  // namespace opgauge
