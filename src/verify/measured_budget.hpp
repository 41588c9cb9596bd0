// The budget of one set of inputs, measured: the reference is run in a wider type, and then on
// inputs that are off by their roundoff. docs/budgets.md explains it.
#pragma once

#include <memory>

#include "verify/compare.hpp"
#include "verify/conditions.hpp"
#include "verify/sensitivity.hpp"

namespace opgauge {

class MeasuredBudget {
 public:
  // `slots` are the outputs whose budget nobody has stated. Stored outputs have no alternative.
  MeasuredBudget(std::shared_ptr<Sensitivity> sensitivity, Tensors inputs, Tensors expected,
                 const std::vector<std::size_t>& slots, Conditions conditions, bool is_stored);

  // Measures more, at the cost of more runs of the reference. False if that could change nothing.
  // `is_far_off` says that most of an answer misses the present budget by far.
  bool refine(bool is_far_off);
  // Enters what has been measured so far.
  void apply(std::vector<Criterion>& criteria) const;
  // False once it is clear that only the default budget will serve.
  bool can_measure(std::size_t slot) const;
  // True if some output turns out to be data movement, which `apply` then makes exact.
  bool find_movement();

 private:
  struct Output {
    std::size_t slot = 0;
    std::vector<double> squares;  // of each part's deviations; of an integer, the largest one
    int runs = 0;
    std::optional<Tensor> error;
    std::optional<Tensor> alternative;
    std::optional<Tensor> unjudged;
    bool is_exact = false;
  };

  bool begin();
  void widen_integers();
  double amplitude_for(DType dtype) const;
  Roundings roundings() const;
  Tensor perturbed(const Tensor& input, bool by_value, std::uint64_t seed) const;
  std::optional<Tensors> run_perturbed(bool by_value);
  void sample(int run_count);
  Tensor real_error(const Output& output) const;
  bool is_noise(const Output& output) const;
  void allow_for_reference();

  std::shared_ptr<Sensitivity> sensitivity_;
  Tensors inputs_;
  Tensors expected_;
  Conditions conditions_;
  bool is_stored_;
  std::vector<Output> outputs_;
  Retype retype_ = nullptr;
  Tensors centre_;                // the outputs in the wider types
  std::optional<Tensors> plain_;  // those in no type narrower than float32
  double terms_ = 1;
  double absolute_noise_ = 0;
  int level_ = 0;
  std::uint64_t runs_ = 0;
  bool is_void_ = false;
};

}  // namespace opgauge
