// An op as a graph of simpler ones, which give it its shapes, reference, budget and flops.
// The reference rounds nothing between the stages, and the budget lets an engine round after each.
#pragma once

#include "ops/arguments.hpp"
#include "ops/trace.hpp"

namespace opgauge {

class Stages {
 public:
  using Value = int;  // absent_value for an optional input that is left out
  using Values = std::vector<Value>;

  Stages(const Node& node, const Operands& inputs);

  // The composite op's own, for its attributes and for checks.
  const Node& node;
  const Operands& operands;

  Value input(std::size_t slot) const;
  bool has(std::size_t slot) const { return input(slot) != absent_value; }
  Shape shape(Value value) const { return layout(value).shape; }
  DType dtype(Value value) const { return layout(value).dtype; }

  // `op` is as for onnx_op, at the default opset.
  Value apply(std::string_view op, const Values& inputs, Attributes attributes = {});
  Values apply_for(std::size_t count, std::string_view op, const Values& inputs,
                   Attributes attributes = {});

  Value constant(const Tensor& values);
  // A scalar, in the dtype that `like` has here.
  Value scalar(double number, Value like);
  Value integers(const Shape& numbers);

  Value reshape(Value value, const Shape& shape);
  Value transpose(Value value, const Shape& order);
  Value slice(Value value, std::int64_t axis, std::int64_t start, std::int64_t end,
              std::int64_t step = 1);
  Value cast(Value value, DType dtype);
  // The sum, or `value` alone if `term` is absent.
  Value plus(Value value, Value term);

  // The same value, which an engine may get with the roundings of working on `magnitudes`.
  Value beside(Value value, Value magnitudes);
  // Lets an engine work in float32 on float64 tensors.
  void allow_float32();

  // Real outputs take the dtype of the first real input, unless this gives them another.
  Value as_output(Value value, DType dtype);

  std::vector<Layout> layouts_of(const Values& outputs) const;
  double flops() const;
  // All values, and with `finds_errors` all errors.
  Trace run(const Call& call, bool finds_errors) const;

 private:
  const Layout& layout(Value value) const { return values_.at(value).value().layout; }

  Operands values_;  // the inputs first
  std::vector<Node> nodes_;
  std::map<Value, DType> output_dtypes_;
  std::map<Value, Value> magnitudes_;
  DType first_real_ = DType::float32;
  bool allows_float32_ = false;
};

using Compose = std::function<Stages::Values(Stages& stages)>;

// `definition` needs its schema, and keeps what else it has, such as its own flops.
Definition composite(Definition definition, const Compose& compose);

}  // namespace opgauge
