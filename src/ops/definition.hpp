// What an op's folder gives to the registry. Callers outside src/ops use graph.hpp.
#pragma once

#include <functional>

#include "ops/graph.hpp"
#include "ops/op.hpp"
#include "ops/product_helper.hpp"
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
  // Inside a composite op all reals are held as float64, and stand for values of this dtype.
  std::optional<DType> stands_for;
  ProductHelper product_helper;

  Arithmetic on(DType dtype) const { return {stands_for.value_or(dtype), precision, strain}; }
  const Tensor& input(std::size_t slot) const { return inputs.at(slot).value(); }
  bool has(std::size_t slot) const { return slot < inputs.size() && inputs[slot]; }
  double error_at(std::size_t slot, std::int64_t index) const {
    const auto& errors = input_errors[slot];
    return errors ? errors->get(index) : 0;
  }
};

template <class Result>
using OfLayouts = std::function<Result(const Node& node, const Operands& inputs)>;
using Evaluate = std::function<Tensors(const Call& call)>;

// All but the schema may be left out; see Facet.
struct Definition {
  // For an op in onnx_schemas.json only the name is written, and of the operands those that are
  // more than plain data, with `optional` left alone.
  OpSchema schema;
  // Checks operands and attributes, and gives the layout of every output, requested or not.
  OfLayouts<std::vector<Layout>> infer;
  // At least the requested outputs. The caller rounds them to the inferred dtypes.
  Evaluate evaluate;
  // For floating-point outputs; all others must be equal.
  Match match = Match::budget;
  // The allowed error of each output, as float64, apart from the final rounding to its dtype.
  // An op that does no arithmetic is asked only to carry call.input_errors through. Without this
  // function, a fused problem that hands it such errors gets a measured budget.
  std::function<Tensors(const Call& call, const Tensors& outputs)> budget;
  // Some exact results may honestly differ, as at a near tie. `budget` is then always asked, and
  // for integers too.
  bool leaves_room = false;

  OfLayouts<double> flops;
  // How many elements of the first input matter, if not all.
  OfLayouts<std::int64_t> elements_read;
  bool reads_only_layouts = false;
  // In place it need not read all of its first input.
  bool updates_a_part = false;

  // Where the integers of a bounded input are drawn.
  std::function<Domain(const Node& node, const Operands& inputs, std::size_t slot)> integer_range;
  // Replace the general redraws of the first input, where its values decide the work.
  std::optional<Tensor> (*redraw_same_work)(const Call& call, std::uint64_t seed) = nullptr;
  std::optional<Tensor> (*redraw_probing)(const Call& call, std::uint64_t seed) = nullptr;

  bool has(Facet facet) const;
};

using Definitions = std::vector<Definition>;

// For Definition::schema. A name without a dot is in ONNX's own domain.
OpSchema onnx_op(std::string_view name, std::vector<OperandSchema> inputs = {},
                 std::vector<OperandSchema> outputs = {});
OperandSchema with_role(std::string name, Role role);
OperandSchema scalar_setting(std::string name);
OperandSchema shape_setting(std::string name);
OperandSchema finite_operand(std::string name);

// For Definition::flops: a fixed number for each element of the first input.
template <int Flops>
double flops_per_element(const Node&, const Operands& inputs) {
  return Flops * static_cast<double>(element_count(inputs[0].value().layout.shape));
}

// For Definition::budget, of an op that only selects or moves: does the same to the errors.
Tensors evaluate_on_errors(const Call& call);

// Null for an op that opgauge does not know.
const Definition* find_definition(std::string_view op);

}  // namespace opgauge
