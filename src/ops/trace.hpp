// The values of some nodes as the reference works through them, and the errors that they may have.
#pragma once

#include "ops/definition.hpp"

namespace opgauge {

// Each list is by value number.
struct Trace {
  Operands operands;
  Tensors values;
  Tensors errors;
  std::optional<Precision> precision;
  Strain strain = Strain::none;
  std::optional<DType> stands_for;  // as in Call
  ProductHelper product_helper;

  Trace() = default;
  Trace(Problem problem, const Tensors& inputs);

  // Does nothing if the node's outputs are all there already.
  void evaluate(const Node& node);
  void find_errors(const Node& node);

 private:
  Call call_of(const Node& node) const;
};

}  // namespace opgauge
