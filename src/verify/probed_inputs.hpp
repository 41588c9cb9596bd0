// What a probe may do to each input of a case.
#pragma once

#include "cases/case.hpp"

namespace opgauge {

struct ProbedInput {
  enum class Kind {
    real,
    setting,         // a few stored numbers beside larger tensors, such as a learning rate
    integer,         // free to take any value of its domain
    stored_integer,  // may hold indices, so its rows only change places
    key,             // only equality and order count
    mask,
  };

  std::size_t number = 0;  // as make_inputs counts
  Kind kind = Kind::real;
  Tensor own;
  Domain domain;
  bool is_weight = false;
  bool may_be_infinite = false;
  bool is_of_known_op = false;
  bool is_bounded = false;  // the case says which integers it may hold
};

// Those that may vary, in the order of their numbers.
std::vector<ProbedInput> probed_inputs(const Case& the_case, const Tensors& own_values);

}  // namespace opgauge
