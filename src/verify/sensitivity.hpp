// What running a reference on other values tells of an op whose arithmetic opgauge does not know.
// Each thing is found out once for a case, on its own inputs, and only when it is asked for.
#pragma once

#include <functional>

#include "core/problem.hpp"

namespace opgauge {

// Empty where the reference cannot do it.
using Compute = std::function<std::optional<Tensors>(const Problem&, const Tensors& inputs)>;

// Each gives the dtype that takes another's place. They leave other kinds of dtype alone.
using Retype = DType (*)(DType);
DType as_it_is(DType dtype);
DType as_float32(DType dtype);
DType as_float64(DType dtype);
DType as_int64(DType dtype);

Problem retyped(Problem problem, Retype retype);
Tensors retyped(Tensors tensors, Retype retype);

// True if the output is zero but for roundings, as the gradient of a bias that a norm takes away.
bool is_rounding_noise(const Tensor& output, const Tensor& widened);

// True if a sample of the output's values are all zero or values of an input of its dtype.
bool may_be_copied(const Tensor& output, const Tensors& inputs);

class Sensitivity {
 public:
  Sensitivity(Problem problem, Tensors inputs, Tensors expected, Compute compute)
      : problem_(std::move(problem)),
        inputs_(std::move(inputs)),
        expected_(std::move(expected)),
        compute_(std::move(compute)) {}

  const Problem& problem() const { return problem_; }

  // Empty too if the outputs' shapes are not those of `like`.
  std::optional<Tensors> compute(const Tensors& inputs, Retype retype, const Tensors& like,
                                 std::optional<Roundings> roundings = {}) const;

  // The widest types in which the reference still gives the expected outputs. Null if it never
  // does: it is random, or stored outputs follow other rules.
  Retype widening();
  // Its outputs in those types. Only if there is a widening.
  const Tensors& widened_outputs();
  // Whether it can add these to its steps on the case's own inputs. Only if there is a widening.
  bool takes(const Roundings& roundings);
  bool is_own(const Tensors& inputs) const;

  // About how many elements of one input an element of the output depends on; at least 1.
  double terms(std::size_t slot);
  // True if the output holds nothing but copies, from each of the floating-point inputs.
  bool only_moves(std::size_t slot);

 private:
  std::vector<double> count_terms();

  Problem problem_;
  Tensors inputs_;
  Tensors expected_;
  Compute compute_;
  std::optional<Retype> widening_;
  Tensors widened_outputs_;
  std::optional<bool> takes_roundings_;
  std::vector<double> terms_;
  std::map<std::size_t, bool> only_moves_;
};

}  // namespace opgauge
