// A case being changed: its problem, and its inputs' values written out.
#pragma once

#include "cases/case.hpp"

namespace opgauge {

struct Draft {
  Draft(const Case& model, Tensors values);

  Problem problem;
  Tensors values;
  std::vector<std::optional<Domain>> domains;  // by input slot

  // Gives an input other values, and with them its dtype and shape. Strides that no longer fit go.
  void set_input(std::size_t slot, Tensor tensor);

  // Empty if the problem breaks its op's rules, or is too large to check at once.
  std::optional<Case> finish(const std::string& name) const;
};

}  // namespace opgauge
