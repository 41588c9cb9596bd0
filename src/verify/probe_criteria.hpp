// Eases a probe's criteria, so that it accuses no honest kernel.
#pragma once

#include "verify/compare.hpp"
#include "verify/conditions.hpp"

namespace opgauge {

// What the kernel's answer to the case's own inputs tells of one output.
struct OwnAnswer {
  double typical_budget = 0;
  // Under a tolerance: how many budgets it used, and its largest error over the largest value.
  double budgets_used = 0;
  double relative_error = 0;
  bool is_trivial = false;
  bool is_of_known_op = false;
  bool is_measured = false;  // its budget can be, should an answer need that
};

// Zeros, one constant or a copy of an input, where the expected output is not that.
bool is_trivial(const Tensor& got, const Tensor& want, const Tensors& inputs);

OwnAnswer measure_answer(const Tensor& got, const Tensor& want, const Criterion& criterion,
                         const Tensors& inputs);

// False if the outputs show that the op computes with the -inf in `masked`, and does not leave it
// out.
bool gives_masks_a_meaning(const Tensor& masked, const Tensors& expected);

// The case's tolerance was written for its own values. On a probe it becomes slack, unless
// `ignores_tolerance`.
void ease_for_probe(Criterion& criterion, const Tensor& want, const Conditions& conditions,
                    const OwnAnswer& own, bool ignores_tolerance);

}  // namespace opgauge
