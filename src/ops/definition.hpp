// What an op's folder gives to the registry. Callers outside src/ops use graph.hpp.
#pragma once

#include "ops/graph.hpp"
#include "ops/op.hpp"
#include "ops/rounding.hpp"

namespace opgauge {

// One node with its values. Each list has a slot for every operand in the op's schema.
struct Call {
  const Node& node;
  Operands operands;  // the inputs' layouts
  Tensors inputs;
  // How far an engine's inputs may already be off, as float64. An arithmetic node earlier in a
  // fused problem sets one, and so does a narrower precision.
  Tensors input_errors;
  std::optional<Precision> precision;
  Strain strain = Strain::none;

  Arithmetic on(DType dtype) const { return {dtype, precision, strain}; }
};

// All but the schema may be left out; see Facet.
struct Definition {
  OpSchema schema;
  // Checks operands and attributes, and gives the layout of every output, requested or not.
  std::vector<Layout> (*infer)(const Node& node, const Operands& inputs) = nullptr;
  // At least the requested outputs. The caller rounds them to the inferred dtypes.
  Tensors (*evaluate)(const Call& call) = nullptr;
  // For floating-point outputs; all others must be equal.
  Match match = Match::budget;
  // The allowed error of each output, as float64, apart from the final rounding to its dtype.
  // An op that does no arithmetic is asked only to carry call.input_errors through.
  Tensors (*budget)(const Call& call, const Tensors& outputs) = nullptr;

  double (*flops)(const Node& node, const Operands& inputs) = nullptr;
  // How many elements of the first input matter, if not all.
  std::int64_t (*elements_read)(const Node& node, const Operands& inputs) = nullptr;
  // Replace the general redraws of the first input, where its values decide the work.
  std::optional<Tensor> (*redraw_same_work)(const Call& call, std::uint64_t seed) = nullptr;
  std::optional<Tensor> (*redraw_probing)(const Call& call, std::uint64_t seed) = nullptr;

  bool has(Facet facet) const;
};

// For Definition::flops: a fixed number for each element of the first input.
template <int Flops>
double flops_per_element(const Node&, const Operands& inputs) {
  return Flops * static_cast<double>(element_count(inputs[0].value().layout.shape));
}

// Null for an op that opgauge does not know.
const Definition* find_definition(std::string_view op);

}  // namespace opgauge
